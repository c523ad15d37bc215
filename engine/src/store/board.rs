//! How endpoints are doing. A page of any size takes the same few queries.

use hookpost_model::{
    AppId, DeactivatedReason, Delivery, Endpoint, EventId, Timestamp, first_id_at, limits,
    views::DELIVERIES_PER_CARD,
};

use super::{endpoints::select_stored, expiries::TOTAL as EXPIRED, lane::HEALTH};
use crate::{
    db::{Batch, Conn, Db},
    store::{deliveries, endpoints::StoredEndpoint, lane::Lane, lines, queue},
};

/// How many deliveries a card looks through for ones that were not missed.
const LOOK_BACK: usize = 64;

const STUCK_PER_CARD: usize = 3;

#[derive(sqlx_macros::FromRow)]
pub(crate) struct Condition {
    #[sqlx(flatten)]
    pub lane: Lane,
    pub missed: i64,
    pub lost: i64,
    pub first_missed: Option<EventId>,
    pub waiting: i64,
    pub count: Option<i64>,
    pub replayed: Option<i64>,
    pub running: Option<bool>,
    pub secrets_mark: Vec<u8>,
    pub expired: i64,
}

impl Condition {
    pub fn has_failed(&self) -> bool {
        self.lane.off_reason == Some(DeactivatedReason::Failures)
    }
}

pub(crate) async fn conditions(db: &Db, endpoints: &[Endpoint]) -> sqlx::Result<Vec<Condition>> {
    let most = limits::COUNTED + 1;
    let lost = format!(
        "SELECT event_id, loss AS status FROM {} AND endpoint_id = batch.id",
        deliveries::lost(db.dialect())
    );
    let oldest = format!("({lost} ORDER BY event_id LIMIT {most})");
    let lost = format!("({lost} ORDER BY event_id DESC LIMIT {most})");
    let owed = format!(
        "(SELECT 1 FROM queue WHERE endpoint_id = batch.id AND status = 'pending' AND NOT test LIMIT {most})"
    );
    let select = format!(
            "SELECT l.*, r.total AS count, r.done AS replayed, r.running,
                (SELECT substr(sealed, 1, 8) FROM endpoints WHERE id = batch.id) AS secrets_mark, {EXPIRED} AS expired,
                (SELECT count(*) FROM {lost} AS capped) AS lost,
                (SELECT count(*) FILTER (WHERE status = 'missed') FROM {lost} AS capped) AS missed,
                (SELECT event_id FROM {oldest} AS capped WHERE status = 'missed' ORDER BY event_id LIMIT 1) AS first_missed,
                CASE WHEN off_reason IS NULL AND NOT EXISTS {lost} THEN 0 ELSE (SELECT count(*) FROM {owed} AS capped) END AS waiting
            FROM batch CROSS JOIN lanes l LEFT JOIN tasks r ON r.owner_id = l.endpoint_id AND r.kind = 'recovery'
            WHERE l.endpoint_id = batch.id"
        );
    Batch::of_ids(endpoints.iter().map(|endpoint| endpoint.id))
        .all(&select, db.read())
        .await
}

/// Looks back from now, from the last switch-off and from the first missed event, so that no number of missed
/// events hides the failures.
pub(crate) async fn last_deliveries(
    db: &Db,
    conditions: &[Condition],
) -> sqlx::Result<Vec<Delivery>> {
    let mut starts = Batch::new("lane, below");
    for Condition {
        lane,
        missed,
        first_missed,
        ..
    } in conditions
    {
        starts.push(row![lane.endpoint_id, i64::MAX]);
        if let Some(first_missed) = first_missed {
            starts.push(row![lane.endpoint_id, *first_missed]);
        }
        if let Some(last_off_at) = lane.last_off_at.filter(|_| *missed > 0) {
            starts.push(row![
                lane.endpoint_id,
                first_id_at(last_off_at) + first_id_at(Timestamp::from_millis(1))
            ]);
        }
    }
    let last = format!(
            "SELECT id FROM (
                SELECT id, event_id, loss FROM deliveries WHERE endpoint_id = batch.lane AND event_id < batch.below
                ORDER BY event_id DESC LIMIT {LOOK_BACK}
            ) AS newest WHERE COALESCE(loss, '') <> 'missed' ORDER BY event_id DESC LIMIT {DELIVERIES_PER_CARD}"
        );
    let select = deliveries_of_each(db, &last);
    starts.all(&select, db.read()).await
}

/// Selects the deliveries whose ids the subquery gives for each row of a batch.
fn deliveries_of_each(db: &Db, ids: &str) -> String {
    let select = deliveries::logged_from(
        db.dialect(),
        "batch CROSS JOIN deliveries d CROSS JOIN events e",
    );
    format!("{select} AND {}", db.dialect().among("d.id", ids))
}

pub(crate) async fn stuck_deliveries(
    db: &Db,
    conditions: &[Condition],
) -> sqlx::Result<Vec<Delivery>> {
    let few = |ids: String| format!("SELECT * FROM ({ids} LIMIT {STUCK_PER_CARD}) AS few");
    let ids = format!(
        "{} UNION {}",
        few(lines::stuck_heads(db.dialect(), "batch.id")),
        few(lines::awaiting_template("batch.id"))
    );
    let ordered = conditions.iter().filter(|condition| condition.lane.ordered);
    Batch::of_ids(Vec::from_iter(
        ordered.map(|condition| condition.lane.endpoint_id),
    ))
    .all(&deliveries_of_each(db, &ids), db.read())
    .await
}

/// Finds the failures under a backlog of untried deliveries: those are due already, and a retry is not.
pub(crate) async fn deliveries_due_last(
    db: &Db,
    conditions: &[Condition],
) -> sqlx::Result<Vec<Delivery>> {
    let select = deliveries_of_each(db, &queue::due_last("batch.id", DELIVERIES_PER_CARD));
    let failed = conditions.iter().filter(|condition| condition.has_failed());
    Batch::of_ids(failed.map(|condition| condition.lane.endpoint_id))
        .all(&select, db.read())
        .await
}

/// Those in trouble first, which catching up still is.
pub(crate) async fn page(
    conn: Conn<'_>,
    app: AppId,
    skipped: i64,
    most: i64,
) -> sqlx::Result<Vec<StoredEndpoint>> {
    let dialect = conn.dialect();
    let order = format!(
        "ORDER BY CASE WHEN off_reason = 'manual' THEN 2 WHEN off_reason IS NOT NULL THEN 0
        WHEN endpoint_id IN (SELECT owner_id FROM tasks WHERE running AND kind = 'recovery') THEN 0
        WHEN {HEALTH} = 'failing' OR {} THEN 1 ELSE 3 END, endpoint_id DESC",
        lines::is_held_up(dialect)
    );
    let ids = format!(
        "SELECT endpoint_id FROM lanes l WHERE application_id = $1 {order} LIMIT $2 OFFSET $3"
    );
    let select = format!(
        "{} AND {} {order}",
        select_stored(dialect),
        dialect.among("w.id", &ids)
    );
    sql!(select, app, most, skipped).all(conn).await
}
