//! The rows of the catalogue. To a customer, internal entries are not listed.

use hookpost_model::{EventType, Page, Timestamp, json::RawJson, time_of_id};

use crate::{
    db::{Conn, Query},
    store::paging::{Cursor, Span},
};

/// All that is stored of an entry.
#[derive(sqlx_macros::FromRow)]
pub struct CatalogueRecord {
    id: i64,
    #[sqlx(flatten)]
    pub entry: EventType,
    /// What a translating API must give back. Nothing acts on it.
    pub annotations: Option<RawJson>,
    updated_at: Option<Timestamp>,
}

impl CatalogueRecord {
    pub fn created_at(&self) -> Timestamp {
        time_of_id(self.id)
    }

    pub fn updated_at(&self) -> Timestamp {
        self.updated_at.unwrap_or(self.created_at())
    }
}

/// Selects the entries that count as listed for the is_a_customer, up to where further conditions go.
fn listed_for(is_a_customer: bool, columns: &str) -> Query {
    let condition = if is_a_customer {
        "NOT internal"
    } else {
        "TRUE"
    };
    sql!(format!(
        "SELECT {columns} FROM event_types WHERE {condition}"
    ))
}

pub(crate) async fn find(
    conn: Conn<'_>,
    is_a_customer: bool,
    name: &str,
) -> sqlx::Result<Option<EventType>> {
    Ok(record_of(conn, is_a_customer, name)
        .await?
        .map(|record| record.entry))
}

pub(crate) async fn record_of(
    conn: Conn<'_>,
    is_a_customer: bool,
    name: &str,
) -> sqlx::Result<Option<CatalogueRecord>> {
    let select =
        listed_for(is_a_customer, "*").with("AND lower_name = ?", name.to_ascii_lowercase());
    select.optional(conn).await
}

pub(crate) async fn count(conn: Conn<'_>, is_a_customer: bool) -> sqlx::Result<i64> {
    listed_for(is_a_customer, "count(*)").value(conn).await
}

pub(crate) async fn page(
    conn: Conn<'_>,
    is_a_customer: bool,
    span: Span,
) -> sqlx::Result<Page<CatalogueRecord>> {
    let rows = span
        .select(listed_for(is_a_customer, "*"), "id")
        .all(conn)
        .await?;
    Ok(span.page(rows, |listed: &CatalogueRecord| Cursor::below(listed.id)))
}

pub(crate) async fn by_name(
    conn: Conn<'_>,
    is_a_customer: bool,
) -> sqlx::Result<Vec<CatalogueRecord>> {
    listed_for(is_a_customer, "*")
        .then("ORDER BY lower_name")
        .all(conn)
        .await
}

pub(crate) async fn names(conn: Conn<'_>, is_a_customer: bool) -> sqlx::Result<Vec<String>> {
    listed_for(is_a_customer, "name")
        .then("ORDER BY lower_name")
        .column(conn)
        .await
}

pub(crate) async fn public_entries(
    conn: Conn<'_>,
    skipped: i64,
    most: i64,
) -> sqlx::Result<Vec<EventType>> {
    listed_for(true, "*")
        .with("ORDER BY lower_name LIMIT ?", most)
        .with("OFFSET ?", skipped)
        .all(conn)
        .await
}

/// `id` counts only for a new entry.
pub(crate) fn put(
    entry: &EventType,
    annotations: Option<&RawJson>,
    id: i64,
    now: Timestamp,
) -> Query {
    let upsert = "INSERT INTO event_types (lower_name, id, name, description, schema, example, deprecated, internal, annotations)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (lower_name) DO UPDATE SET
        name = $3, description = $4, schema = $5, example = $6, deprecated = $7, internal = $8, annotations = $9, updated_at = $10";
    let EventType {
        name,
        description,
        schema,
        example,
        deprecated,
        internal,
    } = entry;
    let [schema, example, annotations] =
        [schema.as_ref(), example.as_ref(), annotations].map(|json| json.map(RawJson::as_str));
    sql!(
        upsert,
        name.to_ascii_lowercase(),
        id,
        name,
        description,
        schema,
        example,
        *deprecated,
        *internal,
        annotations,
        now
    )
}

/// Says whether it had annotations, if it was there.
pub(crate) async fn delete(conn: Conn<'_>, name: &str) -> sqlx::Result<Option<bool>> {
    let delete = "DELETE FROM event_types WHERE lower_name = $1 RETURNING annotations IS NOT NULL";
    Ok(sql!(delete, name.to_ascii_lowercase())
        .column(conn)
        .await?
        .pop())
}
