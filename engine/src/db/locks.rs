//! What transactions lock. On SQLite every write holds the one write lock, which covers them all.
//!
//! A transaction takes at most one lock that is not an application's, and takes that first. It
//! takes applications' in the order of their ids, `system`'s last. So none can deadlock on these.

use hookpost_model::AppId;
use tokio::{sync::OwnedMutexGuard, time::timeout};

use super::session::PATIENCE;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lock {
    /// An application's settings, endpoints, lanes and queue, and the order of its events.
    Application(AppId),
    /// Keys, users, sessions and links.
    Accounts,
    /// The instance's policy, catalogue and master key.
    Instance,
    /// The names of all applications.
    Names,
    Answers,
    Mail,
    /// Sources' refusals, and when each last took a request in.
    Receptions,
    Retention,
    Tallies,
    /// Taken in the publisher's database, not in the store.
    Outbox,
    /// The stored task with this owner.
    Task(i64),
}

impl Lock {
    /// Ids are positive, and far above the few fixed numbers.
    pub(super) fn key(self) -> i64 {
        match self {
            Self::Application(app) => app.0,
            Self::Accounts => -1,
            Self::Instance => -2,
            Self::Mail => -3,
            Self::Retention => -4,
            Self::Tallies => -5,
            Self::Names => -6,
            Self::Answers => -7,
            Self::Receptions => -8,
            // Unlike any key that the publisher is likely to use.
            Self::Outbox => -i64::from_be_bytes(*b"hookpost"),
            Self::Task(owner) => -100 - owner,
        }
    }
}

/// What to do about a lock that another transaction holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contention {
    Wait,
    Skip,
}

fn keys_in_order(locks: impl IntoIterator<Item = Lock>) -> Vec<i64> {
    let mut keys: Vec<i64> = locks.into_iter().map(Lock::key).collect();
    keys.sort_unstable_by_key(|key| (*key == AppId::SYSTEM.0, *key));
    keys
}

/// Waits for the locks in order, and gives no rows.
pub(super) fn awaiting(locks: impl IntoIterator<Item = Lock>) -> super::Fetch {
    super::Fetch::by_id(
        "SELECT WHERE pg_advisory_xact_lock(:id) IS NULL",
        keys_in_order(locks),
    )
}

/// A statement that takes the locks in order. If it skips any, it selects the keys of those.
pub(super) fn taking(locks: impl IntoIterator<Item = Lock>, contention: Contention) -> String {
    let keys: Vec<String> = keys_in_order(locks).iter().map(i64::to_string).collect();
    let keys = format!("unnest('{{{}}}'::bigint[]) AS key", keys.join(","));
    match contention {
        Contention::Wait => {
            format!("SELECT key FROM {keys} WHERE pg_advisory_xact_lock(key) IS NULL")
        }
        Contention::Skip => {
            format!("SELECT key FROM {keys} WHERE NOT pg_try_advisory_xact_lock(key)")
        }
    }
}

/// Lets one of this process's tasks at a time wait for each lock, so that a crowd that wants the
/// same one takes a single connection.
#[derive(Default)]
pub(super) struct Turnstiles(crate::sync::Turnstiles<Lock>);

impl Turnstiles {
    pub async fn pass(&self, wanted: Lock) -> sqlx::Result<OwnedMutexGuard<()>> {
        timeout(PATIENCE, self.0.pass(wanted))
            .await
            .map_err(|_| sqlx::Error::PoolTimedOut)
    }
}
