//! Finding what a recovery covers, a window at a time, so that its size costs no memory.

use std::{collections::HashMap, sync::Arc};

use hookpost_model::{DeliveryId, DeliveryStatus, EventId, Inclusion, Names, event_type, limits};

use super::RecoveryPlan;
use crate::{
    db::{Conn, Dialect, Query},
    shaping::{Budget, Offloader},
    store::{
        deliveries::{STATUS, lost, with_entry},
        endpoints::StoredEndpoint,
        events,
        interest::{Interest, Sifted},
        recovery::healing,
    },
};

/// A window ends early where a filter would have to read more than this.
const SIFTED_BYTES: i64 = 4 << 20;
/// How many such windows are counted before the rest is estimated.
const SIFTED_WINDOWS: usize = 16;

/// An event, with the endpoint's delivery of it if there is one.
#[derive(sqlx::FromRow)]
pub(crate) struct Candidate {
    pub event_id: EventId,
    pub delivery_id: Option<DeliveryId>,
    status: DeliveryStatus,
    /// Null where the plan has no use for it.
    event_type: Option<String>,
    test: bool,
    /// These two are read only in a search for unsent events.
    #[sqlx(default)]
    channels: Names,
    #[sqlx(default)]
    size: i64,
}

pub(crate) struct Window {
    pub covered: Vec<Candidate>,
    /// The event after the last that was looked at. None at the end.
    pub next: Option<i64>,
}

/// What a filter has said of unsent events.
pub(crate) enum Verdicts {
    NoFilter,
    Wanted(HashMap<EventId, bool>),
}

impl Window {
    /// Drops the unsent events that are not wanted, and ends before the first without a verdict.
    pub fn apply(&mut self, verdicts: &Verdicts) {
        let Verdicts::Wanted(wanted) = verdicts else {
            return;
        };
        let verdict = |candidate: &Candidate| match candidate.delivery_id {
            Some(_) => Some(true),
            None => wanted.get(&candidate.event_id).copied(),
        };
        if let Some(end) = self
            .covered
            .iter()
            .position(|candidate| verdict(candidate).is_none())
        {
            self.next = Some(self.covered[end].event_id.0);
            self.covered.truncate(end);
        }
        self.covered
            .retain(|candidate| verdict(candidate) == Some(true));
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
        self.plan.include.contains(&inclusion)
    }

    /// Looks at up to `rows` events, from this one on.
    pub async fn window(&self, conn: Conn<'_>, from_event: i64, rows: i64) -> sqlx::Result<Window> {
        let select = self
            .candidates(conn.dialect(), from_event)
            .with("LIMIT ?", rows + 1);
        let mut covered: Vec<Candidate> = select.all(conn).await?;
        let next = covered
            .get(rows as usize)
            .map(|candidate| candidate.event_id.0);
        covered.truncate(rows as usize);
        covered.retain(|candidate| self.covers(candidate));
        Ok(Window { covered, next })
    }

    /// Asks the endpoint's filter about a window's unsent events, as far as one publish may cost.
    /// A stranger wrote it, so this never runs in a transaction.
    pub async fn sift(
        &self,
        conn: Conn<'_>,
        window: &Window,
        offloader: &Offloader,
    ) -> sqlx::Result<Verdicts> {
        if !self.interest.has_filter() {
            return Ok(Verdicts::NoFilter);
        }
        let unsent = window
            .covered
            .iter()
            .filter(|candidate| candidate.delivery_id.is_none());
        let mut bytes = 0;
        let fitting = unsent.take_while(|candidate| {
            bytes += candidate.size;
            bytes <= SIFTED_BYTES
        });
        let ids = Vec::from_iter(fitting.map(|candidate| candidate.event_id));
        let payloads = events::payloads(conn, ids.clone()).await?;
        let interest = self.interest.clone();
        let sifting = move |budget: &mut Budget| {
            let mut wanted = HashMap::new();
            for &id in &ids {
                let sifted = payloads
                    .get(&id)
                    .map(|payload| interest.sift(&payload.for_filters(id), budget));
                // Only the first has had a whole budget.
                if budget.is_spent() && !wanted.is_empty() {
                    break;
                }
                wanted.insert(id, sifted.is_some_and(|sifted| sifted != Sifted::Unwanted));
            }
            Verdicts::Wanted(wanted)
        };
        Ok(offloader
            .filter(self.endpoint.row.application_id, sifting)
            .await)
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
        if self.includes(Inclusion::Unsent) {
            let key = dialect.list_key("e.id");
            let select = format!(
                "SELECT e.id AS event_id, d.id AS delivery_id, {STATUS} AS status, e.event_type, e.test,
                    e.channels, e.size FROM events e
                LEFT JOIN deliveries d ON d.endpoint_id = $1 AND d.event_id = e.id {queue} WHERE {}",
                range(&key)
            );
            let of_application =
                bound(select).with("AND e.application_id = ?", self.endpoint.row.application_id);
            return of_application.then("ORDER BY").then(&key);
        }
        if self.includes(Inclusion::Delivered) {
            return bound(format!(
                "SELECT d.event_id, d.id AS delivery_id, {STATUS} AS status, {} AS event_type, d.test
                FROM deliveries d {queue} WHERE d.endpoint_id = $1 AND {} ORDER BY d.event_id",
                type_of("d.event_id"),
                range("d.event_id")
            ));
        }
        let columns = format!(
            "event_id, id AS delivery_id, loss AS status, {} AS event_type, FALSE AS test",
            type_of("deliveries.event_id")
        );
        self.lost(dialect, &columns, from_event)
            .then("ORDER BY event_id")
    }

    fn lost(&self, dialect: Dialect, columns: &str, from_event: i64) -> Query {
        let plan = self.plan;
        let select = format!(
            "SELECT {columns} FROM {} AND endpoint_id = $1 AND event_id >= $2 AND event_id < $3",
            lost(dialect)
        );
        let select = sql!(select, self.endpoint.row.id, from_event, plan.before_event);
        let Some(tried_since) = plan.tried_since_millis else {
            return select;
        };
        select
            .with("AND (COALESCE(tried_at, event_id >> 21) >= ?", tried_since)
            .then(&healing::may_resend(dialect, &self.endpoint.lane))
            .with("OR event_id + 0 >= ?", plan.asked_from)
            .with("AND event_id + 0 < ?)", plan.asked_before)
    }

    fn covers(&self, candidate: &Candidate) -> bool {
        let is_among = |types: &Names| {
            let name = candidate.event_type.as_deref();
            types.is_empty() || name.is_some_and(|name| event_type::is_subscribed(types, name))
        };
        let is_included = match (candidate.delivery_id, candidate.status) {
            (None, _) => {
                self.includes(Inclusion::Unsent)
                    && is_among(&self.interest.events)
                    && self.interest.listens_on(&candidate.channels)
            }
            (_, DeliveryStatus::Abandoned) => self.includes(Inclusion::Abandoned),
            (_, DeliveryStatus::Missed) => self.includes(Inclusion::Missed),
            (_, DeliveryStatus::Delivered) => self.includes(Inclusion::Delivered),
            (_, DeliveryStatus::Pending) => false,
        };
        is_included && !candidate.test && is_among(&self.plan.types)
    }

    /// Counts what it covers now, and gives a plan that is drawn tight, so that what comes later is
    /// left alone. There may be millions, so this never runs in a transaction.
    pub async fn measure(
        &self,
        mut conn: Conn<'_>,
        offloader: &Offloader,
    ) -> sqlx::Result<(i64, RecoveryPlan)> {
        let (count, from_event, before_event) = if self.plan.is_plain() {
            let summary = "count(*), COALESCE(min(event_id), 0), COALESCE(max(event_id) + 1, 0)";
            self.lost(conn.dialect(), summary, self.plan.from_event)
                .one(conn)
                .await?
        } else {
            let after_newest = sql!("SELECT COALESCE(max(id) + 1, 0) FROM events")
                .value(conn.again())
                .await?;
            let before_event = self.plan.before_event.min(after_newest);
            let plan = RecoveryPlan {
                before_event,
                ..self.plan.clone()
            };
            let count = Search::new(&plan, self.endpoint)
                .count(conn, offloader)
                .await?;
            (count, plan.from_event, before_event)
        };
        let asked_before = self.plan.asked_before.min(before_event);
        Ok((
            count,
            RecoveryPlan {
                from_event,
                before_event,
                asked_before,
                ..self.plan.clone()
            },
        ))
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
            let verdicts = self.sift(conn.again(), &window, offloader).await?;
            window.apply(&verdicts);
            count += window.covered.len() as i64;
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
