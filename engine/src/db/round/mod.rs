//! The dispatcher's transaction: it reads, then writes, then commits, each in as few steps as its
//! database allows.

mod postgres;
mod sqlite;

use std::vec;

use hookpost_model::AppId;
use sqlx::{SqlitePool, postgres::PgRow};
use tokio::sync::{MappedMutexGuard, MutexGuard, OwnedMutexGuard};

use super::{
    Conn, Db, Fetch, Lock, Pools, Record, Row, Write, locks, pool::Pooled, query::Records,
    transaction::BEGIN,
};

/// Dropping it rolls it back.
pub(crate) enum RoundTx<'a> {
    Sqlite(Direct<'a>),
    Postgres(Box<Pooled>),
}

pub(crate) struct Direct<'a> {
    connection: MappedMutexGuard<'a, rusqlite::Connection>,
    idle_writer: &'a SqlitePool,
    _turn: OwnedMutexGuard<()>,
}

impl Drop for Direct<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            sqlite::run(&self.connection, "ROLLBACK").ok();
        }
    }
}

/// What some fetches give, to be taken in their order.
pub(crate) enum Answers<'a> {
    Unasked(&'a mut rusqlite::Connection, vec::IntoIter<Fetch>),
    Given(vec::IntoIter<Vec<PgRow>>),
}

impl Answers<'_> {
    pub fn take<R: Row + Record>(&mut self) -> sqlx::Result<Vec<R>> {
        let rows = match self {
            Self::Unasked(connection, fetches) => fetches
                .next()
                .map(|fetch| sqlite::fetch(connection, &fetch).map_err(sqlite::as_sqlx)),
            Self::Given(answers) => answers.next().map(|rows| Records::Postgres(rows).decode()),
        };
        rows.expect("no more answers are taken than were asked for")
    }
}

impl Db {
    pub async fn begin_round(&self) -> sqlx::Result<RoundTx<'_>> {
        let store = match &self.pools {
            Pools::Postgres { dispatcher, .. } => {
                return Ok(RoundTx::Postgres(dispatcher.acquire().await?.into()));
            }
            Pools::Sqlite(store) => store,
        };
        let turn = store.turn_to_write().await?;
        let mut kept = store.direct.lock().await;
        let connection = match kept.take() {
            Some(connection) => connection,
            None => {
                sqlite::connect(&store.path, &store.writers_pragmas).map_err(sqlite::as_sqlx)?
            }
        };
        let connection = MutexGuard::map(kept, |kept| kept.insert(connection));
        let direct = Direct {
            connection,
            idle_writer: &store.writer,
            _turn: turn,
        };
        sqlite::run(&direct.connection, "BEGIN IMMEDIATE").map_err(sqlite::as_sqlx)?;
        Ok(RoundTx::Sqlite(direct))
    }
}

impl RoundTx<'_> {
    /// Waits for the applications' locks, and then reads. Nothing else may be called before it.
    pub async fn lock_and_fetch(
        &mut self,
        apps: &[AppId],
        mut fetches: Vec<Fetch>,
    ) -> sqlx::Result<Answers<'_>> {
        let session = match self {
            Self::Sqlite(direct) => {
                return Ok(Answers::Unasked(
                    &mut direct.connection,
                    fetches.into_iter(),
                ));
            }
            Self::Postgres(session) => session,
        };
        fetches.insert(
            0,
            locks::awaiting(apps.iter().copied().map(Lock::Application)),
        );
        let has_begun = std::mem::replace(&mut session.is_in_transaction, true);
        let opening = if has_begun { "" } else { BEGIN };
        let mut answers = postgres::fetch(session, opening.into(), &fetches)
            .await?
            .into_iter();
        answers.next();
        Ok(Answers::Given(answers))
    }

    /// For other reads, before the first write. On SQLite they go through another connection, which
    /// sees the same: nobody else can write meanwhile.
    pub fn reader(&mut self) -> Conn<'_> {
        match self {
            Self::Sqlite(direct) => Conn::SqlitePool(direct.idle_writer),
            Self::Postgres(session) => Conn::Postgres(session),
        }
    }

    /// Neither the writes nor the fetch may touch each other's rows.
    pub async fn write_and_fetch<R: Row + Record>(
        &mut self,
        writes: Vec<Write>,
        fetch: Fetch,
    ) -> sqlx::Result<Vec<R>> {
        match self {
            Self::Sqlite(direct) => {
                let written = writes
                    .iter()
                    .try_for_each(|write| sqlite::write(&direct.connection, write));
                written
                    .and_then(|()| sqlite::fetch(&direct.connection, &fetch))
                    .map_err(sqlite::as_sqlx)
            }
            Self::Postgres(session) => postgres::write(session, writes, fetch).await?.decode(),
        }
    }

    pub async fn write(&mut self, write: Write) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(direct) => {
                sqlite::write(&direct.connection, &write).map_err(sqlite::as_sqlx)
            }
            Self::Postgres(session) => write.run(Conn::Postgres(session)).await.map(drop),
        }
    }

    /// Other processes then get the hint.
    pub async fn commit(self, hint: Option<String>) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(direct) => {
                sqlite::run(&direct.connection, "COMMIT").map_err(sqlite::as_sqlx)
            }
            Self::Postgres(mut session) => {
                postgres::commit(&mut session, hint).await?;
                session.is_in_transaction = false;
                Ok(())
            }
        }
    }
}
