//! The answers to requests that may come again, by the digests of those requests.

use hookpost_model::Timestamp;

use crate::db::{Conn, Query};

/// With neither, somebody is working on it.
#[derive(sqlx_macros::FromRow)]
pub(crate) struct Recalled {
    pub target: Option<String>,
    pub sealed: Option<Vec<u8>>,
}

pub(crate) async fn recall(
    conn: Conn<'_>,
    digest: Vec<u8>,
    now: Timestamp,
) -> sqlx::Result<Option<Recalled>> {
    let select = "SELECT target, sealed FROM answers WHERE digest = $1 AND expires_at > $2";
    sql!(select, digest, now).optional(conn).await
}

/// It changes no row if somebody else has been first.
pub(crate) fn claim(digest: Vec<u8>, now: Timestamp, until: Timestamp) -> Query {
    let claim = "INSERT INTO answers (digest, expires_at) VALUES ($1, $3)
        ON CONFLICT (digest) DO UPDATE SET target = NULL, sealed = NULL, expires_at = $3 WHERE answers.expires_at <= $2";
    sql!(claim, digest, now, until)
}

/// It changes no row if somebody who took the claim over has been first.
pub(crate) fn note_done(digest: Vec<u8>, target: &str, until: Timestamp) -> Query {
    let note = "INSERT INTO answers (digest, target, expires_at) VALUES ($1, $2, $3)
        ON CONFLICT (digest) DO UPDATE SET target = $2, expires_at = $3 WHERE answers.target IS NULL";
    sql!(note, digest, target, until)
}

pub(crate) fn keep(digest: Vec<u8>, sealed: Vec<u8>, until: Timestamp) -> Query {
    let update =
        "UPDATE answers SET sealed = $2, expires_at = $3 WHERE digest = $1 AND sealed IS NULL";
    sql!(update, digest, sealed, until)
}

/// Unless its work has committed after all.
pub(crate) fn release(digest: Vec<u8>) -> Query {
    sql!(
        "DELETE FROM answers WHERE digest = $1 AND target IS NULL AND sealed IS NULL",
        digest
    )
}
