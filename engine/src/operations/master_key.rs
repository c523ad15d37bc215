//! Changing the master key.

use super::{Caller, Engine};
use crate::{
    db::{Lock, StoreError},
    store::{
        instance,
        processes::{PULSE, ProcessRow},
        sealed,
    },
};

const REWRAP_BATCH: i64 = 200;

impl Engine {
    /// Re-encrypts a few rows under the current master key, and returns how many. At none, the
    /// store no longer needs any other key. Each call is one transaction, so stopping between calls
    /// or within one is safe.
    pub async fn rewrap_some(&self) -> Result<usize, StoreError> {
        if !self.vault.has_two_keys() {
            let advice = "set HOOKPOST_MASTER_KEY to the new key, and HOOKPOST_MASTER_KEY_PREVIOUS to the old one";
            return Err(StoreError::Refused(advice.into()));
        }
        self.refuse_servers_with_another_key().await?;
        let key_id = self.vault.current_key_id();
        let mut change = self.begin_change(Lock::Instance).await?;
        let mut count = 0;
        for table in sealed::TABLES {
            let mut rewrapped = Vec::new();
            for old in sealed::under_another_key(change.conn(), table, key_id, REWRAP_BATCH).await?
            {
                let new = self.vault.reseal(old.id, &old.sealed).ok_or_else(|| {
                    StoreError::Refused(format!(
                        "row {} of {table} is encrypted under neither of the master keys",
                        old.id
                    ))
                })?;
                rewrapped.push((old, new));
            }
            count += rewrapped.len();
            sealed::reseal(table, rewrapped).run(change.conn()).await?;
        }
        if count == 0 {
            instance::bind_to_key(key_id).run(change.conn()).await?;
            change
                .commit(&Caller::command(), "master_key.rewrapped", key_id, None)
                .await
                .map_err(|problem| StoreError::Refused(problem.detail))?;
            return Ok(0);
        }

        change.commit_unaudited().await?;
        Ok(count)
    }

    /// Such a server could not sign once the secrets are rewrapped. One that crashed leaves its row
    /// behind, so a row counts only if it goes on changing.
    async fn refuse_servers_with_another_key(&self) -> Result<(), StoreError> {
        let key_id = self.vault.current_key_id();
        let listed = ProcessRow::with_another_key(self.db.read(), key_id).await?;
        if listed.is_empty() {
            return Ok(());
        }
        tokio::time::sleep(PULSE + PULSE / 2).await;
        let later = ProcessRow::with_another_key(self.db.read(), key_id).await?;
        if later.iter().any(|server| !listed.contains(server)) {
            let advice = "a running server does not use the new master key yet. Restart every server with it in \
                HOOKPOST_MASTER_KEY, and the old one in HOOKPOST_MASTER_KEY_PREVIOUS, then run this again";
            return Err(StoreError::Refused(advice.into()));
        }
        let mut tx = self.db.write(Lock::Instance).await?;
        ProcessRow::delete_those_with_another_key(key_id)
            .run(tx.conn())
            .await?;
        Ok(tx.commit().await?)
    }
}
