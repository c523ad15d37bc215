//! Recovery: replaying what an endpoint lost, oldest first and at a pace. Its progress is a row, so it survives
//! restarts and any process may take the next step.

use hookpost_model::*;

use crate::{
    Can, Engine, can,
    change::Change,
    db::{Batch, Conn, Db, Query},
    deliveries::{RESTART, endpoint_is_off, lost},
    pace::Pace,
};

/// The most that one step replays for one endpoint.
const STEP: i64 = 1000;

/// Healing leaves the pace to the endpoint's own limits.
const UNPACED: Number = Number(*limits::RATE.end());

/// Which of an endpoint's lost deliveries a recovery covers. The table `recoveries` explains the fields.
#[derive(Clone, Copy, PartialEq, sqlx::FromRow)]
struct Reach {
    endpoint_id: EndpointId,
    from_event: i64,
    before_event: i64,
    asked_from: i64,
    asked_before: i64,
    tried_since: Option<Timestamp>,
}

impl Reach {
    fn asked(endpoint_id: EndpointId, from_event: i64, before_event: i64) -> Self {
        Self {
            endpoint_id,
            from_event,
            before_event,
            asked_from: from_event,
            asked_before: before_event,
            tried_since: None,
        }
    }

    fn select(self, db: &Db, columns: &str) -> Query {
        let select = format!(
            "SELECT {columns} FROM {} AND endpoint_id = $1 AND event_id >= $2 AND event_id < $3",
            lost(db)
        );
        let select = sql!(select, self.endpoint_id, self.from_event, self.before_event);
        let Some(tried_since) = self.tried_since else {
            return select;
        };
        select
            .with("AND (COALESCE(last_attempt_at, id >> 21) >= ?", tried_since)
            .with("OR event_id + 0 >= ?", self.asked_from)
            .with("AND event_id + 0 < ?)", self.asked_before)
    }

    /// How many it covers now, and the same reach drawn tight, so that what is lost later is left alone. There may be
    /// millions, so this never runs in a transaction.
    async fn measure(self, db: &Db) -> sqlx::Result<(i64, Self)> {
        let summary = self.select(
            db,
            "count(*), COALESCE(min(event_id), 0), COALESCE(max(event_id) + 1, 0)",
        );
        let (count, from_event, before_event) = summary.one(db.read()).await?;
        Ok((
            count,
            Self {
                from_event,
                before_event,
                asked_before: self.asked_before.min(before_event),
                ..self
            },
        ))
    }

    async fn begin(self, conn: Conn<'_>, count: Option<i64>, rate: Number) -> sqlx::Result<()> {
        let upsert = "INSERT INTO recoveries (endpoint_id, from_event, before_event, asked_from, asked_before, tried_since,
                rate, count, running, replayed, paced_until_micros)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, 0)
            ON CONFLICT (endpoint_id) DO UPDATE SET from_event = $2, before_event = $3, asked_from = $4, asked_before = $5,
                tried_since = $6, rate = $7, count = $8, running = $9, replayed = 0, paced_until_micros = 0";
        let Self {
            endpoint_id: id,
            from_event: from,
            before_event: before,
            asked_from,
            asked_before,
            tried_since,
        } = self;
        let upsert = sql!(
            upsert,
            id,
            from,
            before,
            asked_from,
            asked_before,
            tried_since,
            rate,
            count,
            count != Some(0)
        );
        upsert.run(conn).await.map(drop)
    }
}

#[derive(sqlx::FromRow)]
struct Running {
    #[sqlx(flatten)]
    reach: Reach,
    count: Option<i64>,
    rate: Number,
    paced_until_micros: i64,
    application_id: AppId,
    max_in_flight: i64,
    rate_limit: Option<Number>,
}

const RUNNING: &str = "SELECT r.*, w.application_id, w.max_in_flight, w.rate_limit
    FROM recoveries r CROSS JOIN lanes l CROSS JOIN endpoints w
    WHERE r.running AND l.endpoint_id = r.endpoint_id AND w.id = r.endpoint_id AND l.off_reason IS NULL";

/// Recovers what was lost since the failures began, and what a recovery that they interrupted still had to do.
pub(crate) async fn begin_after_healing(
    db: &Db,
    mut conn: Conn<'_>,
    endpoint_id: EndpointId,
    since: Timestamp,
) -> sqlx::Result<()> {
    let last_lost = format!(
        "SELECT COALESCE(max(event_id) + 1, 0) FROM {} AND endpoint_id = $1",
        lost(db)
    );
    let before_event = sql!(last_lost, endpoint_id).value(conn.again()).await?;
    let mut reach = Reach {
        before_event,
        tried_since: Some(since),
        ..Reach::asked(endpoint_id, 0, 0)
    };
    let mut rate = UNPACED;
    let unfinished =
        "SELECT from_event, asked_from, asked_before, tried_since, rate FROM recoveries
        WHERE endpoint_id = $1 AND running";
    let unfinished: Option<(i64, i64, i64, Option<Timestamp>, Number)> =
        sql!(unfinished, endpoint_id).optional(conn.again()).await?;
    if let Some((reached, asked_from, asked_before, tried_since, its_rate)) = unfinished {
        (reach.asked_from, reach.asked_before, rate) =
            (asked_from.max(reached), asked_before, its_rate);
        reach.tried_since = Some(tried_since.map_or(since, |earlier| earlier.min(since)));
    }
    reach.begin(conn, None, rate).await
}

impl Engine {
    /// Replaces any recovery that is running.
    pub async fn recover(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        new: NewRecovery,
    ) -> Result<RecoveryCount> {
        self.find_endpoint(self.db.read(), can.app(), id).await?;
        let rate = Number(text::within(
            "rate",
            new.rate.unwrap_or(DEFAULT_RECOVERY_RATE).0,
            limits::RATE,
        )?);
        if new
            .since
            .zip(new.until)
            .is_some_and(|(since, until)| since > until)
        {
            return Err(Problem::invalid(
                "until",
                "The range ends before it starts. Swap the two times.",
            ));
        }
        let (from_event, before_event) = (
            new.since.map_or(0, first_id_at),
            new.until.map_or(i64::MAX, first_id_at),
        );
        let (count, reach) = Reach::asked(id, from_event, before_event)
            .measure(&self.db)
            .await?;
        if !new.dry_run {
            let mut change = self.begin_change().await?;
            if !change.lane(can.app(), id).await?.is_on() {
                return Err(endpoint_is_off());
            }
            reach.begin(change.conn(), Some(count), rate).await?;
            change
                .commit(can.caller(), "recovery.started", id, Some(can.app()))
                .await?;
            self.bells.recover.notify_one();
        }
        Ok(RecoveryCount { count })
    }

    pub async fn recovery(&self, can: &Can<can::Read>, id: EndpointId) -> Result<Recovery> {
        self.endpoint(can, id).await?;
        let select = sql!(
            "SELECT COALESCE(count, 0) AS count, replayed, running FROM recoveries WHERE endpoint_id = $1",
            id
        );
        let none_yet = || Problem::new(Code::NotFound, "This endpoint has had no recovery yet.");
        select.optional(self.db.read()).await?.ok_or_else(none_yet)
    }

    pub async fn cancel_recovery(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let mut change = self.begin_change().await?;
        change.lane(can.app(), id).await?;
        sql!(
            "UPDATE recoveries SET running = FALSE WHERE endpoint_id = $1",
            id
        )
        .run(change.conn())
        .await?;
        Ok(change
            .commit(can.caller(), "recovery.cancelled", id, Some(can.app()))
            .await?)
    }

    /// Takes a step of each running recovery. Returns how many there are, and how many of them moved.
    pub(crate) async fn step_recoveries(&self) -> Result<(usize, usize)> {
        let running: Vec<Running> = sql!(RUNNING).all(self.db.read()).await?;
        let mut moved = 0;
        for recovery in &running {
            let moved_before = moved;
            let measured = match recovery.count {
                None => Some(recovery.reach.measure(&self.db).await?),
                Some(_) if self.allowance(self.db.read(), recovery).await? == 0 => continue,
                Some(_) => None,
            };
            // Read again under the lock, since another process may have taken this step.
            let mut change = self.begin_change().await?;
            let select = sql!(RUNNING).with("AND r.endpoint_id = ?", recovery.reach.endpoint_id);
            match (select.optional::<Running>(change.conn()).await?, measured) {
                (Some(current @ Running { count: Some(_), .. }), _) => {
                    moved += usize::from(self.step(&mut change, &current).await?)
                }
                (Some(current), Some((count, reach))) if current.reach == recovery.reach => {
                    reach
                        .begin(change.conn(), Some(count), current.rate)
                        .await?;
                    moved += 1;
                }
                _ => {}
            }
            let select = "SELECT replayed FROM recoveries WHERE endpoint_id = $1 AND NOT running";
            let endpoint = recovery.reach.endpoint_id;
            let ended = sql!(select, endpoint)
                .optional::<(i64,)>(change.conn())
                .await?;
            change.commit_unaudited().await?;
            if let Some((replayed,)) = ended.filter(|_| moved > moved_before) {
                tracing::info!(%endpoint, replayed, "a recovery has ended");
            }
        }
        Ok((running.len(), moved))
    }

    /// What its rate allows, but no more than keeps the lane's queue short: new events wait behind that queue.
    async fn allowance(&self, conn: Conn<'_>, recovery: &Running) -> sqlx::Result<i64> {
        let paced = Pace::of(recovery.rate).allowance(recovery.paced_until_micros, self.now());
        let short_queue = match recovery.rate_limit {
            Some(Number(limit)) => limit.ceil() as i64,
            None if recovery.reach.tried_since.is_some() => recovery.max_in_flight,
            None => recovery.max_in_flight.max((recovery.rate.0 / 10.0) as i64),
        };
        let due = "SELECT 1 FROM deliveries WHERE endpoint_id = $1 AND due_at <= $2 LIMIT $3";
        let due = sql!(due, recovery.reach.endpoint_id, self.now(), STEP).inside("SELECT count(*)");
        Ok(paced
            .min(short_queue.min(STEP) - due.value::<i64>(conn).await?)
            .max(0))
    }

    async fn step(&self, change: &mut Change<'_>, recovery: &Running) -> Result<bool> {
        let (now, reach) = (self.now(), recovery.reach);
        let allowance = self.allowance(change.conn(), recovery).await?;
        let select = reach
            .select(&self.db, "id, event_id")
            .with("ORDER BY event_id LIMIT ?", allowance + 1);
        let mut next: Vec<(DeliveryId, i64)> = select.all(change.conn()).await?;
        let resume_at = next.get(allowance as usize).map(|(_, event)| *event);
        next.truncate(allowance as usize);
        let replayed = next.len() as i64;
        let restart =
            format!("UPDATE deliveries SET {RESTART} FROM batch WHERE deliveries.id = batch.id");
        Batch::of("id, now", next.into_iter().map(|(id, _)| row![id, now]))
            .run(&restart, change.conn())
            .await?;

        // Deliveries in its reach may have been replayed by hand, or lost, since they were counted.
        let progress =
            "UPDATE recoveries SET running = $2, from_event = COALESCE($3, before_event),
                paced_until_micros = $4, replayed = replayed + $5,
                count = CASE WHEN $2 AND count > replayed + $5 THEN count ELSE replayed + $5 END
            WHERE endpoint_id = $1";
        let paced_until = Pace::of(recovery.rate).spend(recovery.paced_until_micros, now, replayed);
        sql!(
            progress,
            reach.endpoint_id,
            resume_at.is_some(),
            resume_at,
            paced_until,
            replayed
        )
        .run(change.conn())
        .await?;
        let mut lane = change
            .lane(recovery.application_id, reach.endpoint_id)
            .await?;
        lane.owe(Some(now));
        change.save_and_wake(lane).await?;
        Ok(replayed > 0 || resume_at.is_none())
    }
}
