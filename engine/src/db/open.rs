//! Connecting to a store, and making or migrating it.

use std::{path::Path, time::Duration};

use sqlx::{
    ConnectOptions, Row,
    migrate::{Migrate, MigrateError, Migrator},
    postgres::PgConnectOptions,
    sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions},
};

use super::{
    Conn, Database, Db, Pools, StoreError, Trouble, Upgrade,
    database::has_tables,
    files::{create_private_file, is_filled, make_folder_of, refuse_foreign_log},
    pool::{Pool, Settings},
    reserve::Reserve,
    session::PgSession,
    sqlite_store::{SqliteStore, WRITE_PATIENCE},
    trouble_of,
};

static SQLITE_MIGRATIONS: Migrator = sqlx_macros::migrate!("../migrations/sqlite");
static POSTGRES_MIGRATIONS: Migrator = sqlx_macros::migrate!("../migrations/postgres");

/// A paused process loses its locks before the others give up waiting for them. Every query is
/// written for an index and an order of joins, and the planner is held to that: statistics of a
/// queue are always out of date.
const EVERY_SESSION: &str = "
    SET idle_in_transaction_session_timeout = '5s'; SET statement_timeout = '15s';
    SET jit = off; SET join_collapse_limit = 1; SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET max_parallel_workers_per_gather = 0";
const GENERAL_SESSION: &str = "SET lock_timeout = '8s'; SET plan_cache_mode = force_custom_plan";
/// The dispatcher would rather go on with other applications than wait. Its statements have only
/// one possible plan, so they are planned once.
const DISPATCHER_SESSION: &str =
    "SET lock_timeout = '500ms'; SET plan_cache_mode = force_generic_plan";

/// A transaction there stays open while its rows are published here. Without `row_security`, rows
/// that would be hidden are an error.
const FOREIGN_TRANSACTION: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '2s';
    SET LOCAL statement_timeout = '8s'; SET LOCAL row_security = off;
    SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;";
const GENERAL_CONNECTIONS: usize = 8;
/// On PostgreSQL. The dispatcher has a connection for each, and one for its other questions.
pub(crate) const ROUNDS_AT_ONCE: usize = 4;
const SQLITE_READERS: u32 = 4;
/// Of a new store. Rows of a kilobyte or two leave up to a third of a page of 4 KiB empty.
const SQLITE_PAGE_BYTES: u32 = 8192;

/// How long SQLite waits for another process's transaction.
const BUSY_PATIENCE: Duration = Duration::from_secs(10);
/// While a migration waits for a table, everything else that wants the table waits behind it.
const MIGRATION_SESSION: &str = "SET lock_timeout = '5s'";
const PAUSE_BETWEEN_MIGRATION_TRIES: Duration = Duration::from_secs(2);

impl Db {
    pub async fn open(
        database: &Database,
        may_upgrade: bool,
    ) -> Result<(Self, Upgrade), StoreError> {
        let (pools, upgrade) = match database {
            Database::Sqlite(path) => open_sqlite(path, may_upgrade).await?,
            Database::Postgres(options) => open_postgres(options, may_upgrade).await?,
        };
        let turnstiles = Default::default();
        Ok((Self { pools, turnstiles }, upgrade))
    }

    /// Somebody else's database. Nothing is made in it, and it is dialled only when it is used.
    pub fn foreign(options: &PgConnectOptions) -> Self {
        let pool = Pool::new(
            options.clone(),
            Settings::OfTransaction(FOREIGN_TRANSACTION),
            1,
        );
        Self {
            pools: Pools::Postgres {
                general: pool.clone(),
                dispatcher: pool,
            },
            turnstiles: Default::default(),
        }
    }
}

async fn open_sqlite(path: &Path, may_upgrade: bool) -> Result<(Pools, Upgrade), StoreError> {
    let reserve = Reserve::beside(path, make_folder_of(path)?)?;
    reserve.release_if_needed();
    if !path.exists() {
        create_private_file(path)?;
    }
    refuse_foreign_log(path)?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(BUSY_PATIENCE)
        .statement_cache_capacity(256)
        .row_buffer_size(1024)
        .pragma("automatic_index", "off")
        .pragma("temp_store", "memory")
        .disable_statement_logging();
    let mut writing = options.clone().journal_mode(SqliteJournalMode::Wal);
    let page_bytes = match is_filled(path)? {
        true => page_bytes_of(&options).await?,
        false => {
            writing = writing
                .page_size(SQLITE_PAGE_BYTES)
                .auto_vacuum(SqliteAutoVacuum::Incremental);
            SQLITE_PAGE_BYTES
        }
    };
    let writers_pragmas = writers_pragmas(reserve.log_pages(page_bytes.into()));
    for (name, value) in writers_pragmas.clone() {
        writing = writing.pragma(name, value);
    }
    let pool = |size| {
        SqlitePoolOptions::new()
            .max_connections(size)
            .acquire_timeout(WRITE_PATIENCE)
            .test_before_acquire(false)
            .idle_timeout(None)
            .max_lifetime(None)
    };
    let writer = pool(1).connect_with(writing).await?;
    let upgrade = Upgrade::of(Conn::SqlitePool(&writer), &SQLITE_MIGRATIONS, may_upgrade).await?;
    if (1..upgrade.to).contains(&upgrade.from) {
        // A migration's sorts may not fit in memory.
        super::files::spill_beside(path, Conn::SqlitePool(&writer)).await?;
    }
    SQLITE_MIGRATIONS.run(&writer).await?;
    sql!("PRAGMA temp_store = memory")
        .run(Conn::SqlitePool(&writer))
        .await?;
    let readers = pool(SQLITE_READERS).connect_lazy_with(options.pragma("query_only", "on"));
    let store = SqliteStore {
        path: path.into(),
        readers,
        writer,
        direct: None.into(),
        writers_pragmas,
        turn: Default::default(),
        reserve,
    };
    Ok((Pools::Sqlite(store.into()), upgrade))
}

async fn page_bytes_of(options: &SqliteConnectOptions) -> sqlx::Result<u32> {
    let mut connection = options.connect().await?;
    let bytes: i64 = sql!("PRAGMA page_size")
        .value(Conn::Sqlite(&mut connection))
        .await?;
    sqlx::Connection::close(connection).await?;
    Ok(bytes as u32)
}

fn writers_pragmas(log_pages: u64) -> Vec<(&'static str, String)> {
    vec![
        ("busy_timeout", BUSY_PATIENCE.as_millis().to_string()),
        ("foreign_keys", "on".into()),
        ("automatic_index", "off".into()),
        ("temp_store", "memory".into()),
        ("synchronous", "full".into()),
        // Deleted payloads are overwritten, since they name people.
        ("secure_delete", "on".into()),
        // Rarer checkpoints copy each busy page into the file fewer times.
        ("wal_autocheckpoint", log_pages.to_string()),
        ("journal_size_limit", (64 << 20).to_string()),
    ]
}

async fn open_postgres(
    options: &PgConnectOptions,
    may_upgrade: bool,
) -> Result<(Pools, Upgrade), StoreError> {
    refuse_transaction_pooler(options).await?;
    let upgrade = loop {
        let error = match migrate_postgres(options, may_upgrade).await {
            Ok(upgrade) => break upgrade,
            Err(error) => error,
        };
        let StoreError::Migration(
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _),
        ) = &error
        else {
            return Err(error);
        };
        if trouble_of(cause) != Trouble::Contention {
            return Err(error);
        }
        tracing::warn!("the migration is waiting for another session's locks, and tries again");
        tokio::time::sleep(PAUSE_BETWEEN_MIGRATION_TRIES).await;
    };
    let pool = |own: &str, size| {
        Pool::new(
            options.clone(),
            Settings::OfSession(format!("{EVERY_SESSION}; {own}")),
            size,
        )
    };
    let pools = Pools::Postgres {
        general: pool(GENERAL_SESSION, GENERAL_CONNECTIONS),
        dispatcher: pool(DISPATCHER_SESSION, ROUNDS_AT_ONCE + 1),
    };
    Ok((pools, upgrade))
}

async fn migrate_postgres(
    options: &PgConnectOptions,
    may_upgrade: bool,
) -> Result<Upgrade, StoreError> {
    let mut session = PgSession::connect(options).await?;
    check_encoding(&mut session).await?;
    session.script(MIGRATION_SESSION).await?;
    // Another process may be making the store, and be between two of its migrations.
    session.connection.lock().await?;
    let upgrade = Upgrade::of(
        Conn::Postgres(&mut session),
        &POSTGRES_MIGRATIONS,
        may_upgrade,
    )
    .await?;
    POSTGRES_MIGRATIONS
        .run_direct(None, &mut session.connection, false)
        .await?;
    session.close().await;
    Ok(upgrade)
}

/// Such a pooler gives two clients the same session in turn, or one client another session while a
/// second client holds the first.
async fn refuse_transaction_pooler(options: &PgConnectOptions) -> Result<(), StoreError> {
    async fn server_process(session: &mut PgSession, before: &str) -> sqlx::Result<i32> {
        let rows = session
            .script(&format!("{before} SELECT pg_backend_pid()"))
            .await?;
        rows.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)
    }
    let mut one = PgSession::connect(options).await?;
    let mut other = PgSession::connect(options).await?;
    let first = server_process(&mut one, "").await?;
    let is_pooled = server_process(&mut other, "BEGIN;").await? == first
        || server_process(&mut one, "").await? != first;
    other.script("ROLLBACK").await?;
    one.close().await;
    other.close().await;
    if is_pooled {
        let advice = "this URL leads through a pooler in transaction mode, which would pass Hookpost's session settings \
            and locks on to other clients. Connect directly, or through a pooler in session mode";
        return Err(StoreError::Refused(advice.into()));
    }
    Ok(())
}

async fn check_encoding(session: &mut PgSession) -> Result<(), StoreError> {
    let select = sql!("SELECT current_setting('server_encoding')");
    let encoding: String = select.value(Conn::Postgres(session)).await?;
    if encoding == "UTF8" {
        return Ok(());
    }
    if !has_tables(session).await? {
        return Err(StoreError::Refused(format!(
            "the database's encoding is {encoding}, and Hookpost needs UTF-8. Make one with \
            CREATE DATABASE hookpost ENCODING 'UTF8' TEMPLATE template0"
        )));
    }
    tracing::warn!(
        encoding,
        "the database is not UTF-8, so a publish with text that it cannot hold is refused"
    );
    Ok(())
}
