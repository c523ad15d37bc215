//! The outbox's rows. No value that a publisher can insert makes one of these statements fail, or
//! its answer large.

use hookpost_model::{
    Code, NewEvent, OutboxStatus, Problem, Result, Timestamp, json::RawJson, limits,
};

use crate::db::{Batch, Conn, Db};

/// A portion ends with the row that takes it past this.
const PORTION_BYTES: i64 = 4 << 20;
const NAMED_BAD_ROWS: i64 = 5;
/// Both are spelled as in the table's index.
const WAITING: &str = "FROM hookpost_outbox WHERE (error IS NULL) = TRUE";
const BAD: &str = "FROM hookpost_outbox WHERE (error IS NULL) < TRUE";
const IN_ORDER: &str = "ORDER BY error IS NULL, id + 0";
/// In milliseconds, and neither before 1970 nor in the future.
const CREATED_AT: &str =
    "(extract(epoch FROM least(greatest(created_at, 'epoch'), clock_timestamp())) * 1000)::bigint";

#[derive(sqlx_macros::FromRow)]
pub(super) struct OutboxRow {
    pub id: i64,
    pub application: String,
    event_type: String,
    subject: Option<String>,
    channels: Option<String>,
    idempotency_key: String,
    /// None if it is too large.
    data: Option<String>,
    created_at: Timestamp,
}

impl OutboxRow {
    pub fn event(self) -> Result<NewEvent> {
        let too_large =
            || Problem::new(Code::TooLarge, "One event may be at most 1 MiB.").at("data");
        let data = RawJson::parse("data", &self.data.ok_or_else(too_large)?)?;
        let channels = self
            .channels
            .as_deref()
            .map(serde_json::from_str)
            .transpose();
        let advice = "Use a flat array of at most 10 names, without NULL.";
        let event = NewEvent {
            subject: self.subject,
            channels: channels.map_err(|_| Problem::invalid("channels", advice))?,
            timestamp: Some(self.created_at),
            idempotency_key: Some(self.idempotency_key),
            ..NewEvent::new(self.event_type, data)
        };
        event.checked()
    }
}

pub(super) async fn has_waiting_rows(db: &Db) -> sqlx::Result<bool> {
    let mut snapshot = db.snapshot().await?;
    let found = sql!(format!("SELECT 1 {WAITING} {IN_ORDER}"))
        .finds_a_row(snapshot.conn())
        .await?;
    snapshot.commit().await?;
    Ok(found)
}

/// The first rows that wait. Text is cut where it is well past its limit.
pub(super) async fn next_portion(conn: Conn<'_>) -> sqlx::Result<Vec<OutboxRow>> {
    let select = format!(
        "SELECT id, left(application, 1000) AS application, left(type, 1000) AS event_type,
            left(subject, 1000) AS subject, left(array_to_json(channels)::text, 10000) AS channels,
            COALESCE(left(idempotency_key, 1000), 'outbox:' || uid) AS idempotency_key,
            CASE WHEN size <= $1 THEN data::text END AS data, {CREATED_AT} AS created_at
        FROM (
            SELECT *, sum(size) OVER (ORDER BY id) - size AS bytes_before
            FROM (SELECT * {WAITING} {IN_ORDER} LIMIT $2) AS first_rows
        ) AS weighed
        WHERE bytes_before < $3 ORDER BY id"
    );
    sql!(
        select,
        limits::EVENT_BYTES as i64,
        limits::BATCH_EVENTS as i64,
        PORTION_BYTES
    )
    .all(conn)
    .await
}

pub(super) async fn delete(conn: Conn<'_>, ids: Vec<i64>) -> sqlx::Result<()> {
    let delete = format!(
        "DELETE FROM hookpost_outbox WHERE {}",
        conn.dialect().in_batch("id")
    );
    Batch::of_ids(ids).run(&delete, conn).await.map(drop)
}

pub(super) async fn mark(conn: Conn<'_>, refused: &[(i64, Problem)]) -> sqlx::Result<()> {
    // The database's encoding may hold no more than ASCII.
    let reason = |problem: &Problem| {
        problem
            .to_string()
            .replace(|c: char| !c.is_ascii() || c == '\0', "?")
    };
    let rows = refused
        .iter()
        .map(|(id, problem)| row![*id, reason(problem)]);
    let update = "UPDATE hookpost_outbox SET error = reason FROM batch WHERE id = refused";
    Batch::of("refused, reason", rows)
        .run(update, conn)
        .await
        .map(drop)
}

pub(super) async fn status(db: &Db) -> sqlx::Result<OutboxStatus> {
    let mut snapshot = db.snapshot().await?;
    let mut conn = snapshot.conn();
    let lag = format!(
        "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint - {CREATED_AT} {WAITING} {IN_ORDER} LIMIT 1"
    );
    let lag: Option<i64> = sql!(lag).column(conn.again()).await?.pop();
    let bad_rows = sql!(
        format!("SELECT 1 {BAD} {IN_ORDER} LIMIT $1"),
        limits::COUNTED + 1
    );
    let named = format!(
        "SELECT id, left(application, 255) AS application, left(type, 255) AS event_type, left(error, 1000) AS error
        {BAD} ORDER BY hookpost_outbox.error IS NULL, id + 0 LIMIT $1"
    );
    let status = OutboxStatus {
        fault: None,
        lag_millis: lag.unwrap_or(0).max(0),
        bad_rows: bad_rows
            .inside("SELECT count(*)")
            .value(conn.again())
            .await?,
        first_bad_rows: sql!(named, NAMED_BAD_ROWS).all(conn).await?,
    };
    snapshot.commit().await?;
    Ok(status)
}
