//! A round's statements on PostgreSQL, where its time goes into round trips. It makes three: to lock
//! and read, to write, and to commit.

use std::fmt::Write as _;

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Either, Executor, postgres::PgRow};

use crate::db::{Batch, Conn, Fetch, Write, notify, query::Records, session::PgSession};

/// The rows of each fetch. `opening` is run first, and what it gives is dropped.
///
/// Only the simple protocol takes several statements. Each is prepared once under a name, and its
/// integers are written into the text.
pub(super) async fn fetch(
    session: &mut PgSession,
    opening: String,
    fetches: &[Fetch],
) -> sqlx::Result<Vec<Vec<PgRow>>> {
    let mut script = opening;
    for fetch in fetches.iter().filter(|fetch| !fetch.values.is_empty()) {
        let width = fetch.columns.len();
        let statement = || {
            let arrays =
                Vec::from_iter((1..=width).map(|column| format!("unnest(${column}::bigint[])")));
            format!(
                "WITH batch ({}) AS (SELECT {}) {}",
                fetch.columns.join(", "),
                arrays.join(", "),
                fetch.over_batch()
            )
        };
        let name = session.prepare(fetch.select, statement).await?;
        let arrays = (0..width).map(|first| array(fetch.values[first..].iter().step_by(width)));
        script += &format!("; EXECUTE {name}({})", Vec::from_iter(arrays).join(", "));
    }
    let (mut answers, ended) = run(session, script).await;
    ended?;
    let mut own = Vec::from_iter(
        fetches
            .iter()
            .rev()
            .map(|fetch| match fetch.values.is_empty() {
                true => Vec::new(),
                false => answers.pop().unwrap_or_default(),
            }),
    );
    own.reverse();
    Ok(own)
}

fn array<'a>(numbers: impl Iterator<Item = &'a i64>) -> String {
    let list = numbers.fold(String::new(), |mut list, number| {
        _ = write!(list, ",{number}");
        list
    });
    format!("'{{{}}}'", list.trim_start_matches(','))
}

pub(super) async fn write(
    session: &mut PgSession,
    writes: Vec<Write>,
    fetch: Fetch,
) -> sqlx::Result<Records> {
    if fetch.values.is_empty() {
        return Write::as_one_statement(writes, None, Conn::Postgres(session)).await;
    }
    let rows = fetch
        .values
        .chunks(fetch.columns.len())
        .map(|row| row.iter().map(|cell| (*cell).into()));
    let reading = Batch::of(&fetch.columns.join(", "), rows).writing(fetch.over_batch());
    Write::as_one_statement(writes, Some(reading), Conn::Postgres(session)).await
}

/// The hint follows the commit, since a `NOTIFY` within a transaction makes all such commits take
/// turns. If only the hint fails, the poll does its work.
pub(super) async fn commit(session: &mut PgSession, hint: Option<String>) -> sqlx::Result<()> {
    let script = hint.map_or("COMMIT".into(), |hint| {
        format!("COMMIT; {}", notify::statement(&hint))
    });
    let (answers, ended) = run(session, script).await;
    if answers.is_empty() { ended } else { Ok(()) }
}

/// The rows of each statement that went through, and what stopped the rest.
async fn run(session: &mut PgSession, script: String) -> (Vec<Vec<PgRow>>, sqlx::Result<()>) {
    let (mut answers, mut rows) = (Vec::new(), Vec::new());
    let ended = session
        .call(|connection| {
            connection
                .fetch_many(sqlx::raw_sql(AssertSqlSafe(script)))
                .try_for_each(|result| {
                    match result {
                        Either::Left(_) => answers.push(std::mem::take(&mut rows)),
                        Either::Right(row) => rows.push(row),
                    }
                    std::future::ready(Ok(()))
                })
        })
        .await;
    (answers, ended)
}
