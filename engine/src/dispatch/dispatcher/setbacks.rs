//! What the dispatcher does when a round does not go through, so that whatever stopped it stops
//! nothing else.

use std::time::Duration;

use hookpost_model::{Code, Problem, Timestamp};
use tokio::time::Instant;

use super::Dispatcher;
use crate::{
    db::{Trouble, trouble_of},
    dispatch::work::{Reply, Work},
};

const PAUSE_AFTER_OUTAGE: Duration = Duration::from_millis(250);
/// After a lock was waited for in vain, locked applications are passed over for as long as a paused
/// process can hold one. Doing so always would starve an application that others keep busy.
const SKIPPING: Duration = Duration::from_secs(5);
const RETRY_SKIPPED: Duration = Duration::from_millis(20);
/// How long a publish may be put off.
const PUBLISH_PATIENCE: Duration = Duration::from_secs(10);
/// Ids that collide this often in a row are not the cause.
const COLLISIONS: usize = 3;

#[derive(Default)]
pub(super) struct Setbacks {
    /// The work of applications that were locked, and when to try it again.
    deferred: Option<(Work, Instant)>,
    skipping_until: Option<Instant>,
}

impl Setbacks {
    pub fn is_empty(&self) -> bool {
        self.deferred.is_none()
    }

    pub fn next_try(&self) -> Option<Instant> {
        self.deferred.as_ref().map(|(_, time)| *time)
    }

    pub fn passes_over_locked(&self) -> bool {
        self.skipping_until > Some(Instant::now())
    }
}

impl Dispatcher {
    /// A round that the database refuses for its data is run again in halves, until the one thing
    /// that it refuses stands alone.
    pub(super) async fn commit_despite_setbacks(&mut self, work: Work) -> sqlx::Result<()> {
        let mut parts = vec![work];
        let mut collisions = 0;
        while let Some(mut work) = parts.pop() {
            let Err(error) = self.commit(&mut work).await else {
                continue;
            };
            match trouble_of(&error) {
                Trouble::Contention => {
                    tracing::warn!(%error, "another process is holding its locks for long");
                    self.setbacks.skipping_until = Some(Instant::now() + SKIPPING);
                    self.defer(work);
                }
                Trouble::Collision if collisions < COLLISIONS => {
                    collisions += 1;
                    parts.push(work);
                }
                Trouble::Collision | Trouble::Data if work.len() > 1 => {
                    parts.push(work.split_off_half());
                    parts.push(work);
                }
                Trouble::Collision | Trouble::Data => parts.extend(self.set_aside(work, &error)),
                Trouble::Outage => {
                    parts
                        .into_iter()
                        .chain([work])
                        .for_each(|undone| self.waiting.put_back(undone));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Deals with the one thing that the database refuses, and gives what may still be tried.
    fn set_aside(&mut self, mut work: Work, error: &sqlx::Error) -> Option<Work> {
        let application = tracing::field::display(*work.applications().first()?);
        tracing::error!(application, %error, "the database refused a row");
        for waiting in work.publishes.drain(..) {
            let detail = "The database cannot hold this event's subject or idempotency key. Use plainer text.";
            waiting.answer(Reply::Refused(Problem::new(Code::Invalid, detail).into()));
        }
        // The next scan finds it again.
        work.lanes.drain(..).for_each(|lane| self.turns.leave(lane));
        let mut outcome = work.outcomes.pop()?;
        if !outcome.exchange.drop_response_text() {
            // Its lease runs out, and the delivery is tried again.
            self.retire(outcome);
            return None;
        }
        work.outcomes.push(outcome);
        Some(work)
    }

    pub(super) fn defer(&mut self, work: Work) {
        if work.is_empty() {
            return;
        }
        work.lanes.iter().for_each(|lane| self.turns.leave(*lane));
        let later = || (Work::default(), Instant::now() + RETRY_SKIPPED);
        let (deferred, _) = self.setbacks.deferred.get_or_insert_with(later);
        deferred.lanes.extend(&work.lanes);
        deferred.put_back(work);
    }

    pub(super) fn resume_deferred(&mut self) {
        let Some((mut work, _)) = self
            .setbacks
            .deferred
            .take_if(|(_, time)| *time <= Instant::now())
        else {
            return;
        };
        for overdue in work
            .publishes
            .extract_if(.., |waiting| waiting.since.elapsed() > PUBLISH_PATIENCE)
        {
            let detail = "Another process is holding a lock. Nothing was stored. Try again.";
            overdue.answer(Reply::Refused(
                Problem::new(Code::Unavailable, detail).into(),
            ));
        }
        for lane in &work.lanes {
            self.turns.discover(*lane, self.gathered_at);
        }
        self.waiting.put_back(work);
    }

    fn refuse_publishes(&mut self, problem: &Problem) {
        for waiting in self.waiting.publishes.drain(..) {
            waiting.answer(Reply::Refused(problem.clone().into()));
        }
    }

    pub(super) fn refuse_for_lack_of_room(&mut self) {
        let detail = "The server's disk is full. Nothing was stored. Try again later.";
        self.refuse_publishes(&Problem::new(Code::Unavailable, detail));
    }

    /// Refuses every publish that is waiting, and keeps the outcomes.
    pub(super) async fn wait_out_outage(&mut self, error: sqlx::Error) {
        self.handle.health.note_failure();
        self.gather();
        self.refuse_publishes(&error.into());
        self.pulse.try_again_soon();
        self.next_scan = Timestamp::default();
        tokio::time::sleep(PAUSE_AFTER_OUTAGE).await;
    }
}
