//! A round's statements on SQLite. They run on the dispatcher's own thread, through a connection of
//! its own: sqlx would cross to another thread for each, and copy every value on the way.

use std::{io, path::Path};

use rusqlite::{Connection, OpenFlags, config::DbConfig, params_from_iter};

use crate::db::{Fetch, Row, Write};

/// Enough for every size of every batch.
const CACHED_STATEMENTS: usize = 128;

pub(super) fn connect(path: &Path, pragmas: &[(&str, String)]) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    // Otherwise a statement is prepared again for each value of its `LIMIT`.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    for (name, value) in pragmas {
        connection.pragma_update(None, name, value)?;
    }
    connection.pragma_update(None, "cache_size", "-6000")?;
    Ok(connection)
}

pub(super) fn run(connection: &Connection, statement: &str) -> rusqlite::Result<()> {
    connection.prepare_cached(statement)?.execute([]).map(drop)
}

pub(super) fn fetch<R: Row>(connection: &Connection, fetch: &Fetch) -> rusqlite::Result<Vec<R>> {
    if fetch.values.is_empty() {
        return Ok(Vec::new());
    }
    tracing::trace!(statement = %fetch.select);
    let mut select = connection.prepare_cached(fetch.select)?;
    let mut found = Vec::with_capacity(fetch.values.len());
    for values in fetch.values.chunks(fetch.columns.len()) {
        for row in select.query_map(params_from_iter(values), R::from_cells)? {
            found.push(row?);
        }
    }
    Ok(found)
}

pub(super) fn write(connection: &Connection, write: &Write) -> rusqlite::Result<()> {
    for (text, runs) in write.for_sqlite() {
        tracing::trace!(statement = %text);
        let mut statement = connection.prepare_cached(&text)?;
        for values in runs {
            for (place, value) in values.iter().enumerate() {
                statement.raw_bind_parameter(place + 1, value)?;
            }
            statement.raw_execute()?;
        }
    }
    Ok(())
}

/// `trouble_of` looks inside.
pub(super) fn as_sqlx(error: rusqlite::Error) -> sqlx::Error {
    io::Error::other(error).into()
}
