//! The rows that hold something under the master key.

use crate::{
    db::{Batch, Conn, Write},
    vault::Sealed,
};

/// Each has the columns `id`, `master_key_id` and `sealed`.
pub(crate) const TABLES: [&str; 3] = ["endpoints", "second_factors", "sources"];

#[derive(sqlx_macros::FromRow)]
pub(crate) struct SealedRow {
    pub id: i64,
    #[sqlx(flatten)]
    pub sealed: Sealed,
}

pub(crate) async fn under_another_key(
    conn: Conn<'_>,
    table: &str,
    key_id: &str,
    most: i64,
) -> sqlx::Result<Vec<SealedRow>> {
    let select =
        format!("SELECT id, master_key_id, sealed FROM {table} WHERE master_key_id <> $1 LIMIT $2");
    sql!(select, key_id, most).all(conn).await
}

/// Gives each its new sealing. One that has changed since it was read stays as it is.
pub(crate) fn reseal(table: &str, changes: Vec<(SealedRow, Sealed)>) -> Write {
    let rows = changes
        .into_iter()
        .map(|(old, new)| row![old.id, new.master_key_id, new.sealed, old.sealed.sealed]);
    Batch::of("id, master_key_id, sealed, was", rows).writing(format!(
        "UPDATE {table} SET master_key_id = batch.master_key_id, sealed = batch.sealed FROM batch
        WHERE {table}.id = batch.id AND {table}.sealed = batch.was"
    ))
}

/// Of every master key that something is sealed under.
pub(crate) async fn key_ids_in_use(conn: Conn<'_>) -> sqlx::Result<Vec<String>> {
    let of_rows = TABLES.map(|table| format!("UNION SELECT master_key_id FROM {table}"));
    sql!("SELECT store_key_id FROM instance WHERE store_key_id IS NOT NULL")
        .then(&of_rows.join(" "))
        .column(conn)
        .await
}
