//! When each key was last used, written afterwards so that no request waits for it.

use std::{collections::HashMap, sync::Mutex};

use hookpost_model::{KeyId, Result, Timestamp};

use super::Chores;
use crate::{db::Lock, store::keys, sync::lock};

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
        let mut tx = self.process.db.write(Lock::Accounts).await?;
        keys::note_uses(uses).run(tx.conn()).await?;
        Ok(tx.commit().await?)
    }
}
