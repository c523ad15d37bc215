use super::postgres_url;
use std::{
    fmt,
    fs::{File, TryLockError},
    io,
    path::PathBuf,
    str::FromStr,
};

use sqlx::{ConnectOptions, postgres::PgConnectOptions};

use super::{
    Conn, StoreError,
    files::{is_filled, make_folder_of, private_file},
    session::PgSession,
};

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
                let options = postgres_url::options(url)?;
                Ok(Self::Postgres(Box::new(
                    options
                        .application_name("hookpost")
                        // PgBouncer refuses this parameter, and numbers travel in binary anyway.
                        .extra_float_digits(None)
                        .statement_cache_capacity(256)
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
                let mut session = PgSession::connect(options).await?;
                // It may be a pooler's, which opening the store will refuse.
                session.keeps_statements = false;
                session.script("BEGIN").await?;
                let found = has_tables(&mut session).await?;
                session.script("ROLLBACK").await?;
                session.close().await;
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

pub(super) async fn has_tables(session: &mut PgSession) -> sqlx::Result<bool> {
    sql!("SELECT to_regclass('lanes') IS NOT NULL")
        .value(Conn::Postgres(session))
        .await
}
