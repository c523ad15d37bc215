use std::{
    fmt,
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use sqlx::{
    ConnectOptions, Connection, PgConnection,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::{Conn, Db, backup::refuse_foreign_log, query::patiently};

static SQLITE_MIGRATIONS: Migrator = sqlx::migrate!("../migrations/sqlite");
static POSTGRES_MIGRATIONS: Migrator = sqlx::migrate!("../migrations/postgres");

/// A paused process loses its locks before the others give up waiting for them. Every query is written for an
/// index, and the planner is held to that: statistics of a queue are always out of date.
const POSTGRES_SESSION: &str = "
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '10s';
    SET plan_cache_mode = force_custom_plan; SET jit = off;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off";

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

/// Where the store is. It has no `Debug`, since a URL may hold a password.
#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

impl FromStr for Database {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let url = url.trim();
        match url
            .split_once(':')
            .map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest))
        {
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => {
                let options = PgConnectOptions::from_str(url).map_err(|error| {
                    format!("{error}. Percent-encode any / # ? or @ in the password")
                })?;
                Ok(Self::Postgres(Box::new(
                    options
                        .application_name("hookpost")
                        .disable_statement_logging(),
                )))
            }
            Some((scheme, path)) if scheme == "sqlite" => {
                Ok(Self::Sqlite(path.trim_start_matches("//").into()))
            }
            _ => Err("use postgres://user:password@host/database, or sqlite:path/to/file".into()),
        }
    }
}

/// Names the store, without the user or password.
impl fmt::Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(formatter),
            Self::Postgres(options) => {
                let (host, port) = (options.get_host(), options.get_port());
                write!(
                    formatter,
                    "postgres://{host}:{port}/{}",
                    options.get_database().unwrap_or_default()
                )
            }
        }
    }
}

impl Database {
    pub fn is_sqlite(&self) -> bool {
        matches!(self, Self::Sqlite(_))
    }

    /// Whether there is a store to open. Opening makes one otherwise.
    pub async fn holds_a_store(&self) -> Result<bool, StoreError> {
        match self {
            Self::Sqlite(path) => is_filled(path),
            Self::Postgres(options) => {
                let mut connection = patiently(PgConnection::connect_with(options)).await?;
                let found = sql!("SELECT to_regclass('lanes') IS NOT NULL")
                    .value(Conn::Postgres(&mut connection))
                    .await?;
                connection.close().await?;
                Ok(found)
            }
        }
    }

    /// Makes processes that start together on one SQLite file migrate it in turn. PostgreSQL has a lock for that.
    pub(crate) async fn lock_for_opening(&self) -> Result<Option<File>, StoreError> {
        let Self::Sqlite(path) = self else {
            return Ok(None);
        };
        let folder = make_folder_of(path)?;
        let lock = File::open(folder).map_err(StoreError::at(folder))?;
        let locked = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock))
            .await
            .map_err(io::Error::from);
        locked.flatten().map(Some).map_err(StoreError::at(folder))
    }

    /// Marks a SQLite store as served for as long as the returned file is open.
    pub fn lock_for_serving(&self) -> Result<Option<File>, StoreError> {
        let Self::Sqlite(path) = self else {
            return Ok(None);
        };
        make_folder_of(path)?;
        let lock_path = path.with_added_extension("lock");
        let lock = private_file()
            .create(true)
            .open(&lock_path)
            .map_err(StoreError::at(&lock_path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Err(StoreError::AlreadyServed(path.clone())),
            Err(TryLockError::Error(error)) => Err(StoreError::File {
                path: lock_path,
                error,
            }),
        }
    }
}

pub(super) fn is_filled(path: &Path) -> Result<bool, StoreError> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found
            .map(|file| file.len() > 0)
            .map_err(StoreError::at(path)),
    }
}

pub(super) fn make_folder_of(path: &Path) -> Result<&Path, StoreError> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .map_err(StoreError::at(folder))?;
    Ok(folder)
}

fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600);
    options
}

impl Db {
    /// Makes a file that only its owner can read. It fails if there is one.
    pub fn create_private_file(path: &Path) -> Result<File, StoreError> {
        make_folder_of(path)?;
        private_file()
            .create_new(true)
            .open(path)
            .map_err(StoreError::at(path))
    }

    pub async fn open(database: &Database) -> Result<Self, StoreError> {
        match database {
            Database::Sqlite(path) => Self::open_sqlite(path).await,
            Database::Postgres(options) => Self::open_postgres(options).await,
        }
    }

    async fn open_sqlite(path: &Path) -> Result<Self, StoreError> {
        if !path.exists() {
            Self::create_private_file(path)?;
        }
        refuse_foreign_log(path)?;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .busy_timeout(Duration::from_secs(10))
            .statement_cache_capacity(256)
            .row_buffer_size(1024)
            .pragma("automatic_index", "off")
            .pragma("temp_store", "memory")
            .disable_statement_logging();
        let writing = options
            .clone()
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // Deleted payloads are overwritten, since they name people.
            .pragma("secure_delete", "on")
            .pragma("cache_size", "-8000")
            // Rarer checkpoints copy each busy page into the file fewer times.
            .pragma("wal_autocheckpoint", "8000")
            .pragma("journal_size_limit", "67108864");
        let pool = |size| {
            let pool = SqlitePoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(15));
            pool.test_before_acquire(false)
                .idle_timeout(None)
                .max_lifetime(None)
        };
        let writer = pool(1).connect_with(writing).await?;
        SQLITE_MIGRATIONS.run(&writer).await?;
        Ok(Self::Sqlite {
            readers: pool(4).connect_lazy_with(options.pragma("query_only", "on")),
            writer,
        })
    }

    async fn open_postgres(options: &PgConnectOptions) -> Result<Self, StoreError> {
        // On a connection of its own, which has none of the time limits below and reports why it cannot connect.
        let mut migrating = patiently(PgConnection::connect_with(options)).await?;
        POSTGRES_MIGRATIONS
            .run_direct(None, &mut migrating, false)
            .await?;
        migrating.close().await?;

        let pool = |size| {
            PgPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(3))
                .test_before_acquire(false)
                .before_acquire(|connection, pooled| {
                    Box::pin(async move {
                        if pooled.idle_for > Duration::from_millis(500) {
                            connection.ping().await?;
                        }
                        Ok(true)
                    })
                })
                .after_connect(|connection, _| {
                    Box::pin(async move {
                        sqlx::Executor::execute(connection, POSTGRES_SESSION)
                            .await
                            .map(drop)
                    })
                })
                .connect_lazy_with(options.clone())
        };
        Ok(Self::Postgres {
            general: pool(8),
            rounds: pool(1),
        })
    }
}
