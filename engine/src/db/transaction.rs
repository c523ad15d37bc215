use hookpost_model::AppId;
use sqlx::{Row, Sqlite, Transaction, postgres::PgRow};
use tokio::sync::OwnedMutexGuard;

use super::{
    Conn, Contention, Db, Lock, Pools, locks,
    pool::{Pool, Pooled},
};

/// The level is named, since a server's default may be stricter: what is read after a lock was
/// waited for must include what its last holder wrote.
pub(super) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// Dropping it rolls it back.
pub(crate) struct Tx {
    open: Open,
    turnstile: Option<OwnedMutexGuard<()>>,
}

enum Open {
    Sqlite {
        tx: Transaction<'static, Sqlite>,
        _turn: Option<OwnedMutexGuard<()>>,
    },
    Postgres(Box<Pooled>),
}

impl Db {
    /// A transaction that holds the lock. Keep these short: on SQLite nothing else is written
    /// meanwhile.
    pub async fn write(&self, lock: Lock) -> sqlx::Result<Tx> {
        let turnstile = self.turnstiles.pass(lock).await?;
        let (mut tx, _) = self.begin(lock, Contention::Wait).await?;
        tx.turnstile = Some(turnstile);
        Ok(tx)
    }

    /// For a step of a chore. Nothing, if another process is taking one and may be left to it.
    pub async fn write_or_skip(
        &self,
        lock: Lock,
        contention: Contention,
    ) -> sqlx::Result<Option<Tx>> {
        let (tx, has_lock) = self.begin(lock, contention).await?;
        Ok(has_lock.then_some(tx))
    }

    /// For the dispatcher: those of the applications whose locks are held just now.
    pub async fn locked_among(&self, apps: &[AppId]) -> sqlx::Result<Vec<AppId>> {
        let Pools::Postgres { dispatcher, .. } = &self.pools else {
            return Ok(Vec::new());
        };
        let trying = locks::taking(
            apps.iter().copied().map(Lock::Application),
            Contention::Skip,
        );
        let rows = dispatcher.acquire().await?.script(&trying).await?;
        rows.iter().map(|row| row.try_get(0)).collect()
    }

    /// For several reads that must see the store as it was at one moment.
    pub async fn snapshot(&self) -> sqlx::Result<Tx> {
        match &self.pools {
            Pools::Sqlite(store) => Ok(Open::Sqlite {
                tx: store.readers.begin().await?,
                _turn: None,
            }
            .into()),
            Pools::Postgres { general, .. } => {
                let settings = general.transaction_settings();
                let begin = format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {settings}");
                Ok(begin_on_postgres(general, &begin).await?.0)
            }
        }
    }

    /// Also says whether it has the lock.
    async fn begin(&self, lock: Lock, contention: Contention) -> sqlx::Result<(Tx, bool)> {
        match &self.pools {
            Pools::Sqlite(store) => {
                let _turn = Some(store.turn_to_write().await?);
                let tx = store.writer.begin_with("BEGIN IMMEDIATE").await?;
                Ok((Open::Sqlite { tx, _turn }.into(), true))
            }
            Pools::Postgres { general, .. } => {
                let script = format!(
                    "{BEGIN}; {} {}",
                    general.transaction_settings(),
                    locks::taking([lock], contention)
                );
                let (tx, skipped) = begin_on_postgres(general, &script).await?;
                Ok((tx, skipped.is_empty()))
            }
        }
    }
}

async fn begin_on_postgres(pool: &Pool, script: &str) -> sqlx::Result<(Tx, Vec<PgRow>)> {
    let mut session = pool.acquire().await?;
    session.is_in_transaction = true;
    let rows = session.script(script).await?;
    Ok((Open::Postgres(session.into()).into(), rows))
}

impl From<Open> for Tx {
    fn from(open: Open) -> Self {
        Self {
            open,
            turnstile: None,
        }
    }
}

impl Tx {
    pub fn conn(&mut self) -> Conn<'_> {
        match &mut self.open {
            Open::Sqlite { tx, .. } => Conn::Sqlite(tx),
            Open::Postgres(session) => Conn::Postgres(session),
        }
    }

    /// Waits for more locks. The module `locks` gives the order to keep.
    pub async fn lock_applications(&mut self, apps: &[AppId]) -> sqlx::Result<()> {
        if let Open::Postgres(session) = &mut self.open {
            let locks = apps.iter().copied().map(Lock::Application);
            session
                .script(&locks::taking(locks, Contention::Wait))
                .await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        self.commit_with(None).await
    }

    /// Other processes get the hint if it commits.
    pub async fn commit_with(self, hint: Option<String>) -> sqlx::Result<()> {
        match self.open {
            Open::Sqlite { tx, _turn } => tx.commit().await,
            Open::Postgres(mut session) => {
                let notify = hint
                    .as_deref()
                    .map(super::notify::statement)
                    .unwrap_or_default();
                session.script(&format!("{notify}; COMMIT")).await?;
                session.is_in_transaction = false;
                Ok(())
            }
        }
    }
}
