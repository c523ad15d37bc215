//! A lane is the part of an endpoint that changes as it is served. Its rules are pure functions.

mod pacing;

use hookpost_model::{
    AlertKind, AppId, DeactivatedReason, EndpointHealth, EndpointId, FAILING_AT, Policy, Timestamp,
    limits,
};

use crate::db::{Batch, Conn, Dialect, Row};

/// How many attempts, and how many finished deliveries, count as recent.
const RECENT: i64 = 10;

/// The [`EndpointHealth`] of `lanes l`.
pub(crate) const HEALTH: &str = "CASE WHEN l.off_reason = 'manual' THEN 'paused'
    WHEN l.off_reason IS NOT NULL THEN 'deactivated'
    WHEN l.failures > 0 OR l.recent_failures > 5 OR l.recent_losses > 5 THEN 'failing' ELSE 'active' END";

/// What follows `FROM` to select the lanes whose health is not `active`, by their index.
pub(crate) fn troubled(dialect: Dialect) -> String {
    let index = dialect.through("lanes_troubled");
    format!(
        "lanes l {index} WHERE (off_reason IS NOT NULL OR failures > 0 OR recent_failures > 5 OR recent_losses > 5)"
    )
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LaneKey {
    pub app: AppId,
    pub endpoint: EndpointId,
}

table_row! {
    #[derive(Debug, Clone, PartialEq, sqlx_macros::FromRow)]
    struct Lane in "lanes" {
        pub endpoint_id: EndpointId,
        pub application_id: AppId,
        pub off_reason: Option<DeactivatedReason>,
        pub last_off_at: Option<Timestamp>,
        pub failures: i64,
        pub failing_since: Option<Timestamp>,
        pub epoch: i64,
        pub next_due: Option<Timestamp>,
        pub wake_at: Option<Timestamp>,
        pub held_until: Option<Timestamp>,
        pub holds: i64,
        pub successes_since_hold: Option<i64>,
        pub paced_until_micros: i64,
        pub probes: i64,
        pub probed_at: Option<Timestamp>,
        pub recent_outcomes: i64,
        pub recent_failures: i64,
        pub shaky_since: Option<Timestamp>,
        pub ordered: bool,
        pub is_forming_lines: bool,
        pub last_place: i64,
        pub recent_endings: i64,
        pub recent_losses: i64,
        pub is_reported: bool,
        pub awaits_healing: bool,
        pub healed_at: Option<Timestamp>,
        /// How many deliveries in its queue usage has yet to count. Retention and erasure leave it too
        /// high, until the lane has nothing due at any time.
        pub uncounted: i64,
    }
}

impl Lane {
    pub fn new(key: LaneKey) -> Self {
        Self {
            endpoint_id: key.endpoint,
            application_id: key.app,
            off_reason: None,
            last_off_at: None,
            failures: 0,
            failing_since: None,
            epoch: 0,
            next_due: None,
            wake_at: None,
            held_until: None,
            holds: 0,
            successes_since_hold: None,
            paced_until_micros: 0,
            probes: 0,
            probed_at: None,
            recent_outcomes: 0,
            recent_failures: 0,
            shaky_since: None,
            ordered: false,
            is_forming_lines: false,
            last_place: 0,
            recent_endings: 0,
            recent_losses: 0,
            is_reported: false,
            awaits_healing: false,
            healed_at: None,
            uncounted: 0,
        }
    }

    pub fn key(&self) -> LaneKey {
        LaneKey {
            app: self.application_id,
            endpoint: self.endpoint_id,
        }
    }

    pub fn is_on(&self) -> bool {
        self.off_reason.is_none()
    }

    /// [`HEALTH`] says the same in SQL.
    pub fn health(&self) -> EndpointHealth {
        match self.off_reason {
            Some(DeactivatedReason::Manual) => EndpointHealth::Paused,
            Some(_) => EndpointHealth::Deactivated,
            None if self.failures > 0 || self.recent_failures > RECENT / 2 || self.is_losing() => {
                EndpointHealth::Failing
            }
            None => EndpointHealth::Active,
        }
    }

    fn is_losing(&self) -> bool {
        self.recent_losses > RECENT / 2
    }

    /// A healthy lane stays as it is, so that its row is not written for each attempt.
    fn remember(&mut self, failed_at: Option<Timestamp>) {
        self.recent_failures = push_bit(&mut self.recent_outcomes, failed_at.is_some());
        self.note_shaky(failed_at);
    }

    fn note_shaky(&mut self, failed_at: Option<Timestamp>) {
        let is_shaky = self.recent_failures > 0 || self.recent_losses > 0;
        self.shaky_since = self.shaky_since.or(failed_at).filter(|_| is_shaky);
    }

    /// Notes a delivery that was abandoned, or that waits for a new template.
    pub fn count_loss(&mut self, now: Timestamp) -> Option<AlertKind> {
        self.recent_losses = push_bit(&mut self.recent_endings, true);
        self.note_shaky(Some(now));
        self.report_if(self.is_on() && self.is_losing())
    }

    fn report_if(&mut self, is_failing: bool) -> Option<AlertKind> {
        let is_news = is_failing && !self.is_reported;
        self.is_reported |= is_failing;
        is_news.then_some(AlertKind::Failing)
    }

    /// From when on healing will send what was lost. Only a success ends an outage, whatever is pressed.
    pub fn outage_since(&self, policy: &Policy) -> Option<Timestamp> {
        self.failing_since
            .filter(|_| self.awaits_healing && policy.heals())
    }

    /// A request that was open at the switch-off has lost its delivery. It may be older than the first failure to end.
    pub fn extend_outage(&mut self, started_at: Timestamp) {
        if self.awaits_healing {
            self.failing_since = earliest(self.failing_since, Some(started_at));
        }
    }

    pub fn switch_on(&mut self) {
        self.off_reason = None;
        self.start_afresh();
    }

    /// A hold outlasts this, so that probes wait for it.
    pub fn switch_off(&mut self, reason: DeactivatedReason, now: Timestamp) {
        if self.is_on() {
            self.last_off_at = Some(now);
        }
        self.off_reason = Some(reason);
        self.awaits_healing |= reason == DeactivatedReason::Failures;
        self.disown_requests();
    }

    /// Switches on after a probe's success. A receiver that asked for less is not flooded at once.
    pub fn heal(&mut self) {
        let successes_since_hold = self.successes_since_hold;
        self.switch_on();
        self.successes_since_hold = successes_since_hold;
        self.failing_since = None;
        self.awaits_healing = false;
    }

    /// Forgets how the receiver has behaved, as for a new URL. Only a success ends an outage, so
    /// `failing_since` stays.
    pub fn start_afresh(&mut self) {
        self.disown_requests();
        self.held_until = None;
        self.holds = 0;
        self.successes_since_hold = None;
        self.failures = 0;
        self.recent_outcomes = 0;
        self.recent_failures = 0;
        self.shaky_since = None;
        self.recent_endings = 0;
        self.recent_losses = 0;
        self.is_reported = false;
    }

    fn disown_requests(&mut self) {
        self.epoch += 1;
        self.probes = 0;
        self.probed_at = None;
    }

    /// `granted_at` is when the request was let go.
    pub fn count_success(&mut self, granted_at: Timestamp) -> Option<AlertKind> {
        self.recent_losses = push_bit(&mut self.recent_endings, false);
        self.failures = 0;
        self.failing_since = None;
        self.awaits_healing = false;
        self.remember(None);
        self.holds = 0;
        if !self.predates_hold(granted_at) {
            let successes = self.successes_since_hold.map(|successes| successes + 1);
            self.successes_since_hold =
                successes.filter(|successes| successes < limits::IN_FLIGHT.end());
        }
        let has_recovered = self.is_reported && !self.is_losing();
        self.is_reported &= !has_recovered;
        has_recovered.then_some(AlertKind::Recovered)
    }

    pub fn count_failure(
        &mut self,
        policy: &Policy,
        is_gone: bool,
        started_at: Timestamp,
        now: Timestamp,
    ) -> impl Iterator<Item = AlertKind> + use<> {
        self.failures += 1;
        self.remember(Some(started_at));
        self.failing_since = earliest(self.failing_since, Some(started_at));
        if policy.deactivate_on_gone && is_gone {
            self.switch_off(DeactivatedReason::Gone, now);
        } else if (1..=self.failures).contains(&policy.deactivate_after.into()) {
            self.switch_off(DeactivatedReason::Failures, now);
        }
        let failing = self.report_if(self.failures >= FAILING_AT);
        failing
            .into_iter()
            .chain((!self.is_on()).then_some(AlertKind::Deactivated))
    }

    pub fn lower_uncounted(&mut self) {
        self.uncounted = (self.uncounted - 1).max(0);
    }

    /// Notes that one of its deliveries is due then.
    pub fn note_due(&mut self, due_at: Timestamp) {
        self.next_due = earliest(self.next_due, Some(due_at));
    }

    pub fn has_due(&self, now: Timestamp) -> bool {
        self.next_due.is_some_and(|due_at| due_at <= now)
    }

    /// Has a dispatcher look at it, which works out when it is really ready.
    pub fn wake(&mut self, now: Timestamp) {
        self.wake_at = earliest(self.wake_at, Some(now));
    }

    pub async fn find(conn: Conn<'_>, key: LaneKey) -> sqlx::Result<Option<Self>> {
        let select = "SELECT * FROM lanes WHERE endpoint_id = $1 AND application_id + 0 = $2";
        sql!(select, key.endpoint, key.app).optional(conn).await
    }
}

/// Adds to a history of the last few outcomes, and gives how many of them are set.
fn push_bit(history: &mut i64, bit: bool) -> i64 {
    *history = (*history << 1 | i64::from(bit)) % (1 << RECENT);
    history.count_ones().into()
}

/// The lanes that wake by `until`, the earliest first.
pub(crate) async fn waking(
    conn: Conn<'_>,
    until: Timestamp,
    most: i64,
) -> sqlx::Result<Vec<(LaneKey, Timestamp)>> {
    let select = "SELECT application_id, endpoint_id, wake_at FROM lanes WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2";
    let rows = sql!(select, until, most).all(conn).await?;
    let keyed = |(app, endpoint, wake_at)| (LaneKey { app, endpoint }, wake_at);
    Ok(rows.into_iter().map(keyed).collect())
}

/// Has a dispatcher's next poll look at the lanes, whose applications must be locked.
pub(crate) async fn make_due(
    mut conn: Conn<'_>,
    endpoints: impl IntoIterator<Item = EndpointId>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let select = format!(
        "SELECT * FROM lanes WHERE {}",
        conn.dialect().in_batch("endpoint_id")
    );
    let mut lanes: Vec<Lane> = Batch::of_ids(endpoints).all(&select, conn.again()).await?;
    for lane in &mut lanes {
        lane.note_due(now);
        lane.wake(now);
    }
    Lane::upsert(lanes).run(conn).await.map(drop)
}

pub(crate) async fn of_application(conn: Conn<'_>, app: AppId) -> sqlx::Result<Vec<Lane>> {
    sql!("SELECT * FROM lanes WHERE application_id = $1", app)
        .all(conn)
        .await
}

/// After a change of policy: wakes those of the application's lanes that healing may probe.
pub(crate) async fn wake_switched_off(
    conn: Conn<'_>,
    app: AppId,
    now: Timestamp,
) -> sqlx::Result<Vec<LaneKey>> {
    let update = "UPDATE lanes SET wake_at = $2 WHERE application_id = $1 AND off_reason = 'failures' RETURNING endpoint_id";
    let woken = sql!(update, app, now).column(conn).await?;
    Ok(woken
        .into_iter()
        .map(|endpoint| LaneKey { app, endpoint })
        .collect())
}

pub(crate) fn earliest(one: Option<Timestamp>, other: Option<Timestamp>) -> Option<Timestamp> {
    one.into_iter().chain(other).min()
}
