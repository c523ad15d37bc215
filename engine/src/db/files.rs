//! The files of a SQLite store.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::Path,
};

use super::StoreError;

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

pub(super) fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600);
    options
}

/// Makes a file that only its owner can read. It fails if there is one.
pub(crate) fn create_private_file(path: &Path) -> Result<File, StoreError> {
    make_folder_of(path)?;
    private_file()
        .create_new(true)
        .open(path)
        .map_err(StoreError::at(path))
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

/// Has SQLite put its large temporary files beside the store, where a container can always write.
/// This holds for the whole process.
pub(super) async fn spill_beside(
    store: &Path,
    mut conn: super::Conn<'_>,
) -> Result<(), StoreError> {
    sql!("PRAGMA temp_store = file").run(conn.again()).await?;
    if std::env::var_os("SQLITE_TMPDIR").is_none() {
        let folder = make_folder_of(store)?.to_string_lossy().replace('\'', "''");
        sql!(format!("PRAGMA temp_store_directory = '{folder}'"))
            .run(conn)
            .await?;
    }
    Ok(())
}
