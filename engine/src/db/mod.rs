//! The two databases behind one interface. Every difference between their dialects lives here.

/// A [`Query`] and the values of its `$1`, `$2`, ….
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::db::Query::new($text, vec![$($crate::db::Value::from($value)),*])
    };
}

/// A row of a [`Batch`].
macro_rules! row {
    ($($value:expr),+ $(,)?) => {
        [$($crate::db::Value::from($value)),+]
    };
}

mod backup;
mod batch;
mod notify;
mod open;
mod query;
mod transfer;
mod value;

pub(crate) use batch::Batch;
pub use open::{Database, StoreError};
pub(crate) use query::{Query, Record};
use sqlx::{PgConnection, PgPool, Postgres, Sqlite, SqliteConnection, SqlitePool, Transaction};
pub(crate) use value::{Value, json};

#[derive(Clone)]
pub(crate) enum Db {
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    /// The dispatcher has a connection of its own, so that no crowd of requests can starve it.
    Postgres { general: PgPool, rounds: PgPool },
}

/// Where a query runs: on any free connection, or in a transaction.
pub(crate) enum Conn<'a> {
    SqlitePool(&'a SqlitePool),
    PostgresPool(&'a PgPool),
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

pub(crate) enum Tx {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Transaction<'static, Postgres>),
}

impl Db {
    pub fn read(&self) -> Conn<'_> {
        match self {
            Self::Sqlite { readers, .. } => Conn::SqlitePool(readers),
            Self::Postgres { general, .. } => Conn::PostgresPool(general),
        }
    }

    /// The dispatcher's reads. A connection dies with the runtime that opened it, so it never opens a shared one.
    pub fn read_between_rounds(&self) -> Conn<'_> {
        match self {
            Self::Sqlite { readers, .. } => Conn::SqlitePool(readers),
            Self::Postgres { rounds, .. } => Conn::PostgresPool(rounds),
        }
    }

    /// A transaction that runs alone: beside no other of its kind and no round, in any process.
    ///
    /// So nothing but a round has to think about lock order, on either database. Keep these short.
    pub async fn write(&self) -> sqlx::Result<Tx> {
        self.begin(false, "SELECT pg_advisory_xact_lock(4001)")
            .await
    }

    /// The dispatcher's transaction. Those of several processes run side by side, and lock the lanes they touch.
    pub async fn round(&self) -> sqlx::Result<Tx> {
        self.begin(true, "SELECT pg_advisory_xact_lock_shared(4001)")
            .await
    }

    async fn begin(&self, is_round: bool, on_postgres: &'static str) -> sqlx::Result<Tx> {
        match self {
            Self::Sqlite { writer, .. } => {
                writer.begin_with("BEGIN IMMEDIATE").await.map(Tx::Sqlite)
            }
            Self::Postgres { general, rounds } => {
                // The lock is a second step: a transaction that is dropped while it waits must be rolled back.
                let mut tx =
                    query::patiently(if is_round { rounds } else { general }.begin()).await?;
                query::patiently(sqlx::Executor::execute(&mut *tx, on_postgres)).await?;
                Ok(Tx::Postgres(tx))
            }
        }
    }

    pub async fn close(&self) {
        match self {
            // The writer goes last, since the last connection folds the write-ahead log into the file.
            Self::Sqlite { readers, writer } => (readers.close().await, writer.close().await),
            Self::Postgres { general, rounds } => (general.close().await, rounds.close().await),
        };
    }

    fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        if matches!(self, Self::Sqlite { .. }) {
            sqlite
        } else {
            postgres
        }
    }

    /// A condition: `column` holds the text or bytes bound to `?`.
    pub fn contains(&self, column: &str) -> String {
        self.pick(
            format!("instr({column}, ?) > 0"),
            format!("position(? IN {column}) > 0"),
        )
    }

    /// A condition: `column` is among the results of a subquery, which runs once for each outer row.
    pub fn among(&self, column: &str, subquery: &str) -> String {
        self.pick(
            format!("{column} IN ({subquery})"),
            format!("{column} = ANY(ARRAY({subquery}))"),
        )
    }

    /// What follows a table's name to keep a query to a partial index. Lacking statistics, SQLite would rather
    /// scan a whole one that also fits.
    pub fn through(&self, index: &str) -> String {
        self.pick(format!("INDEXED BY {index}"), String::new())
    }

    /// An id as it stands at the end of the indexes that order events, deliveries and audit entries by their owner.
    pub fn list_key(&self, id: &str) -> String {
        self.pick(id.into(), format!("({id} + 0)"))
    }

    /// What ends a `SELECT` that locks lanes. On SQLite the transaction already holds the only write lock.
    pub fn locking_lanes(&self) -> &'static str {
        self.pick("", "FOR NO KEY UPDATE OF lanes")
    }
}

impl Tx {
    pub fn conn(&mut self) -> Conn<'_> {
        match self {
            Self::Sqlite(tx) => Conn::Sqlite(tx),
            Self::Postgres(tx) => Conn::Postgres(tx),
        }
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(tx) => tx.commit().await,
            Self::Postgres(tx) => query::patiently(tx.commit()).await,
        }
    }
}

impl Conn<'_> {
    /// The same place, for one more query.
    pub fn again(&mut self) -> Conn<'_> {
        match self {
            Self::SqlitePool(pool) => Conn::SqlitePool(pool),
            Self::PostgresPool(pool) => Conn::PostgresPool(pool),
            Self::Sqlite(connection) => Conn::Sqlite(connection),
            Self::Postgres(connection) => Conn::Postgres(connection),
        }
    }

    fn is_sqlite(&self) -> bool {
        matches!(self, Self::SqlitePool(_) | Self::Sqlite(_))
    }
}

/// Whether a transaction only lost a race with another process, so that running it again should succeed.
pub(crate) fn lost_a_race(error: &sqlx::Error) -> bool {
    const DEADLOCK: &str = "40P01";
    error.as_database_error().is_some_and(|error| {
        error.is_unique_violation() || error.code().as_deref() == Some(DEADLOCK)
    })
}
