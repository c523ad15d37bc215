//! The answers to requests that may come again, by the digests of those requests.

use hookpost_model::Timestamp;

use crate::db::{Conn, Query};
/// The inner None means that somebody is working on it.
pub(crate) async fn recall(
    conn: Conn<'_>,
    digest: Vec<u8>,
    now: Timestamp,
) -> sqlx::Result<Option<Option<Vec<u8>>>> {
    Ok(sql!(
        "SELECT sealed FROM answers WHERE digest = $1 AND expires_at > $2",
        digest,
        now
    )
    .column(conn)
    .await?
    .pop())
}

/// It changes no row if somebody else has been first.
pub(crate) fn claim(digest: Vec<u8>, now: Timestamp, until: Timestamp) -> Query {
    let claim = "INSERT INTO answers (digest, expires_at) VALUES ($1, $3)
        ON CONFLICT (digest) DO UPDATE SET sealed = NULL, expires_at = $3 WHERE answers.expires_at <= $2";
    sql!(claim, digest, now, until)
}

pub(crate) fn keep(digest: Vec<u8>, sealed: Vec<u8>, until: Timestamp) -> Query {
    sql!(
        "UPDATE answers SET sealed = $2, expires_at = $3 WHERE digest = $1",
        digest,
        sealed,
        until
    )
}

pub(crate) fn forget(digest: Vec<u8>) -> Query {
    sql!("DELETE FROM answers WHERE digest = $1", digest)
}
