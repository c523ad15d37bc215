use std::borrow::Cow;

use futures_util::{FutureExt, TryStreamExt, future::BoxFuture, stream::BoxStream};
use sqlx::{
    Arguments, AssertSqlSafe, Either, Executor, FromRow,
    error::BoxDynError,
    postgres::{PgArguments, PgRow},
    sqlite::{SqliteArguments, SqliteRow},
};

use super::{Conn, Dialect, Value, session::Session};

/// A type that can be read from a row of either database.
pub(crate) trait Record:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>
{
}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Record for T {}

/// A statement and its values. Its text is only ever made of our own fragments.
#[derive(Clone)]
pub(crate) struct Query {
    text: Cow<'static, str>,
    values: Vec<Value>,
}

impl Query {
    pub fn new(text: impl Into<Cow<'static, str>>, values: Vec<Value>) -> Self {
        Self {
            text: text.into(),
            values,
        }
    }

    pub fn then(mut self, fragment: &str) -> Self {
        self.text.to_mut().extend([" ", fragment]);
        self
    }

    /// Appends a fragment in which `?` stands for `value`.
    pub fn with(mut self, fragment: &str, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        let placeholder = format!("${}", self.values.len());
        self.then(&fragment.replace('?', &placeholder))
    }

    /// Appends `AND condition` if there is a value for it.
    pub fn and(self, condition: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.then("AND").with(condition, value),
            None => self,
        }
    }

    /// Makes this query the subquery that `outer` selects from.
    pub fn inside(self, outer: &str) -> Self {
        Self {
            text: format!("{outer} FROM ({}) AS inside", self.text).into(),
            ..self
        }
    }

    /// Runs the statement, and returns how many rows it changed.
    pub async fn run(self, conn: Conn<'_>) -> sqlx::Result<i64> {
        Ok(self.execute(conn).await?.changed as i64)
    }

    pub async fn all<T: Record>(self, conn: Conn<'_>) -> sqlx::Result<Vec<T>> {
        self.execute(conn).await?.records()
    }

    pub async fn optional<T: Record>(self, conn: Conn<'_>) -> sqlx::Result<Option<T>> {
        Ok(self.all(conn).await?.pop())
    }

    pub async fn one<T: Record>(self, conn: Conn<'_>) -> sqlx::Result<T> {
        self.optional(conn).await?.ok_or(sqlx::Error::RowNotFound)
    }

    /// The values of a query that selects one column.
    pub async fn column<T>(self, conn: Conn<'_>) -> sqlx::Result<Vec<T>>
    where
        (T,): Record,
    {
        let rows: Vec<(T,)> = self.all(conn).await?;
        Ok(rows.into_iter().map(|(value,)| value).collect())
    }

    /// The single value of a query that always has one row.
    pub async fn value<T>(self, conn: Conn<'_>) -> sqlx::Result<T>
    where
        (T,): Record,
    {
        self.one(conn).await.map(|(value,)| value)
    }

    pub async fn finds_a_row(self, conn: Conn<'_>) -> sqlx::Result<bool> {
        let answer = self.then("LIMIT 1").execute(conn).await?;
        Ok(!answer.sqlite.is_empty() || !answer.postgres.is_empty())
    }

    fn execute(self, conn: Conn<'_>) -> BoxFuture<'_, sqlx::Result<Answer>> {
        let bound = match conn.dialect() {
            Dialect::Sqlite => sqlite_arguments(self.values),
            Dialect::Postgres => postgres_arguments(self.values),
        };
        execute(conn, self.text.into_owned(), bound)
    }
}

pub(super) enum Bound {
    Sqlite(SqliteArguments),
    Postgres(PgArguments),
}

macro_rules! binder {
    ($name:ident, $variant:ident, $arguments:ty) => {
        pub(super) fn $name(values: impl IntoIterator<Item = Value>) -> Result<Bound, BoxDynError> {
            let values = values.into_iter();
            let mut arguments = <$arguments>::default();
            arguments.reserve(values.size_hint().0, 0);
            for value in values {
                match value {
                    Value::Integer(value) => arguments.add(value),
                    Value::Real(value) => arguments.add(value),
                    Value::Boolean(value) => arguments.add(value),
                    Value::Text(value) => arguments.add(value.map(Cow::into_owned)),
                    Value::Bytes(value) => arguments.add(value.as_deref()),
                }?;
            }
            Ok(Bound::$variant(arguments))
        }
    };
}

binder!(sqlite_arguments, Sqlite, SqliteArguments);
binder!(postgres_arguments, Postgres, PgArguments);

/// What a statement gave. Decoding is a second step, so that running is compiled once and not for each record.
#[derive(Default)]
pub(super) struct Answer {
    sqlite: Vec<SqliteRow>,
    postgres: Vec<PgRow>,
    pub changed: u64,
}

impl Answer {
    pub fn records<T: Record>(&self) -> sqlx::Result<Vec<T>> {
        self.sqlite
            .iter()
            .map(|row| T::from_row(row))
            .chain(self.postgres.iter().map(|row| T::from_row(row)))
            .collect()
    }
}

pub(super) fn execute(
    conn: Conn<'_>,
    text: String,
    bound: Result<Bound, BoxDynError>,
) -> BoxFuture<'_, sqlx::Result<Answer>> {
    async move {
        tracing::trace!(statement = %text);
        let text = AssertSqlSafe(text);
        let mut answer = Answer::default();
        answer.changed = match bound.map_err(sqlx::Error::Encode)? {
            Bound::Sqlite(arguments) => {
                let query = sqlx::query_with(text, arguments);
                let results = match conn {
                    Conn::SqlitePool(pool) => pool.fetch_many(query),
                    Conn::Sqlite(connection) => connection.fetch_many(query),
                    _ => unreachable!("values are bound for the connection they run on"),
                };
                drain(results, &mut answer.sqlite, |done| done.rows_affected()).await?
            }
            Bound::Postgres(arguments) => {
                let query = sqlx::query_with(text, arguments);
                let rows = &mut answer.postgres;
                match conn {
                    Conn::PostgresPool(pool) => {
                        fetch(&mut *pool.acquire().await?, query, rows).await?
                    }
                    Conn::Postgres(session) => fetch(session, query, rows).await?,
                    _ => unreachable!("values are bound for the connection they run on"),
                }
            }
        };
        Ok(answer)
    }
    .boxed()
}

async fn drain<Done, Row>(
    mut results: BoxStream<'_, sqlx::Result<Either<Done, Row>>>,
    rows: &mut Vec<Row>,
    changed_by: fn(Done) -> u64,
) -> sqlx::Result<u64> {
    let mut changed = 0;
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Left(done) => changed += changed_by(done),
            Either::Right(row) => rows.push(row),
        }
    }
    Ok(changed)
}

async fn fetch(
    session: &mut Session,
    query: sqlx::query::Query<'_, sqlx::Postgres, PgArguments>,
    rows: &mut Vec<PgRow>,
) -> sqlx::Result<u64> {
    let changed_by = |done: sqlx::postgres::PgQueryResult| done.rows_affected();
    session
        .call(|connection| drain(connection.fetch_many(query), rows, changed_by))
        .await
}
