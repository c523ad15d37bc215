//! When each key was last used, written afterwards so that no request waits for it.

use std::{collections::HashMap, sync::Mutex};

use hookpost_model::{KeyId, Result, Timestamp};

use super::Chores;
use crate::{
    db::{Batch, Lock},
    sync::lock,
};

#[derive(Default)]
pub(super) struct KeyUses(Mutex<HashMap<KeyId, Timestamp>>);

impl Chores {
    pub fn note_key_use(&self, key: KeyId, at: Timestamp) {
        lock(&self.key_uses.0).insert(key, at);
    }

    pub(super) async fn record_key_uses(&self) -> Result<()> {
        let uses = std::mem::take(&mut *lock(&self.key_uses.0));
        if uses.is_empty() {
            return Ok(());
        }
        let uses = Batch::of(
            "id, used_at",
            uses.into_iter().map(|(key, used_at)| row![key, used_at]),
        );
        let update = "UPDATE api_keys SET last_used_at = batch.used_at FROM batch WHERE api_keys.id = batch.id";
        let mut tx = self.process.db.write(Lock::Accounts).await?;
        uses.run(update, tx.conn()).await?;
        Ok(tx.commit().await?)
    }
}
