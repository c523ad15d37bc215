//! The digests of providers' ids. They stand apart from events, so that a late repeat makes nothing
//! even after retention or an erasure.

use std::time::Duration;

use hookpost_model::{DAY, Timestamp};

use crate::db::{Batch, Conn};

/// No provider retries for longer.
pub(crate) const LEAST_KEPT: Duration = DAY.saturating_mul(7);

table_row! {
    struct Receipt in "receipts" {
        pub digest: Vec<u8>,
        pub expires_at: Timestamp,
    }
}

/// Those of the digests that are stored.
pub(crate) async fn among(conn: Conn<'_>, digests: Vec<Vec<u8>>) -> sqlx::Result<Vec<(Vec<u8>,)>> {
    let select =
        "SELECT wanted FROM batch WHERE (SELECT 1 FROM receipts WHERE digest = wanted) IS NOT NULL";
    Batch::of("wanted", digests.into_iter().map(|digest| row![digest]))
        .all(select, conn)
        .await
}
