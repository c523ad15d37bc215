//! What the dispatcher does when a round does not go through, so that whatever stopped it stops
//! nothing else.

use std::time::Duration;

use hookpost_model::{Code, Problem, Timestamp};
use tokio::time::Instant;

use super::Dispatcher;
use crate::dispatch::{
    round::Ending,
    work::{Reply, Work},
};

const PAUSE_AFTER_OUTAGE: Duration = Duration::from_millis(250);
/// After a lock was waited for in vain, locked applications are passed over for as long as a paused
/// process can hold one. Doing so always would starve an application that others keep busy.
const SKIPPING: Duration = Duration::from_secs(5);
const RETRY_SKIPPED: Duration = Duration::from_millis(20);
/// How long a publish may be put off.
const PUBLISH_PATIENCE: Duration = Duration::from_secs(10);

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
    /// The error is that of an outage.
    pub(super) fn end_round(&mut self, endings: Vec<(Work, Ending)>) -> sqlx::Result<()> {
        let mut result = Ok(());
        for (work, ending) in endings {
            match ending {
                Ending::Committed(committed) => self.conclude(work, *committed),
                Ending::Untried => self.waiting.put_back(work),
                Ending::PassedOver => self.defer(work),
                Ending::HeldUp(error) => {
                    tracing::warn!(%error, "another transaction is holding its locks for long");
                    self.setbacks.skipping_until = Some(Instant::now() + SKIPPING);
                    self.defer(work);
                }
                Ending::Refused(error) => self.set_aside(work, &error),
                Ending::Outage(error) => {
                    self.waiting.put_back(work);
                    result = Err(error);
                }
            }
        }
        self.wake_again();
        result
    }

    fn set_aside(&mut self, mut work: Work, error: &sqlx::Error) {
        let application = work.applications().pop().map(tracing::field::display);
        tracing::error!(application, %error, "the database refused a row");
        for waiting in work.publishes {
            let detail = "The database cannot hold this event's subject or idempotency key. Use plainer text.";
            waiting.answer(Reply::Refused(Problem::new(Code::Invalid, detail)));
        }
        // A database that is not UTF-8 may still take plainer words.
        let attempt = work
            .outcomes
            .first_mut()
            .and_then(|outcome| outcome.attempt.as_mut());
        if let Some(failure) = attempt
            .and_then(|attempt| attempt.report.failure.as_mut())
            .filter(|failure| !failure.detail.is_ascii())
        {
            failure.detail.retain(|character| character.is_ascii());
            self.waiting.outcomes.append(&mut work.outcomes);
        }
        // The next scan finds such a lane again. Such a lease runs out, and its delivery is tried again.
        work.turns
            .iter()
            .for_each(|turn| self.turns.leave(turn.lane));
        work.outcomes
            .iter()
            .for_each(|outcome| self.retire(outcome));
    }

    fn defer(&mut self, work: Work) {
        if work.is_empty() {
            return;
        }
        work.turns
            .iter()
            .for_each(|turn| self.turns.leave(turn.lane));
        let later = || (Work::default(), Instant::now() + RETRY_SKIPPED);
        let (deferred, _) = self.setbacks.deferred.get_or_insert_with(later);
        deferred.turns.extend(&work.turns);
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
            overdue.answer(Reply::Refused(Problem::new(Code::Unavailable, detail)));
        }
        for turn in &work.turns {
            self.turns.discover(turn.lane, self.gathered_at);
        }
        self.waiting.put_back(work);
    }

    fn refuse_publishes(&mut self, problem: &Problem) {
        for waiting in self.waiting.publishes.drain(..) {
            waiting.answer(Reply::Refused(problem.clone()));
        }
    }

    pub(super) fn refuse_for_lack_of_room(&mut self) {
        let detail = "The server's disk is full. Nothing was stored. Try again later.";
        self.refuse_publishes(&Problem::new(Code::Unavailable, detail));
    }

    /// Refuses every publish that is waiting, and keeps the outcomes.
    pub(super) async fn wait_out_outage(&mut self, error: sqlx::Error) {
        self.handle.writability.note_failure();
        self.gather();
        self.refuse_publishes(&error.into());
        self.pulse.try_again_soon();
        self.next_scan = Timestamp::default();
        tokio::time::sleep(PAUSE_AFTER_OUTAGE).await;
    }
}
