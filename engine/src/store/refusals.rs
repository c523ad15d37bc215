//! The latest requests that each source has turned away.

use hookpost_model::{Code, Problem, SourceId, SourceRefusal, limits, text};
use http::HeaderMap;

use crate::db::{Conn, Row, json};

/// A stranger chooses them.
const NAMES_KEPT: usize = 50;
const NAME_CHARS: usize = 60;

table_row! {
    struct RefusalRow in "refusals" {
        pub source_id: SourceId,
        id: i64,
        pub code: Code,
        detail: String,
        header_names: String,
        size: i64,
    }
}

impl RefusalRow {
    pub fn new(
        source_id: SourceId,
        id: i64,
        problem: &Problem,
        headers: &HeaderMap,
        size: usize,
    ) -> Self {
        let names = headers
            .keys()
            .take(NAMES_KEPT)
            .map(|name| text::excerpt(name.as_str(), NAME_CHARS));
        Self {
            source_id,
            id,
            code: problem.code,
            detail: problem.detail.clone(),
            header_names: json(&Vec::from_iter(names)),
            size: size.try_into().unwrap_or(i64::MAX),
        }
    }
}

/// The oldest make room for them.
pub(crate) async fn add(
    mut conn: Conn<'_>,
    source: SourceId,
    rows: impl IntoIterator<Item = RefusalRow>,
) -> sqlx::Result<()> {
    RefusalRow::insert(rows).run(conn.again()).await?;
    let first_to_go = format!(
        "SELECT id FROM refusals WHERE source_id = $1 ORDER BY id DESC LIMIT 1 OFFSET {}",
        limits::REFUSALS
    );
    sql!(
        format!("DELETE FROM refusals WHERE source_id = $1 AND id <= ({first_to_go})"),
        source
    )
    .run(conn)
    .await
    .map(drop)
}

pub(crate) async fn of(conn: Conn<'_>, source: SourceId) -> sqlx::Result<Vec<SourceRefusal>> {
    sql!("SELECT id >> 21 AS at, code, detail, header_names, size FROM refusals WHERE source_id = $1 ORDER BY id DESC", source).all(conn).await
}
