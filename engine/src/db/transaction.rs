use hookpost_model::AppId;
use sqlx::{Row, Sqlite, Transaction};
use tokio::sync::OwnedMutexGuard;

use super::{
    Conn, Contention, Db, Lock, Pools, locks,
    pool::{Pool, Pooled},
};

/// Dropping it rolls it back.
pub(crate) struct Tx {
    open: Open,
    turnstile: Option<OwnedMutexGuard<()>>,
}

enum Open {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Box<Pooled>),
}

impl Db {
    /// A transaction that holds the lock. Keep these short: on SQLite nothing else is written
    /// meanwhile.
    pub async fn write(&self, lock: Lock) -> sqlx::Result<Tx> {
        let turnstile = self.turnstiles.pass(lock).await?;
        let (mut tx, _) = self.begin(false, [lock], Contention::Wait).await?;
        tx.turnstile = Some(turnstile);
        Ok(tx)
    }

    /// For a step of a chore. Nothing, if another process is taking one and may be left to it.
    pub async fn write_or_skip(
        &self,
        lock: Lock,
        contention: Contention,
    ) -> sqlx::Result<Option<Tx>> {
        let (tx, skipped) = self.begin(false, [lock], contention).await?;
        Ok(skipped.is_empty().then_some(tx))
    }

    /// The dispatcher's transaction, and those of the applications that it did not lock.
    pub async fn write_as_dispatcher(
        &self,
        apps: &[AppId],
        contention: Contention,
    ) -> sqlx::Result<(Tx, Vec<AppId>)> {
        let locks = apps.iter().copied().map(Lock::Application);
        let (tx, skipped) = self.begin(true, locks, contention).await?;
        Ok((tx, skipped.into_iter().map(AppId).collect()))
    }

    /// For several reads that must see the store as it was at one moment.
    pub async fn snapshot(&self) -> sqlx::Result<Tx> {
        match &self.pools {
            Pools::Sqlite { readers, .. } => Ok(Open::Sqlite(readers.begin().await?).into()),
            Pools::Postgres { general, .. } => {
                let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
                Ok(begin_on(general, begin).await?.0)
            }
        }
    }

    async fn begin(
        &self,
        is_dispatcher: bool,
        wanted: impl IntoIterator<Item = Lock>,
        contention: Contention,
    ) -> sqlx::Result<(Tx, Vec<i64>)> {
        match &self.pools {
            Pools::Sqlite { writer, .. } => {
                let tx = writer.begin_with("BEGIN IMMEDIATE").await?;
                Ok((Open::Sqlite(tx).into(), Vec::new()))
            }
            Pools::Postgres {
                general,
                dispatcher,
            } => {
                let pool = if is_dispatcher { dispatcher } else { general };
                // Named, since a server's default may be stricter: what is read after a lock was
                // waited for must include what its last holder wrote.
                let begin = "BEGIN ISOLATION LEVEL READ COMMITTED";
                begin_on(
                    pool,
                    &format!("{begin}; {}", locks::taking(wanted, contention)),
                )
                .await
            }
        }
    }
}

async fn begin_on(pool: &Pool, script: &str) -> sqlx::Result<(Tx, Vec<i64>)> {
    let mut session = pool.acquire().await?;
    session.is_in_transaction = true;
    let rows = session.script(script).await?;
    let skipped = rows
        .iter()
        .map(|row| row.try_get(0))
        .collect::<sqlx::Result<_>>()?;
    Ok((Open::Postgres(session.into()).into(), skipped))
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
            Open::Sqlite(tx) => Conn::Sqlite(tx),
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
        match self.open {
            Open::Sqlite(tx) => tx.commit().await,
            Open::Postgres(mut session) => {
                session.script("COMMIT").await?;
                session.is_in_transaction = false;
                Ok(())
            }
        }
    }
}
