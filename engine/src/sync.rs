use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use tokio::sync::OwnedMutexGuard;

/// Locks a mutex whose contents stay valid even if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An asynchronous lock for each key. One that nobody holds or waits for takes no room.
pub(crate) struct Turnstiles<Key>(Mutex<HashMap<Key, Weak<tokio::sync::Mutex<()>>>>);

impl<Key> Default for Turnstiles<Key> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash> Turnstiles<Key> {
    pub async fn pass(&self, key: Key) -> OwnedMutexGuard<()> {
        self.turnstile(key).lock_owned().await
    }

    fn turnstile(&self, key: Key) -> Arc<tokio::sync::Mutex<()>> {
        let mut turnstiles = lock(&self.0);
        if let Some(in_use) = turnstiles.get(&key).and_then(Weak::upgrade) {
            return in_use;
        }
        turnstiles.retain(|_, turnstile| turnstile.strong_count() > 0);
        let new = Arc::default();
        turnstiles.insert(key, Arc::downgrade(&new));
        new
    }
}
