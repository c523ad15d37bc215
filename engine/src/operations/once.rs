//! Doing a request's work once, however often it is sent.

use crate::store::answers;
use std::time::Duration;

use hookpost_model::{Code, MINUTE, Problem, Result, Secret};

use super::{Caller, Engine, access::digest};
use crate::{
    db::{Lock, Query},
    vault::OwnKey,
};

/// How long a request may be worked on before a repeat takes it for dead: past the longest test.
const WORKED_ON: Duration = MINUTE.saturating_mul(2);
/// How often a repeat asks whether the first has ended, and how many times.
const POLL: Duration = Duration::from_millis(100);
const POLLS: usize = 100;

impl Engine {
    /// Gives the answer that this request had within `lasts`, or else runs `work` and keeps its answer.
    /// A refusal is not kept. `request` must hold the caller's secret, since an answer may hold another.
    pub async fn once<Refused>(
        &self,
        _: &Caller,
        request: &Secret,
        lasts: Duration,
        work: impl Future<Output = Result<Vec<u8>, Refused>>,
    ) -> Result<Result<Vec<u8>, Refused>> {
        let key = OwnKey::of(request);
        if let Some(sealed) = self.claim_or_recall(request).await? {
            let answer = key
                .open(&sealed)
                .ok_or_else(|| Problem::unreadable("the first answer"))?;
            return Ok(Ok(answer));
        }
        let outcome = work.await;
        let settle = match &outcome {
            Ok(answer) => answers::keep(digest(request), key.seal(answer), self.now() + lasts),
            Err(_) => answers::forget(digest(request)),
        };
        // The work is done, and an error now would only make the caller ask for it again.
        self.change_answers(settle).await.ok();
        Ok(outcome)
    }

    /// None means that the work is this caller's to do.
    async fn claim_or_recall(&self, request: &Secret) -> Result<Option<Vec<u8>>> {
        for _ in 0..POLLS {
            let now = self.now();
            match answers::recall(self.db.read(), digest(request), now).await? {
                Some(Some(sealed)) => return Ok(Some(sealed)),
                Some(None) => tokio::time::sleep(POLL).await,
                None => {
                    if self
                        .change_answers(answers::claim(digest(request), now, now + WORKED_ON))
                        .await?
                        > 0
                    {
                        return Ok(None);
                    }
                }
            }
        }
        Err(Problem::new(
            Code::Unavailable,
            "The first request with this idempotency key has not ended. Try again shortly.",
        ))
    }

    async fn change_answers(&self, statement: Query) -> Result<i64> {
        let mut tx = self.db.write(Lock::Answers).await?;
        let changed = statement.run(tx.conn()).await?;
        tx.commit().await?;
        Ok(changed)
    }
}
