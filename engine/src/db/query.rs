use std::borrow::Cow;

use futures_util::{FutureExt, TryStreamExt, future::BoxFuture, stream::BoxStream};
use sqlx::{
    Arguments, AssertSqlSafe, Either, Executor, FromRow,
    error::BoxDynError,
    postgres::{PgArguments, PgQueryResult, PgRow},
    sqlite::{SqliteArguments, SqliteQueryResult, SqliteRow},
};

use super::{Conn, Dialect, Value, session::PgSession};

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
        self.execute(conn).await?.records.decode()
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
        Ok(match self.then("LIMIT 1").execute(conn).await?.records {
            Records::Sqlite(rows) => !rows.is_empty(),
            Records::Postgres(rows) => !rows.is_empty(),
        })
    }

    fn execute(self, conn: Conn<'_>) -> BoxFuture<'_, sqlx::Result<Executed>> {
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
pub(crate) enum Records {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

impl Records {
    pub fn decode<T: Record>(&self) -> sqlx::Result<Vec<T>> {
        match self {
            Self::Sqlite(rows) => rows.iter().map(|row| T::from_row(row)).collect(),
            Self::Postgres(rows) => rows.iter().map(|row| T::from_row(row)).collect(),
        }
    }
}

pub(super) struct Executed {
    pub records: Records,
    pub changed: u64,
}

pub(super) fn execute(
    conn: Conn<'_>,
    text: String,
    bound: Result<Bound, BoxDynError>,
) -> BoxFuture<'_, sqlx::Result<Executed>> {
    async move {
        tracing::trace!(statement = %text);
        let text = AssertSqlSafe(text);
        match (conn, bound.map_err(sqlx::Error::Encode)?) {
            (Conn::SqlitePool(pool), Bound::Sqlite(arguments)) => {
                on_sqlite(pool.fetch_many(sqlx::query_with(text, arguments))).await
            }
            (Conn::Sqlite(connection), Bound::Sqlite(arguments)) => {
                on_sqlite(connection.fetch_many(sqlx::query_with(text, arguments))).await
            }
            (Conn::PostgresPool(pool), Bound::Postgres(arguments)) => {
                on_postgres(&mut *pool.acquire().await?, text, arguments).await
            }
            (Conn::Postgres(session), Bound::Postgres(arguments)) => {
                on_postgres(session, text, arguments).await
            }
            _ => unreachable!("values are bound for the connection they run on"),
        }
    }
    .boxed()
}

async fn on_sqlite(results: Results<'_, SqliteQueryResult, SqliteRow>) -> sqlx::Result<Executed> {
    drain(results, SqliteQueryResult::rows_affected, Records::Sqlite).await
}

async fn on_postgres(
    session: &mut PgSession,
    text: AssertSqlSafe<String>,
    arguments: PgArguments,
) -> sqlx::Result<Executed> {
    let query = sqlx::query_with(text, arguments).persistent(session.keeps_statements);
    session
        .call(|connection| {
            drain(
                connection.fetch_many(query),
                PgQueryResult::rows_affected,
                Records::Postgres,
            )
        })
        .await
}

/// Rows, and after each statement's a note that it is done.
pub(super) type Results<'a, Done, Row> = BoxStream<'a, sqlx::Result<Either<Done, Row>>>;

async fn drain<Done, Row>(
    mut results: Results<'_, Done, Row>,
    changed_by: fn(&Done) -> u64,
    records_of: fn(Vec<Row>) -> Records,
) -> sqlx::Result<Executed> {
    let mut rows = Vec::new();
    let mut changed = 0;
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Left(done) => changed += changed_by(&done),
            Either::Right(row) => rows.push(row),
        }
    }
    Ok(Executed {
        records: records_of(rows),
        changed,
    })
}

/// Ids, for the parentheses of an `IN`. The null matches nothing, and stands where there are none.
pub(crate) fn listed(ids: impl IntoIterator<Item = i64>) -> String {
    let ids = Vec::from_iter(ids.into_iter().map(|id| id.to_string()));
    if ids.is_empty() {
        "NULL".into()
    } else {
        ids.join(", ")
    }
}
