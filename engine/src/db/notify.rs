//! Hints between processes that a lane may be due. A lost hint costs at most one poll's delay.

use std::time::Duration;

use sqlx::postgres::PgListener;

use super::{Db, Tx};

const CHANNEL: &str = "hookpost";

impl Tx {
    /// Wakes every process but `sender` when this transaction commits.
    pub async fn wake_others(&mut self, sender: i64) -> sqlx::Result<()> {
        if let Self::Postgres(_) = self {
            sql!("SELECT pg_notify($1, $2)", CHANNEL, sender.to_string())
                .run(self.conn())
                .await?;
        }
        Ok(())
    }
}

impl Db {
    /// Calls `wake` whenever a process other than `listener` says so, or may have. Never returns.
    pub async fn listen(&self, listener: i64, wake: impl Fn()) {
        let Self::Postgres { general, .. } = self else {
            return std::future::pending().await;
        };
        let own_name = listener.to_string();
        loop {
            let ended: sqlx::Result<()> = async {
                let mut connection = PgListener::connect_with(general).await?;
                connection.listen(CHANNEL).await?;
                loop {
                    // Nothing means that it reconnected, and may have missed a hint meanwhile.
                    if connection
                        .try_recv()
                        .await?
                        .is_none_or(|hint| hint.payload() != own_name)
                    {
                        wake();
                    }
                }
            }
            .await;
            tracing::debug!(?ended, "not listening to other processes");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}
