//! A consistent copy of a SQLite store that may be in use, and the check on one that was put back.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use super::{
    Conn, Database, StoreError,
    open::{is_filled, make_folder_of},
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

/// A crash leaves a write-ahead log, and SQLite would apply it to a backup that took the store's place, corrupting
/// that. Until it is first opened a backup is not in WAL mode, so a log beside it cannot be its own.
///
/// Call it before connecting: closing a file drops all of the process's locks on it, SQLite's too.
pub(super) fn refuse_foreign_log(store: &Path) -> Result<(), StoreError> {
    const WRITE_VERSION_OFFSET: u64 = 18;
    const WITHOUT_WAL: u8 = 1;
    let log = format!("{}-wal", store.display());
    if !is_filled(log.as_ref())? || !is_filled(store)? {
        return Ok(());
    }
    let mut version = [0];
    let read = File::open(store).and_then(|file| file.read_at(&mut version, WRITE_VERSION_OFFSET));
    read.map_err(StoreError::at(store))?;
    if version == [WITHOUT_WAL] {
        let advice =
            "is left from the store that this backup replaced, and would corrupt it. Move it away";
        return Err(StoreError::Refused(format!("{log} {advice}")));
    }
    Ok(())
}
