//! Giving a SQLite store's free pages back to the disk.

use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use super::{Conn, Database, Db, Dialect, Lock, Room, StoreError, files::refuse_foreign_log};

/// Free pages that are kept, since new events will soon need them.
const SPARE_PAGES: i64 = 2048;
const PAGES_AT_ONCE: i64 = 512;

impl Db {
    /// Gives some free pages back, and says whether there may be more.
    pub async fn shrink(&self) -> sqlx::Result<bool> {
        if self.dialect() == Dialect::Postgres {
            return Ok(false);
        }
        let select = "SELECT 1 FROM pragma_freelist_count, pragma_auto_vacuum
            WHERE freelist_count > $1 AND auto_vacuum <> 0";
        let (spare, at_once) = match self.room() {
            Room::Enough => (SPARE_PAGES, PAGES_AT_ONCE),
            // Each page that moves goes through the log.
            _ => (0, PAGES_AT_ONCE / 4),
        };
        if !sql!(select, spare).finds_a_row(self.read()).await? {
            return Ok(false);
        }
        let mut tx = self.write(Lock::Retention).await?;
        sql!(format!("PRAGMA incremental_vacuum({at_once})"))
            .run(tx.conn())
            .await?;
        tx.commit().await?;
        Ok(true)
    }
}

impl Database {
    /// Rewrites a stopped SQLite store without its free pages, so that from then on it gives them
    /// back by itself. Returns its size in bytes, before and after.
    pub async fn compact(&self) -> Result<(u64, u64), StoreError> {
        let Self::Sqlite(path) = self else {
            let advice = "compact is for SQLite. PostgreSQL's own tool for this is VACUUM FULL";
            return Err(StoreError::Refused(advice.into()));
        };
        let _not_served = self.lock_for_serving()?;
        refuse_foreign_log(path)?;
        let size = || {
            path.metadata()
                .map(|file| file.len())
                .map_err(StoreError::at(path))
        };
        let before = size()?;
        let mut connection = SqliteConnectOptions::new().filename(path).connect().await?;
        super::files::spill_beside(path, Conn::Sqlite(&mut connection)).await?;
        for statement in ["PRAGMA auto_vacuum = incremental", "VACUUM"] {
            sql!(statement).run(Conn::Sqlite(&mut connection)).await?;
        }
        connection.close().await?;
        Ok((before, size()?))
    }
}
