//! Deliveries: finding and replaying them.

mod attempts;
mod log;

use hookpost_model::{views::LoggedDelivery, *};

use crate::{
    Can, Engine, can,
    db::{Batch, Conn, Db},
    dispatch::Lane,
};

macro_rules! delivery_columns {
    () => {
        "d.id, d.event_id, e.event_type, d.endpoint_id AS webhook_id, d.status, d.attempts, d.response_code, d.error,
        d.test, CASE WHEN d.status = 'pending' THEN COALESCE(d.leased_at, d.due_at) END AS next_retry_at,
        d.last_attempt_at, d.id >> 21 AS created_at"
    };
    (logged) => {
        concat!(delivery_columns!(), ", w.url, l.off_reason IS NULL AS endpoint_active, l.held_until, e.subject")
    };
}

/// The columns of a [`Delivery`], from `deliveries d` and `events e`.
pub(crate) const DELIVERY_COLUMNS: &str = delivery_columns!();

/// The columns of a [`LoggedDelivery`], which also needs `endpoints w` and `lanes l`.
const LOGGED_COLUMNS: &str = delivery_columns!(logged);

/// Selects deliveries, up to where further conditions go. Those of a deleted endpoint drop out of the join.
pub(crate) const DELIVERY: &str = concat!(
    "SELECT ",
    delivery_columns!(logged),
    " FROM deliveries d CROSS JOIN events e CROSS JOIN endpoints w CROSS JOIN lanes l
    WHERE e.id = d.event_id AND w.id = d.endpoint_id AND l.endpoint_id = w.id"
);

/// What follows `FROM` to select what a recovery would replay, up to where further conditions go.
pub(crate) fn lost(db: &Db) -> String {
    format!(
        "deliveries {} WHERE status IN ('abandoned', 'missed') AND NOT test",
        db.through("deliveries_lost")
    )
}

/// Assignments that start a lost delivery's schedule again at `batch.now`. A probe in flight keeps its lease.
pub(crate) const RESTART: &str = "status = 'pending', step = 0, next_trigger = 'replay',
    due_at = CASE WHEN leased_at IS NULL THEN batch.now ELSE due_at END";

impl Engine {
    pub async fn delivery(&self, can: &Can<can::Read>, id: DeliveryId) -> Result<Delivery> {
        Ok(find(self.db.read(), can.app(), id).await?.delivery)
    }

    /// Those of the deliveries that still exist.
    pub async fn deliveries_among(
        &self,
        can: &Can<can::Read>,
        ids: &[DeliveryId],
    ) -> Result<Vec<LoggedDelivery>> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        let select = DELIVERY.replacen("FROM", "FROM batch CROSS JOIN", 1);
        let select = format!("{select} AND d.id = batch.id AND d.application_id + 0 = batch.app");
        Ok(
            Batch::of("id, app", ids.iter().map(|id| row![*id, can.app()]))
                .all(&select, self.db.read())
                .await?,
        )
    }

    pub async fn replay(
        &self,
        can: &Can<can::Manage>,
        id: DeliveryId,
        Replay { force }: Replay,
    ) -> Result<Delivery> {
        let (app, now) = (can.app(), self.now());
        let mut change = self.begin_change().await?;
        let delivery = find(change.conn(), app, id).await?.delivery;
        let mut lane = change.lane(app, delivery.webhook_id).await?;
        if delivery.status == DeliveryStatus::Delivered && !force {
            return Err(Problem::new(
                Code::AlreadyDelivered,
                "To send it once more, replay with {\"force\": true}.",
            ));
        }
        if !lane.is_on() {
            return Err(endpoint_is_off());
        }
        let update = match delivery.status {
            DeliveryStatus::Abandoned | DeliveryStatus::Missed => format!("{RESTART} FROM batch WHERE"),
            _ => "resume_at = CASE WHEN status = 'pending' THEN COALESCE(resume_at, due_at) END,
                due_at = CASE WHEN due_at < batch.now THEN due_at ELSE batch.now END, next_trigger = 'replay'
                FROM batch WHERE leased_at IS NULL AND"
                .into(),
        };
        let update = format!("UPDATE deliveries SET {update} deliveries.id = batch.id");
        Batch::of("id, now", [row![id, now]])
            .run(&update, change.conn())
            .await?;
        lane.owe(Some(now));
        change.save_and_wake(lane).await?;
        let replayed = find(change.conn(), app, id).await?.delivery;
        change
            .commit(can.caller(), "delivery.replayed", id, Some(app))
            .await?;
        Ok(replayed)
    }
}

/// For a lane that has just been switched on. Its deliveries keep their place in the schedule.
pub(crate) async fn make_waiting_due(
    conn: Conn<'_>,
    lane: &mut Lane,
    now: Timestamp,
) -> sqlx::Result<()> {
    let update = "UPDATE deliveries SET due_at = $2, resume_at = NULL
        WHERE endpoint_id = $1 AND due_at > $2 AND leased_at IS NULL";
    if sql!(update, lane.endpoint_id, now).run(conn).await? > 0 {
        lane.owe(Some(now));
    }
    Ok(())
}

async fn find(conn: Conn<'_>, app: AppId, id: DeliveryId) -> Result<LoggedDelivery> {
    let select = sql!(DELIVERY)
        .with("AND d.id = ?", id)
        .with("AND d.application_id = ?", app);
    select
        .optional(conn)
        .await?
        .ok_or_else(|| Problem::not_found("delivery"))
}

pub(crate) fn endpoint_is_off() -> Problem {
    Problem::new(
        Code::EndpointInactive,
        "The endpoint is off. Reactivate it in the console, or set active to true.",
    )
}
