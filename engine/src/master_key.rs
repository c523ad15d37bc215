//! Finding the master key, proving that it fits the store, and changing it.

use std::{fs, io::Write, path::Path};

use hookpost_model::EndpointId;

use crate::{
    Caller, Config, Database, Engine, MasterKey, StoreError,
    db::{Batch, Db},
    vault::{Sealed, Vault},
};

const REWRAP_BATCH: i64 = 200;

pub(crate) async fn unlock(db: &Db, config: &Config) -> Result<Vault, StoreError> {
    let mut tx = db.write().await?;
    let store_key: Option<String> = sql!("SELECT master_key_id FROM instance")
        .value(tx.conn())
        .await?;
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

    let mut needed: Vec<(String,)> = sql!("SELECT DISTINCT master_key_id FROM endpoints")
        .all(tx.conn())
        .await?;
    needed.extend(store_key.map(|id| (id,)));
    if needed.iter().any(|(id,)| vault.key(id).is_none()) {
        let advice = "this store's secrets are encrypted under another master key. Put that key in HOOKPOST_MASTER_KEY, or in \
            master.key while that variable is unset. While changing keys, keep the old one in HOOKPOST_MASTER_KEY_PREVIOUS until \
            `hookpost master-key rewrap` has finished";
        return Err(StoreError::Refused(advice.into()));
    }
    let bind = sql!(
        "UPDATE instance SET master_key_id = $1 WHERE master_key_id IS NULL",
        vault.current_key_id()
    );
    bind.run(tx.conn()).await?;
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
        let mut file = Db::create_private_file(path)?;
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

#[derive(sqlx::FromRow)]
struct Wrapped {
    id: EndpointId,
    #[sqlx(flatten)]
    sealed: Sealed,
}

impl Engine {
    /// Re-encrypts a few endpoints under the current master key, and returns how many. At none, the store no longer
    /// needs any other key. Each call is one transaction, so stopping between calls or within one is safe.
    pub async fn rewrap_some(&self) -> Result<usize, StoreError> {
        if !self.vault.has_two_keys() {
            let advice = "set HOOKPOST_MASTER_KEY to the new key, and HOOKPOST_MASTER_KEY_PREVIOUS to the old one";
            return Err(StoreError::Refused(advice.into()));
        }
        let key_id = self.vault.current_key_id();
        let mut change = self.begin_change().await?;
        let stale =
            "SELECT id, master_key_id, sealed FROM endpoints WHERE master_key_id <> $1 LIMIT $2";
        let stale: Vec<Wrapped> = sql!(stale, key_id, REWRAP_BATCH).all(change.conn()).await?;
        if stale.is_empty() {
            sql!("UPDATE instance SET master_key_id = $1", key_id)
                .run(change.conn())
                .await?;
            change
                .commit(&Caller::command(), "master_key.rewrapped", key_id, None)
                .await?;
            return Ok(0);
        }

        let mut rewrapped = Batch::new("id, master_key_id, sealed");
        for Wrapped { id, sealed } in &stale {
            let unreadable = || {
                StoreError::Refused(format!(
                    "{id} is encrypted under neither of the master keys"
                ))
            };
            let sealed = self
                .vault
                .seal(*id, &self.vault.open(*id, sealed).ok_or_else(unreadable)?);
            rewrapped.push(row![*id, sealed.master_key_id, sealed.sealed]);
        }
        let update =
            "UPDATE endpoints SET master_key_id = batch.master_key_id, sealed = batch.sealed
            FROM batch WHERE endpoints.id = batch.id";
        rewrapped.run(update, change.conn()).await?;
        change.commit_unaudited().await?;
        Ok(stale.len())
    }
}
