//! A consistent copy of a SQLite store that may be in use.

use std::{fs::File, path::Path};

use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use super::{
    Conn, Database, StoreError,
    files::{make_folder_of, refuse_foreign_log},
};

impl Database {
    /// Writes to a new file. It needs no master key and migrates nothing, so a newer binary's backup still opens in
    /// the release that made the store.
    pub async fn back_up(&self, destination: &Path) -> Result<(), StoreError> {
        let Self::Sqlite(source) = self else {
            return Err(StoreError::Refused(
                "backup is for SQLite. Back up PostgreSQL with pg_dump".into(),
            ));
        };
        if destination.exists() {
            return Err(StoreError::Refused(format!(
                "{} exists, and is never overwritten",
                destination.display()
            )));
        }
        refuse_foreign_log(source)?;
        // Half a backup must not pass for a whole one, even if this process is killed.
        let folder = make_folder_of(destination)?;
        let partial = tempfile::Builder::new()
            .prefix("hookpost-")
            .suffix(".partial")
            .tempfile_in(folder);
        let partial = partial.map_err(StoreError::at(folder))?;
        let name = partial
            .path()
            .to_str()
            .ok_or_else(|| StoreError::Refused("the folder's name must be UTF-8".into()))?;

        let mut connection = SqliteConnectOptions::new()
            .filename(source)
            .pragma("temp_store", "memory")
            .connect()
            .await?;
        sql!("VACUUM INTO $1", name)
            .run(Conn::Sqlite(&mut connection))
            .await?;
        connection.close().await?;
        let keep = || {
            partial.as_file().sync_all()?;
            partial.persist_noclobber(destination)?;
            File::open(folder)?.sync_all()
        };
        keep().map_err(StoreError::at(destination))
    }
}
