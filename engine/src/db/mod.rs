//! The two databases behind one interface. The differences between their dialects live here.

/// A [`Query`] and the values of its `$1`, `$2`, ….
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::db::Query::new($text, vec![$($crate::db::Value::from($value)),*])
    };
}

/// A row of a [`Batch`] of a few columns. Wider ones are a [`Row`].
macro_rules! row {
    ($($value:expr),+ $(,)?) => {
        [$($crate::db::Value::from($value)),+]
    };
}

/// Declares a [`Row`]: a struct whose fields are a table's columns.
macro_rules! table_row {
    (
        $(#[$attribute:meta])*
        struct $name:ident in $table:literal {
            $($(#[$field_attribute:meta])* $visibility:vis $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$attribute])*
        pub(crate) struct $name {
            $($(#[$field_attribute])* $visibility $field: $type,)+
        }

        impl $crate::db::Row for $name {
            const TABLE: &str = $table;
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn into_values(self) -> impl IntoIterator<Item = $crate::db::Value> {
                row![$(self.$field),+]
            }

            fn from_cells(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
                let mut cells = (0..).map(|place| row.get_ref(place));
                Ok(Self { $($field: $crate::db::Cell::read(cells.next().expect("the range has no end")?)?,)+ })
            }
        }
    };
}

mod backup;
mod batch;
mod compact;
mod database;
mod dialect;
mod error;
mod fetch;
mod files;
mod locks;
mod notify;
mod open;
mod pool;
mod postgres_url;
mod query;
mod reserve;
mod round;
mod session;
mod sqlite_store;
mod transaction;
mod transfer;
mod upgrade;
mod value;

pub(crate) use batch::{Batch, Row, Write};
pub use database::Database;
pub(crate) use dialect::Dialect;
pub use error::StoreError;
pub(crate) use error::{Trouble, trouble_of};
pub(crate) use fetch::Fetch;
pub(crate) use files::create_private_file;
pub(crate) use locks::{Contention, Lock};
pub(crate) use open::ROUNDS_AT_ONCE;
pub(crate) use query::{Query, Record, listed};
pub(crate) use reserve::Room;
pub(crate) use round::RoundTx;
use sqlx::{SqliteConnection, SqlitePool};
pub(crate) use transaction::Tx;
pub use upgrade::Upgrade;
pub(crate) use value::{Cell, Value, json};

pub(crate) struct Db {
    pools: Pools,
    turnstiles: locks::Turnstiles,
}

enum Pools {
    Sqlite(Box<sqlite_store::SqliteStore>),
    /// The dispatcher has connections of its own, so that no crowd of requests can starve it.
    Postgres {
        general: pool::Pool,
        dispatcher: pool::Pool,
    },
}

/// Where a query runs: on any free connection, or in a transaction.
pub(crate) enum Conn<'a> {
    SqlitePool(&'a SqlitePool),
    PostgresPool(&'a pool::Pool),
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut session::PgSession),
}

impl Db {
    pub fn read(&self) -> Conn<'_> {
        match &self.pools {
            Pools::Sqlite(store) => Conn::SqlitePool(&store.readers),
            Pools::Postgres { general, .. } => Conn::PostgresPool(general),
        }
    }

    /// A connection dies with the runtime that opened it, so the dispatcher never opens a shared one.
    pub fn read_as_dispatcher(&self) -> Conn<'_> {
        match &self.pools {
            Pools::Sqlite(store) => Conn::SqlitePool(&store.readers),
            Pools::Postgres { dispatcher, .. } => Conn::PostgresPool(dispatcher),
        }
    }

    /// After an outage. Those that only read meanwhile may still lead to a read-only server.
    pub fn forget_connections(&self) {
        if let Pools::Postgres { general, .. } = &self.pools {
            general.forget_idle();
        }
    }

    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite(store) => store.close().await,
            Pools::Postgres {
                general,
                dispatcher,
            } => {
                general.close().await;
                dispatcher.close().await;
            }
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.read().dialect()
    }
}

impl Conn<'_> {
    /// The same place, for one more query.
    pub fn again(&mut self) -> Conn<'_> {
        match self {
            Self::SqlitePool(pool) => Conn::SqlitePool(pool),
            Self::PostgresPool(pool) => Conn::PostgresPool(pool),
            Self::Sqlite(connection) => Conn::Sqlite(connection),
            Self::Postgres(session) => Conn::Postgres(session),
        }
    }

    pub fn dialect(&self) -> Dialect {
        match self {
            Self::SqlitePool(_) | Self::Sqlite(_) => Dialect::Sqlite,
            Self::PostgresPool(_) | Self::Postgres(_) => Dialect::Postgres,
        }
    }
}
