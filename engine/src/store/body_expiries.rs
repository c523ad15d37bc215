//! Events whose publisher wants their bodies gone sooner than retention would take them.

use hookpost_model::{AppId, EventId, MINUTE, Timestamp};

use crate::db::{Batch, Conn, Row, Write};

const EVENTS_AT_ONCE: usize = 500;

table_row! {
    #[derive(sqlx_macros::FromRow)]
    struct BodyExpiry in "body_expiries" {
        pub event_id: EventId,
        pub application_id: AppId,
        pub due_at: Timestamp,
    }
}

pub(crate) async fn has_due(conn: Conn<'_>, now: Timestamp) -> sqlx::Result<bool> {
    sql!("SELECT 1 FROM body_expiries WHERE due_at <= $1", now)
        .finds_a_row(conn)
        .await
}

/// Empties some bodies that are due. One that is still on its way is looked at again later.
pub(crate) async fn empty_some(mut conn: Conn<'_>, now: Timestamp) -> sqlx::Result<()> {
    let dialect = conn.dialect();
    let select = format!(
        "SELECT event_id, application_id, (
            SELECT 1 FROM deliveries d WHERE d.application_id = x.application_id AND {} = x.event_id
                AND (SELECT status FROM queue WHERE delivery_id = d.id) = 'pending' LIMIT 1
        ) IS NOT NULL FROM body_expiries x WHERE due_at <= $1 ORDER BY due_at LIMIT {EVENTS_AT_ONCE}",
        dialect.list_key("d.event_id")
    );
    let due: Vec<(EventId, AppId, bool)> = sql!(select, now).all(conn.again()).await?;
    let (waiting, done): (Vec<_>, Vec<_>) =
        due.into_iter().partition(|(.., is_pending)| *is_pending);
    let done = || Batch::of_ids(done.iter().map(|(event, ..)| *event));
    let later = waiting
        .into_iter()
        .map(|(event_id, application_id, _)| BodyExpiry {
            event_id,
            application_id,
            due_at: now + MINUTE,
        });
    let writes = vec![
        done().writing(format!(
            "UPDATE events SET body = {}, size = 0, erased = TRUE WHERE {}",
            dialect.no_bytes(),
            dialect.in_batch("id")
        )),
        done().writing(format!(
            "DELETE FROM body_expiries WHERE {}",
            dialect.in_batch("event_id")
        )),
        BodyExpiry::upsert(later),
    ];
    Write::run_together(writes, conn).await
}
