use sha2::{Digest, Sha256};
use std::time::Duration;

use hookpost_model::{Code, Problem, Result, Timestamp};

use crate::db::Conn;

/// A count of tries within a window of time. It is in the store, so it holds across processes and restarts.
pub(crate) struct Throttle {
    digest: Vec<u8>,
    most: i64,
    window: Duration,
}

impl Throttle {
    pub fn new(subject: String, most: i64, window: Duration) -> Self {
        Self {
            digest: Sha256::digest(subject).to_vec(),
            most,
            window,
        }
    }

    /// Refuses if the tries are used up. It only reads, so a flood of refusals takes no lock.
    pub async fn check(&self, conn: Conn<'_>, now: Timestamp) -> Result<()> {
        let select =
            "SELECT expires_at FROM throttles WHERE digest = $1 AND expires_at > $2 AND used >= $3";
        match sql!(select, self.digest.clone(), now, self.most)
            .optional::<(Timestamp,)>(conn)
            .await?
        {
            None => Ok(()),
            Some((ends_at,)) => {
                let wait = match ends_at.since(now).as_secs() + 1 {
                    seconds @ ..=90 => format!("{seconds} seconds"),
                    seconds => format!("{} minutes", seconds.div_ceil(60)),
                };
                Err(Problem::new(
                    Code::RateLimited,
                    format!("That was too many tries. Try again in {wait}."),
                ))
            }
        }
    }

    pub async fn spend(&self, mut conn: Conn<'_>, now: Timestamp) -> Result<()> {
        self.check(conn.again(), now).await?;
        let upsert = "INSERT INTO throttles (digest, used, expires_at) VALUES ($1, 1, $3)
            ON CONFLICT (digest) DO UPDATE SET
                used = CASE WHEN throttles.expires_at > $2 THEN throttles.used + 1 ELSE 1 END,
                expires_at = CASE WHEN throttles.expires_at > $2 THEN throttles.expires_at ELSE $3 END";
        sql!(upsert, self.digest.clone(), now, now + self.window)
            .run(conn)
            .await?;
        Ok(())
    }

    pub async fn refund(&self, conn: Conn<'_>) -> Result<()> {
        sql!(
            "UPDATE throttles SET used = used - 1 WHERE digest = $1",
            self.digest.clone()
        )
        .run(conn)
        .await?;
        Ok(())
    }
}
