use super::Upgrade;
use std::{
    io,
    path::{Path, PathBuf},
};

use sqlx::{error::ErrorKind, migrate::MigrateError};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {path}: {error}")]
    File { path: PathBuf, error: io::Error },
    #[error("cannot use the database: {}", .0.as_database_error().map_or(.0.to_string(), |said| said.message().into()))]
    Database(sqlx::Error),
    #[error("cannot migrate the store: {0}")]
    Migration(MigrateError),
    #[error(
        "this store was migrated by a newer Hookpost (to schema {0}). Run that version, or restore a backup"
    )]
    TooNew(i64),
    #[error(
        "this store is from an earlier Hookpost (schema {}, and this one needs {}). Use that version, or take a backup and upgrade the store with `hookpost migrate` or `hookpost serve`", .0.from, .0.to
    )]
    TooOld(Upgrade),
    #[error(
        "`hookpost serve` is already running on {0}. Stop it first; several servers need PostgreSQL"
    )]
    AlreadyServed(PathBuf),
    #[error("cannot set up HTTP. Are the system's CA certificates installed? {0}")]
    HttpClient(rustls::Error),
    #[error("{0}")]
    Refused(String),
}

impl StoreError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.to_owned();
        |error| Self::File { path, error }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::TooNew(version),
            error => Self::Migration(error),
        }
    }
}

/// Why a transaction failed, as far as that says what to do next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Trouble {
    /// It waited too long for another transaction. Running it again may succeed.
    Contention,
    /// Another process made the same id. Running it again makes others.
    Collision,
    /// The database will not take one of its values, or one of its rows cannot be read.
    Data,
    /// The database is out of reach, full or read-only.
    Outage,
}

pub(crate) fn trouble_of(error: &sqlx::Error) -> Trouble {
    use sqlx::Error::{ColumnDecode, Database, Decode, Encode};
    const DEADLOCK: &str = "40P01";
    const LOCK_TIMEOUT: &str = "55P03";
    const DATA_EXCEPTION: &str = "22";
    let error = match error {
        Database(error) => error,
        sqlx::Error::Io(error) => {
            return error
                .get_ref()
                .and_then(|cause| cause.downcast_ref())
                .map_or(Trouble::Outage, trouble_on_sqlite);
        }
        ColumnDecode { .. } | Decode(_) | Encode(_) => return Trouble::Data,
        _ => return Trouble::Outage,
    };
    let postgres = error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>();
    match (error.kind(), postgres.map(|error| error.code())) {
        (_, Some(DEADLOCK | LOCK_TIMEOUT)) => Trouble::Contention,
        (_, Some(code)) if code.starts_with(DATA_EXCEPTION) => Trouble::Data,
        (ErrorKind::UniqueViolation, _) => Trouble::Collision,
        (ErrorKind::Other, _) => Trouble::Outage,
        _ => Trouble::Data,
    }
}

fn trouble_on_sqlite(error: &rusqlite::Error) -> Trouble {
    use rusqlite::{
        Error::{FromSqlConversionFailure, InvalidColumnType, SqliteFailure},
        ErrorCode, ffi,
    };
    match error {
        SqliteFailure(failure, _) => match (failure.code, failure.extended_code) {
            (_, ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE) => {
                Trouble::Collision
            }
            (ErrorCode::ConstraintViolation | ErrorCode::TooBig, _) => Trouble::Data,
            _ => Trouble::Outage,
        },
        FromSqlConversionFailure(..) | InvalidColumnType(..) => Trouble::Data,
        _ => Trouble::Outage,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sqlites_errors_say_what_to_do_next() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        connection
            .execute_batch(
                "CREATE TABLE t (id INTEGER PRIMARY KEY, n NOT NULL); INSERT INTO t VALUES (1, 1)",
            )
            .unwrap();
        for (statement, trouble) in [
            ("INSERT INTO t VALUES (1, 1)", Trouble::Collision),
            ("INSERT INTO t VALUES (2, NULL)", Trouble::Data),
            ("SELECT missing FROM t", Trouble::Outage),
        ] {
            let error = io::Error::other(connection.execute_batch(statement).unwrap_err());
            assert_eq!(trouble_of(&error.into()), trouble, "{statement}");
        }
    }
}
