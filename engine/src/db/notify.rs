//! Hints between processes. A lost hint costs at most one poll's delay.

use std::{io, time::Duration};

use sqlx::{
    Executor,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use tokio::time::timeout;

use super::{Db, Pools, session::PATIENCE};

const CHANNEL: &str = "hookpost";
/// After this long without a hint, it checks that the link still answers.
const QUIET: Duration = Duration::from_secs(5);

/// Sends a hint, of under 8,000 bytes, to every process. It is only ever made of our own numbers.
pub(super) fn statement(hint: &str) -> String {
    format!("NOTIFY {CHANNEL}, '{hint}'")
}

impl Db {
    /// Passes on every process's hints, this one's too. Never returns.
    pub async fn listen(&self, on_hint: impl Fn(&str)) {
        let Pools::Postgres { general, .. } = &self.pools else {
            return std::future::pending().await;
        };
        loop {
            let ended = listen_on(general.options(), &on_hint).await;
            tracing::debug!(?ended, "not listening to other processes");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn listen_on(options: &PgConnectOptions, on_hint: &impl Fn(&str)) -> sqlx::Result<()> {
    let pool = PgPoolOptions::new()
        .max_connections(1)
        .acquire_timeout(PATIENCE)
        .connect_lazy_with(options.clone());
    let mut listener = PgListener::connect_with(&pool).await?;
    let listen = format!("LISTEN {CHANNEL}");
    loop {
        let listening = listener.execute(sqlx::AssertSqlSafe(listen.as_str()));
        timeout(PATIENCE, listening)
            .await
            .map_err(io::Error::from)??;
        while let Ok(received) = timeout(QUIET, listener.try_recv()).await {
            match received? {
                Some(hint) => on_hint(hint.payload()),
                None => return Ok(()),
            }
        }
    }
}
