//! Finding the master key, and proving that it fits the store.

use std::{fs, io::Write, path::Path};

use crate::{
    config::Config,
    db::{Database, Db, Lock, StoreError, create_private_file},
    store::{instance, sealed},
    vault::{MasterKey, Vault},
};

pub(super) async fn unlock(db: &Db, config: &Config) -> Result<Vault, StoreError> {
    let mut tx = db.write(Lock::Instance).await?;
    let store_key = instance::key_id(tx.conn()).await?;
    let current = match (&config.master_key, &config.database) {
        (Some(key), _) => key.clone(),
        (None, Database::Sqlite(_)) => {
            key_from_file(&config.data_dir.join("master.key"), store_key.is_none())?
        }
        (None, Database::Postgres(_)) => {
            let source = match store_key {
                Some(_) => {
                    "If this store was copied from SQLite, its key is in that data folder's master.key"
                }
                None => "`hookpost master-key generate` makes a key",
            };
            let advice = format!(
                "PostgreSQL needs HOOKPOST_MASTER_KEY, the same for every process. {source}"
            );
            return Err(StoreError::Refused(advice));
        }
    };
    let vault = Vault {
        current,
        previous: config.previous_master_key.clone(),
    };

    let needed = sealed::key_ids_in_use(tx.conn()).await?;
    if needed.iter().any(|id| vault.key(id).is_none()) {
        let advice = "this store's secrets are encrypted under another master key. Put that key in HOOKPOST_MASTER_KEY, or in \
            master.key while that variable is unset. While changing keys, keep the old one in HOOKPOST_MASTER_KEY_PREVIOUS until \
            `hookpost master-key rewrap` has finished";
        return Err(StoreError::Refused(advice.into()));
    }
    if store_key.is_none() {
        instance::bind_to_key(vault.current_key_id())
            .run(tx.conn())
            .await?;
    }
    tx.commit().await?;
    Ok(vault)
}

fn key_from_file(path: &Path, store_is_new: bool) -> Result<MasterKey, StoreError> {
    let lost = |state: &str| {
        let advice = "Put the original back, or set HOOKPOST_MASTER_KEY: the store's secrets cannot be read without it";
        StoreError::Refused(format!(
            "the master key {} is {state}. {advice}",
            path.display()
        ))
    };
    if !path.exists() {
        if !store_is_new {
            return Err(lost("missing"));
        }
        let mut file = create_private_file(path)?;
        let written = writeln!(file, "{}", MasterKey::generate().expose());
        written
            .and_then(|()| file.sync_all())
            .map_err(StoreError::at(path))?;
    }
    let text = fs::read_to_string(path).map_err(StoreError::at(path))?;
    text.parse().map_err(|problem| match store_is_new {
        true => StoreError::Refused(format!("{}: {problem}", path.display())),
        false => lost("damaged"),
    })
}
