//! API keys, by the digests of their secrets.

use std::collections::HashMap;

use hookpost_model::{AppId, Key, KeyId, KeyScope, Number, Page, Timestamp};

use crate::{
    db::{Batch, Conn, Row, Write},
    store::paging::{Cursor, Span},
};
const KEY: &str = "SELECT id, name, scope, application_id AS application, hint, last_used_at, expires_at, rate_limit,
    (SELECT name FROM applications WHERE id = application_id) AS application_name, id >> 21 AS created_at FROM api_keys";

table_row! {
    struct KeyRow in "api_keys" {
        pub id: KeyId,
        pub digest: Vec<u8>,
        pub name: String,
        pub scope: KeyScope,
        pub application_id: Option<AppId>,
        pub hint: String,
        pub expires_at: Option<Timestamp>,
        pub rate_limit: Option<Number>,
    }
}

pub(crate) async fn insert(mut conn: Conn<'_>, row: KeyRow) -> sqlx::Result<Key> {
    let select = sql!(KEY).with("WHERE id = ?", row.id);
    KeyRow::insert([row]).run(conn.again()).await?;
    select.one(conn).await
}

pub(crate) async fn with_digest(conn: Conn<'_>, digest: Vec<u8>) -> sqlx::Result<Option<Key>> {
    sql!(KEY)
        .with("WHERE digest = ?", digest)
        .optional(conn)
        .await
}

pub(crate) async fn is_live(conn: Conn<'_>, id: KeyId, now: Timestamp) -> sqlx::Result<bool> {
    sql!(
        "SELECT 1 FROM api_keys WHERE id = $1 AND (expires_at IS NULL OR expires_at > $2)",
        id,
        now
    )
    .finds_a_row(conn)
    .await
}

pub(crate) async fn expiry_of(
    conn: Conn<'_>,
    id: Option<KeyId>,
) -> sqlx::Result<Option<Timestamp>> {
    sql!("SELECT max(expires_at) FROM api_keys WHERE id = $1", id)
        .value(conn)
        .await
}

pub(crate) async fn page(conn: Conn<'_>, span: Span) -> sqlx::Result<Page<Key>> {
    let keys = span
        .select(sql!(KEY).then("WHERE TRUE"), "id")
        .all(conn)
        .await?;
    Ok(span.page(keys, |key: &Key| Cursor::below(key.id.0)))
}

/// Gives the application and the scope that it had.
pub(crate) async fn delete(
    conn: Conn<'_>,
    id: KeyId,
) -> sqlx::Result<Option<(Option<AppId>, KeyScope)>> {
    sql!(
        "DELETE FROM api_keys WHERE id = $1 RETURNING application_id, scope",
        id
    )
    .optional(conn)
    .await
}

pub(crate) fn note_uses(uses: HashMap<KeyId, Timestamp>) -> Write {
    let update =
        "UPDATE api_keys SET last_used_at = batch.used_at FROM batch WHERE api_keys.id = batch.id";
    Batch::of(
        "id, used_at",
        uses.into_iter().map(|(key, used_at)| row![key, used_at]),
    )
    .writing(update)
}
