use std::{path::PathBuf, sync::Arc, time::Duration};

use sqlx::SqlitePool;
use tokio::{
    sync::{Mutex, OwnedMutexGuard},
    time::timeout,
};

use super::reserve::Reserve;

/// Longer than SQLite itself waits for another process.
pub(super) const WRITE_PATIENCE: Duration = Duration::from_secs(12);

/// A process's connections to a SQLite store.
pub(super) struct SqliteStore {
    pub path: PathBuf,
    pub readers: SqlitePool,
    pub writer: SqlitePool,
    /// The dispatcher's own, once it has been opened.
    pub direct: Mutex<Option<rusqlite::Connection>>,
    pub writers_pragmas: Vec<(&'static str, String)>,
    /// The two that write take turns here, in order. SQLite would have them poll.
    pub turn: Arc<Mutex<()>>,
    pub reserve: Reserve,
}

impl SqliteStore {
    pub async fn turn_to_write(&self) -> sqlx::Result<OwnedMutexGuard<()>> {
        self.reserve.release_if_needed();
        let turn = timeout(WRITE_PATIENCE, self.turn.clone().lock_owned()).await;
        turn.map_err(|_| sqlx::Error::PoolTimedOut)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.direct.lock().await.take();
        // The last connection folds the write-ahead log into the file.
        self.writer.close().await;
    }
}
