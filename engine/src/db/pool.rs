//! Connections to PostgreSQL.
//!
//! sqlx's pool pings each connection that comes back, with no time limit, so a silent link uses it
//! up for good. This one takes back only what is known to be sound, and forgets all the others when
//! one breaks, since after a failover they lead to the wrong server.

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use sqlx::{Connection, postgres::PgConnectOptions};
use tokio::{
    runtime,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::session::{PgSession, State};
use crate::sync::lock;

const ACQUIRE_PATIENCE: Duration = Duration::from_secs(4);
const PING_PATIENCE: Duration = Duration::from_secs(1);
/// A connection that was in use this recently is not pinged first.
const FRESH: Duration = Duration::from_millis(500);

/// The `SET` statements that its connections need.
pub(super) enum Settings {
    OfSession(String),
    /// A pooler may give each transaction another session, so nothing is left in one: no setting,
    /// and no named statement. Read only within a transaction.
    OfTransaction(&'static str),
}

#[derive(Clone)]
pub(crate) struct Pool(Arc<Shared>);

struct Shared {
    options: PgConnectOptions,
    settings: Settings,
    permits: Arc<Semaphore>,
    /// With the time each came back, the most recent last.
    idle: Mutex<Vec<(PgSession, Instant)>>,
}

impl Pool {
    pub(super) fn new(options: PgConnectOptions, settings: Settings, size: usize) -> Self {
        Self(Arc::new(Shared {
            options,
            settings,
            permits: Semaphore::new(size).into(),
            idle: Mutex::default(),
        }))
    }

    pub(super) fn options(&self) -> &PgConnectOptions {
        &self.0.options
    }

    /// What must follow `BEGIN`.
    pub(super) fn transaction_settings(&self) -> &'static str {
        match self.0.settings {
            Settings::OfSession(_) => "",
            Settings::OfTransaction(statements) => statements,
        }
    }

    pub(super) async fn acquire(&self) -> sqlx::Result<Pooled> {
        let acquiring = async {
            let permit = self.0.permits.clone().acquire_owned().await;
            let permit = permit.map_err(|_| sqlx::Error::PoolClosed)?;
            let session = match self.sound_idle_session().await {
                Some(session) => session,
                None => Box::pin(self.connect()).await?,
            };
            Ok(Pooled {
                loan: Some(Loan {
                    session,
                    pool: self.clone(),
                    _permit: permit,
                }),
                is_in_transaction: false,
            })
        };
        let acquired = timeout(ACQUIRE_PATIENCE, acquiring).await;
        acquired.map_err(|_| sqlx::Error::PoolTimedOut)?
    }

    async fn sound_idle_session(&self) -> Option<PgSession> {
        let (mut session, idle_since) = lock(&self.0.idle).pop()?;
        if idle_since.elapsed() < FRESH {
            return Some(session);
        }
        if let Ok(Ok(())) = timeout(PING_PATIENCE, session.connection.ping()).await {
            return Some(session);
        }
        self.forget_idle();
        None
    }

    async fn connect(&self) -> sqlx::Result<PgSession> {
        let mut session = PgSession::connect(&self.0.options).await?;
        match &self.0.settings {
            Settings::OfSession(statements) => _ = session.script(statements).await?,
            Settings::OfTransaction(_) => session.keeps_statements = false,
        }
        Ok(session)
    }

    pub(super) fn forget_idle(&self) {
        lock(&self.0.idle).clear();
    }

    pub(super) async fn close(&self) {
        self.0.permits.close();
        let idle = std::mem::take(&mut *lock(&self.0.idle));
        for (session, _) in idle {
            session.close().await;
        }
    }
}

struct Loan {
    session: PgSession,
    pool: Pool,
    _permit: OwnedSemaphorePermit,
}

impl Loan {
    fn end(self) {
        let mut idle = lock(&self.pool.0.idle);
        match self.session.state {
            State::Ready => idle.push((self.session, Instant::now())),
            State::Busy => {}
            State::Broken => idle.clear(),
        }
    }

    async fn roll_back(mut self) {
        if self.session.script("ROLLBACK").await.is_ok() {
            self.end();
        }
    }
}

/// A connection on loan. Dropping it rolls back what it has begun.
pub(crate) struct Pooled {
    loan: Option<Loan>,
    pub(super) is_in_transaction: bool,
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let Some(loan) = self.loan.take() else {
            return;
        };
        if !self.is_in_transaction || loan.session.state != State::Ready {
            loan.end();
        } else if let Ok(runtime) = runtime::Handle::try_current() {
            runtime.spawn(loan.roll_back());
        }
    }
}

impl Deref for Pooled {
    type Target = PgSession;

    fn deref(&self) -> &PgSession {
        &self
            .loan
            .as_ref()
            .expect("only a drop ends the loan")
            .session
    }
}

impl DerefMut for Pooled {
    fn deref_mut(&mut self) -> &mut PgSession {
        &mut self
            .loan
            .as_mut()
            .expect("only a drop ends the loan")
            .session
    }
}
