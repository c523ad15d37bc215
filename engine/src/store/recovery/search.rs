//! Finding what a recovery covers, a window at a time, so that its size costs no memory.

use std::{collections::HashMap, sync::Arc};

use hookpost_model::{DeliveryId, DeliveryStatus, EventId, Inclusion, Names, event_type, limits};

use super::RecoveryPlan;
use crate::{
    db::{Conn, Dialect, Query},
    shaping::Offloader,
    store::{
        deliveries::{STATUS, is_undecided, lost, undelivered, with_entry},
        endpoints::StoredEndpoint,
        events,
        interest::{Interest, Sifted},
        payloads,
        recovery::healing,
    },
};

/// A window ends early where a filter would have to read more than this.
const SIFTED_BYTES: i64 = 4 << 20;
/// How many such windows are counted before the rest is estimated.
const SIFTED_WINDOWS: usize = 16;

/// An event, with the endpoint's delivery of it if there is one.
#[derive(sqlx_macros::FromRow)]
pub(crate) struct Candidate {
    pub event_id: EventId,
    pub delivery_id: Option<DeliveryId>,
    status: DeliveryStatus,
    /// Null where the plan has no use for it.
    event_type: Option<String>,
    test: bool,
    given_up: bool,
    is_undecided: bool,
    /// Something other than a probe has sent it since the recovery was asked for.
    was_sent_since: bool,
    /// These three are read only in a search for unsent events.
    #[sqlx(default)]
    channels: Names,
    #[sqlx(default)]
    size: i64,
    #[sqlx(default)]
    is_hidden: bool,
}

impl Candidate {
    /// Whether the endpoint's filter has yet to say that it wants the event.
    fn is_unsent(&self) -> bool {
        self.delivery_id.is_none() || self.is_undecided
    }
}

pub(crate) struct Candidates {
    pub covered: Vec<Candidate>,
    /// The events without a delivery on which the filter could not decide.
    pub undecided: Vec<EventId>,
    /// The event after the last that was looked at. None at the end.
    pub next: Option<i64>,
}

/// What a filter has said of unsent events.
pub(crate) enum FilterResults {
    NoFilter,
    Given(HashMap<EventId, Sifted>),
}

impl Candidates {
    /// Drops the unsent events that are not wanted, and ends before the first without a verdict.
    pub fn apply(&mut self, results: &FilterResults) {
        let FilterResults::Given(given) = results else {
            return;
        };
        let verdict = |candidate: &Candidate| match candidate.is_unsent() {
            true => given.get(&candidate.event_id).copied(),
            false => Some(Sifted::Wanted),
        };
        if let Some(end) = self
            .covered
            .iter()
            .position(|candidate| verdict(candidate).is_none())
        {
            self.next = Some(self.covered[end].event_id.0);
            self.covered.truncate(end);
        }
        for candidate in self
            .covered
            .extract_if(.., |candidate| verdict(candidate) != Some(Sifted::Wanted))
        {
            if candidate.delivery_id.is_none() && verdict(&candidate) == Some(Sifted::Undecided) {
                self.undecided.push(candidate.event_id);
            }
        }
    }
}

pub(crate) struct Search<'a> {
    plan: &'a RecoveryPlan,
    endpoint: &'a StoredEndpoint,
    interest: Arc<Interest>,
}

impl<'a> Search<'a> {
    pub fn new(plan: &'a RecoveryPlan, endpoint: &'a StoredEndpoint) -> Self {
        Self {
            plan,
            endpoint,
            interest: Interest::of(&endpoint.row).into(),
        }
    }

    fn includes(&self, inclusion: Inclusion) -> bool {
        self.plan.includes(inclusion)
    }

    /// Looks at up to `rows` events, from this one on.
    pub async fn window(
        &self,
        conn: Conn<'_>,
        from_event: i64,
        rows: i64,
    ) -> sqlx::Result<Candidates> {
        let select = self
            .candidates(conn.dialect(), from_event)
            .with("LIMIT ?", rows + 1);
        let mut covered: Vec<Candidate> = select.all(conn).await?;
        let next = covered
            .get(rows as usize)
            .map(|candidate| candidate.event_id.0);
        covered.truncate(rows as usize);
        covered.retain(|candidate| self.covers(candidate));
        Ok(Candidates {
            covered,
            undecided: Vec::new(),
            next,
        })
    }

    /// Asks the endpoint's filter about a window's unsent events, as far as one turn goes, since other tasks wait.
    /// A stranger wrote it, so this never runs in a transaction.
    pub async fn sift(
        &self,
        conn: Conn<'_>,
        window: &Candidates,
        offloader: &Offloader,
    ) -> sqlx::Result<FilterResults> {
        if !self.interest.has_filter() {
            return Ok(FilterResults::NoFilter);
        }
        let unsent = window
            .covered
            .iter()
            .filter(|candidate| candidate.is_unsent());
        let mut bytes = 0;
        let fitting = unsent.take_while(|candidate| {
            bytes += candidate.size;
            bytes <= SIFTED_BYTES
        });
        let ids = Vec::from_iter(fitting.map(|candidate| candidate.event_id));
        let payloads = payloads::of(conn, ids.clone()).await?;
        let interest = self.interest.clone();
        let sift = move |id, budget: &mut _| match payloads.get(&id) {
            Some(payload) => interest.sift(&payload.for_filters(id), budget),
            None => Sifted::Unwanted,
        };
        let sifted = offloader
            .filter_some(self.endpoint.row.application_id, &ids, sift)
            .await;
        Ok(FilterResults::Given(ids.into_iter().zip(sifted).collect()))
    }

    /// Walks the narrowest index that has all that the plan includes.
    fn candidates(&self, dialect: Dialect, from_event: i64) -> Query {
        let range = |key: &str| format!("{key} >= $2 AND {key} < $3");
        let type_of = |event: &str| match self.plan.types.is_empty() {
            true => "CAST(NULL AS TEXT)".into(),
            false => format!("(SELECT event_type FROM events WHERE id = {event})"),
        };
        let bound = |text| {
            sql!(
                text,
                self.endpoint.row.id,
                from_event,
                self.plan.before_event
            )
        };
        let queue = with_entry(dialect);
        let of_delivery = self.columns_of("d");
        if self.includes(Inclusion::Unsent) {
            let key = dialect.list_key("e.id");
            let is_hidden = if self.plan.hides_internal {
                events::is_hidden(dialect)
            } else {
                "FALSE".into()
            };
            let select = format!(
                "SELECT e.id AS event_id, {of_delivery}, {STATUS} AS status, e.event_type, e.test,
                    e.channels, e.size, {is_hidden} AS is_hidden FROM events e
                LEFT JOIN deliveries d ON d.endpoint_id = $1 AND d.event_id = e.id {queue} WHERE {}",
                range(&key)
            );
            let of_application =
                bound(select).with("AND e.application_id = ?", self.endpoint.row.application_id);
            return of_application.then("ORDER BY").then(&key);
        }
        if self.includes(Inclusion::Delivered) {
            return bound(format!(
                "SELECT d.event_id, {of_delivery}, {STATUS} AS status, {} AS event_type, d.test
                FROM deliveries d {queue} WHERE d.endpoint_id = $1 AND {} ORDER BY d.event_id",
                type_of("d.event_id"),
                range("d.event_id")
            ));
        }
        let columns = format!(
            "event_id, {}, loss AS status, {} AS event_type, FALSE AS test",
            self.columns_of("deliveries"),
            type_of("deliveries.event_id")
        );
        self.lost(dialect, &columns, from_event)
            .then("ORDER BY event_id")
    }

    /// What a [`Candidate`] takes from a row of `deliveries`, which may be missing.
    fn columns_of(&self, table: &str) -> String {
        let was_sent_since = match self.plan.asked_at {
            Some(time) => format!(
                "(SELECT 1 FROM attempts WHERE delivery_id = {table}.id AND started_at > {}
                    AND triggered_by <> 'probe' LIMIT 1) IS NOT NULL",
                time.millis()
            ),
            None => "FALSE".into(),
        };
        format!(
            "{table}.id AS delivery_id, COALESCE({table}.given_up, FALSE) AS given_up, {} AS is_undecided,
            {was_sent_since} AS was_sent_since",
            is_undecided(table)
        )
    }

    fn lost(&self, dialect: Dialect, columns: &str, from_event: i64) -> Query {
        let plan = self.plan;
        let rows = if self.includes(Inclusion::GivenUp) {
            undelivered(dialect)
        } else {
            lost(dialect)
        };
        let select = format!(
            "SELECT {columns} FROM {rows} AND endpoint_id = $1 AND event_id >= $2 AND event_id < $3"
        );
        let select = sql!(select, self.endpoint.row.id, from_event, plan.before_event);
        let Some(tried_since) = plan.tried_since_millis else {
            return select;
        };
        select
            .with("AND COALESCE(tried_at, event_id >> 21) >= ?", tried_since)
            .then(&healing::may_resend(dialect, &self.endpoint.lane))
    }

    fn covers(&self, candidate: &Candidate) -> bool {
        let is_among = |types: &Names| {
            let name = candidate.event_type.as_deref();
            types.is_empty() || name.is_some_and(|name| event_type::is_subscribed(types, name))
        };
        let is_included = match candidate.status {
            _ if candidate.is_unsent() => {
                self.includes(Inclusion::Unsent)
                    && !candidate.is_hidden
                    && is_among(&self.interest.events)
                    && self.interest.listens_on(&candidate.channels)
            }
            _ if candidate.given_up => self.includes(Inclusion::GivenUp),
            DeliveryStatus::Abandoned => self.includes(Inclusion::Abandoned),
            DeliveryStatus::Missed => self.includes(Inclusion::Missed),
            DeliveryStatus::Delivered => self.includes(Inclusion::Delivered),
            DeliveryStatus::Pending => false,
        };
        is_included && !candidate.test && !candidate.was_sent_since && is_among(&self.plan.types)
    }

    /// The plan with its count, and starting where there is something to send. There may be millions,
    /// so a transaction asks this only of a few.
    pub async fn measure(
        &self,
        conn: Conn<'_>,
        offloader: &Offloader,
    ) -> sqlx::Result<RecoveryPlan> {
        let from_event = self.plan.from_event;
        let (count, first) = match self.plan.is_plain() {
            true => {
                self.lost(conn.dialect(), "count(*), min(event_id)", from_event)
                    .one(conn)
                    .await?
            }
            false => (self.count(conn, offloader).await?, Some(from_event)),
        };
        Ok(RecoveryPlan {
            from_event: first.unwrap_or(self.plan.before_event),
            left: Some(count),
            ..self.plan.clone()
        })
    }

    async fn count(&self, mut conn: Conn<'_>, offloader: &Offloader) -> sqlx::Result<i64> {
        let mut count = 0;
        let mut next = Some(self.plan.from_event);
        let mut windows_left = if self.interest.has_filter() {
            SIFTED_WINDOWS
        } else {
            1
        };
        while let Some(from_event) = next {
            let mut window = self
                .window(conn.again(), from_event, limits::COUNTED)
                .await?;
            let results = self.sift(conn.again(), &window, offloader).await?;
            window.apply(&results);
            // Uncounted, events that are all undecided would start no recovery, and leave no trace.
            count += (window.covered.len() + window.undecided.len()) as i64;
            next = window.next;
            windows_left -= usize::from(self.includes(Inclusion::Unsent));
            if let Some(from_event) = next.filter(|_| windows_left == 0) {
                return Ok(count + self.count_events(conn, from_event).await?);
            }
        }
        Ok(count)
    }

    /// All of the application's from this one on, which its index alone can tell.
    async fn count_events(&self, conn: Conn<'_>, from_event: i64) -> sqlx::Result<i64> {
        let key = conn.dialect().list_key("id");
        let select = format!(
            "SELECT count(*) FROM events WHERE application_id = $1 AND {key} >= $2 AND {key} < $3"
        );
        sql!(
            select,
            self.endpoint.row.application_id,
            from_event,
            self.plan.before_event
        )
        .value(conn)
        .await
    }
}
