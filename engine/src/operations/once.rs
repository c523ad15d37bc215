//! Doing a request's work once, however often it is sent.
//!
//! That the work is done commits with the work. Its answer is kept afterwards, and if a crash comes
//! between the two, a repeat is told what was made, so that it can answer anew.

use std::time::Duration;

use hookpost_model::{Code, Problem, Result, Secret, Timestamp};

use super::{Caller, Engine, access::digest};
use crate::{
    db::{Conn, Lock, Query},
    store::answers::{self, Recalled},
    vault::OwnKey,
};

/// How often a repeat asks whether the first has ended, and how many times.
const POLL: Duration = Duration::from_millis(100);
const POLLS: usize = 100;
/// A live process keeps the answer well within this many, once the work is done.
const POLLS_FOR_AN_ANSWER: usize = 10;

/// The right to do a request's work.
#[derive(Debug, Clone)]
pub struct Claim {
    digest: Vec<u8>,
    kept_until: Timestamp,
}

#[derive(Clone)]
pub enum Work {
    ToDo(Claim),
    /// With the id or name of what it made or changed.
    Done(String),
}

pub struct Once<'a> {
    /// It must hold the caller's secret, since an answer may hold another.
    pub request: &'a Secret,
    /// How long the answer is kept.
    pub lasts: Duration,
    /// How long the work may take before a repeat takes it over.
    pub patience: Duration,
}

impl Claim {
    /// In the work's own transaction, which must not commit if this fails.
    pub(super) async fn note_done(&self, conn: Conn<'_>, target: &str) -> Result<()> {
        match answers::note_done(self.digest.clone(), target, self.kept_until)
            .run(conn)
            .await?
        {
            0 => Err(still_running()),
            _ => Ok(()),
        }
    }
}

fn still_running() -> Problem {
    Problem::new(
        Code::Unavailable,
        "Another request with this idempotency key has not ended. Try again shortly.",
    )
}

impl Engine {
    /// Gives the answer that this request has had, or else asks for one and keeps it. A refusal is not kept.
    pub async fn once<Refused, Answer: Future<Output = Result<Vec<u8>, Refused>>>(
        &self,
        _: &Caller,
        once: Once<'_>,
        answer: impl FnOnce(Work) -> Answer,
    ) -> Result<Result<Vec<u8>, Refused>> {
        let key = OwnKey::of(once.request);
        let work = match self.claim_or_recall(&once).await? {
            Ok(work) => work,
            Err(sealed) => {
                return Ok(Ok(key
                    .open(&sealed)
                    .ok_or_else(|| Problem::unreadable("the first answer"))?));
            }
        };
        let was_to_do = matches!(work, Work::ToDo(_));
        let outcome = answer(work).await;
        let settle = match &outcome {
            Ok(answer) => answers::keep(
                digest(once.request),
                key.seal(answer),
                self.now() + once.lasts,
            ),
            Err(_) => answers::release(digest(once.request)),
        };
        // An error now would only make the caller ask again.
        let changed = self.change_answers(settle).await;
        // It may have been refused only because the request that it took over from has committed after all.
        if outcome.is_err()
            && was_to_do
            && changed == Ok(0)
            && answers::recall(self.db.read(), digest(once.request), self.now())
                .await?
                .is_some()
        {
            return Err(still_running());
        }
        Ok(outcome)
    }

    /// The inner error is an answer that was kept.
    async fn claim_or_recall(&self, once: &Once<'_>) -> Result<Result<Work, Vec<u8>>> {
        let digest = digest(once.request);
        for poll in 0..POLLS {
            let now = self.now();
            match answers::recall(self.db.read(), digest.clone(), now).await? {
                Some(Recalled {
                    sealed: Some(sealed),
                    ..
                }) => return Ok(Err(sealed)),
                Some(Recalled {
                    target: Some(target),
                    ..
                }) if poll >= POLLS_FOR_AN_ANSWER => {
                    return Ok(Ok(Work::Done(target)));
                }
                Some(_) => tokio::time::sleep(POLL).await,
                None => {
                    if self
                        .change_answers(answers::claim(digest.clone(), now, now + once.patience))
                        .await?
                        > 0
                    {
                        let kept_until = now + once.lasts;
                        return Ok(Ok(Work::ToDo(Claim { digest, kept_until })));
                    }
                }
            }
        }
        Err(still_running())
    }

    async fn change_answers(&self, statement: Query) -> Result<i64> {
        let mut tx = self.db.write(Lock::Answers).await?;
        let changed = statement.run(tx.conn()).await?;
        tx.commit().await?;
        Ok(changed)
    }
}
