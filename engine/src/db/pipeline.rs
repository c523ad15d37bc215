//! Several statements in one round trip. A round's time goes mostly into waiting for answers, from
//! PostgreSQL's process or SQLite's thread, so it asks for all that it can at once.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Either, Executor, SqliteConnection};

use super::{Records, query::Results, session::Session};

/// A statement that gives rows, and reads integers as the table `batch`.
pub(crate) struct Fetch {
    /// Separated by commas.
    columns: &'static str,
    /// Row after row.
    values: Vec<i64>,
    statement: String,
}

impl Fetch {
    pub fn new(
        columns: &'static str,
        values: impl IntoIterator<Item = i64>,
        statement: String,
    ) -> Self {
        Self {
            columns,
            values: values.into_iter().collect(),
            statement,
        }
    }

    fn width(&self) -> usize {
        self.columns.split(',').count()
    }

    /// The statement, after the `SELECT` that makes its batch.
    fn text(&self, batch: &str) -> String {
        format!(
            "WITH batch ({}) AS ({batch}) {}",
            self.columns, self.statement
        )
    }
}

fn list<T: ToString>(items: impl Iterator<Item = T>) -> String {
    Vec::from_iter(items.map(|item| item.to_string())).join(",")
}

pub(super) async fn on_sqlite(
    connection: &mut SqliteConnection,
    fetches: &[Fetch],
) -> sqlx::Result<Vec<Records>> {
    let mut statements = Vec::new();
    let mut batches = Vec::new();
    for fetch in fetches {
        let width = fetch.width();
        let (cells, rows) = match width {
            1 => ("value".into(), list(fetch.values.iter())),
            _ => (
                list((0..width).map(|column| format!("value ->> {column}"))),
                list(
                    fetch
                        .values
                        .chunks(width)
                        .map(|row| format!("[{}]", list(row.iter()))),
                ),
            ),
        };
        statements.push(fetch.text(&format!("SELECT {cells} FROM json_each(?)")));
        batches.push(format!("[{rows}]"));
    }
    statements
        .iter()
        .for_each(|statement| tracing::trace!(%statement));
    let query = sqlx::query(AssertSqlSafe(statements.join(";")));
    let query = batches
        .into_iter()
        .fold(query, |query, batch| query.bind(batch));
    let answers = split(connection.fetch_many(query)).await?;
    Ok(answers.into_iter().map(Records::Sqlite).collect())
}

/// `opening` is run first, and what it gives is dropped.
///
/// Only the simple protocol takes several statements. Each is prepared once under a name, and its
/// integers are written into the text.
pub(super) async fn on_postgres(
    session: &mut Session,
    opening: &str,
    fetches: &[Fetch],
) -> sqlx::Result<Vec<Records>> {
    let mut script = opening.to_owned();
    for fetch in fetches {
        let width = fetch.width();
        let arrays = list((1..=width).map(|column| format!("unnest(${column}::bigint[])")));
        let name = session
            .prepare(fetch.text(&format!("SELECT {arrays}")))
            .await?;
        let column = |first| {
            format!(
                "'{{{}}}'",
                list(fetch.values.iter().skip(first).step_by(width))
            )
        };
        script += &format!("; EXECUTE {name}({})", list((0..width).map(column)));
    }
    let script = sqlx::raw_sql(AssertSqlSafe(script));
    let mut answers = session
        .call(|connection| split(connection.fetch_many(script)))
        .await?;
    let own = answers.split_off(answers.len().saturating_sub(fetches.len()));
    Ok(own.into_iter().map(Records::Postgres).collect())
}

/// The rows of each statement.
async fn split<Done, Row>(mut results: Results<'_, Done, Row>) -> sqlx::Result<Vec<Vec<Row>>> {
    let mut answers = Vec::new();
    let mut rows = Vec::new();
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Left(_) => answers.push(std::mem::take(&mut rows)),
            Either::Right(row) => rows.push(row),
        }
    }
    Ok(answers)
}
