//! Room on a SQLite store's disk that is kept for deleting, which itself has to write.
//!
//! A file beside the store holds that room. When the disk runs low the file is removed, and no
//! event is stored until retention or somebody else has made room for it again.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

use super::{Conn, Db, Pools, StoreError, files::private_file};

/// A full write-ahead log, and half as much to work in. A small disk keeps a quarter of itself.
const MOST_BYTES: u64 = 48 << 20;

/// What the disk has room for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Room {
    Enough,
    /// What is stored can still be sent.
    NoneForEvents,
    OnlyForDeleting,
}

pub(super) struct Reserve {
    file: PathBuf,
    folder: PathBuf,
    bytes: u64,
    is_released: AtomicBool,
}

impl Reserve {
    pub fn beside(store: &Path, folder: &Path) -> Result<Self, StoreError> {
        let disk = statvfs(folder).map_err(|error| StoreError::at(folder)(error.into()))?;
        Ok(Self {
            file: store.with_added_extension("reserve"),
            folder: folder.into(),
            bytes: MOST_BYTES.min(disk.f_blocks * disk.f_frsize / 4),
            is_released: false.into(),
        })
    }

    /// How long the write-ahead log may grow, so that the reserve can always take it in.
    pub fn log_pages(&self, page_bytes: u64) -> u64 {
        (self.bytes * 2 / 3 / page_bytes).max(1)
    }

    fn free_bytes(&self) -> u64 {
        statvfs(&self.folder).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize)
    }

    /// It costs one system call, so every write asks first.
    pub fn release_if_needed(&self) {
        if self.free_bytes() < self.bytes / 4 && !self.is_released.swap(true, Relaxed) {
            fs::remove_file(&self.file).ok();
            tracing::error!(
                "the store's disk is full, so no event is accepted until retention or somebody frees some of it"
            );
        }
    }

    /// A file system that cannot set room aside still stops events early.
    fn set_aside(&self) {
        // The file then reads as empty, so that no copy of the folder carries it.
        let unwritten = FallocateFlags::from_name("KEEP_SIZE").unwrap_or(FallocateFlags::empty());
        if let Ok(file) = private_file().create_new(true).open(&self.file) {
            fallocate(file, unwritten, 0, self.bytes).ok();
        }
    }
}

impl Db {
    pub fn room(&self) -> Room {
        match &self.pools {
            Pools::Sqlite(store) if store.reserve.is_released.load(Relaxed) => {
                match store.reserve.free_bytes() > store.reserve.bytes / 2 {
                    true => Room::NoneForEvents,
                    false => Room::OnlyForDeleting,
                }
            }
            _ => Room::Enough,
        }
    }

    /// Sets the reserve aside, if that leaves as much again for the log. A server does this every few
    /// seconds.
    pub async fn keep_reserve(&self) -> sqlx::Result<()> {
        let Pools::Sqlite(store) = &self.pools else {
            return Ok(());
        };
        let (writer, reserve) = (&store.writer, &store.reserve);
        reserve.release_if_needed();
        let was_released = reserve.is_released.load(Relaxed);
        if !was_released && reserve.file.exists() {
            return Ok(());
        }
        if was_released {
            sql!("PRAGMA wal_checkpoint(TRUNCATE)")
                .run(Conn::SqlitePool(writer))
                .await?;
        }
        let has_room = if reserve.free_bytes() >= 2 * reserve.bytes {
            reserve.set_aside();
            true
        } else {
            // A store that gives no pages back can only fill them again.
            let free_bytes: i64 = sql!(
                "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            )
            .value(Conn::SqlitePool(writer))
            .await?;
            let has_free_pages = free_bytes as u64 >= reserve.bytes;
            reserve.free_bytes() > reserve.bytes / 2 && (has_free_pages || !was_released)
        };
        reserve.is_released.store(!has_room, Relaxed);
        if was_released && has_room {
            tracing::info!("the store's disk has room again");
        }
        Ok(())
    }
}
