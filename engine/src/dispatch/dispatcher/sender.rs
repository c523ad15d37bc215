//! The task that makes a request, and then those that were leased ahead for the same endpoint.

use std::sync::Arc;

use crate::{
    dispatch::{
        handle::{Handle, Message},
        send::{Finished, Job},
    },
    process::Process,
};

/// Its last outcome is its result, and the others go to the dispatcher's inbox.
pub(super) async fn send_in_turn(
    mut job: Job,
    process: Arc<Process>,
    handle: Arc<Handle>,
) -> Finished {
    if job.most_open.is_none() {
        return job.send(&process).await;
    }
    loop {
        let finished = job.send(&process).await;
        let outcome = &finished.outcome;
        let took = outcome.finished_at.since(outcome.started_at);
        let success_took = outcome.exchange.error().is_none().then_some(took);
        let now = handle.as_of(outcome.finished_at);
        let handover = handle
            .gate()
            .finish(outcome.lease.route.id, success_took, now);
        for unsent in handover.returned {
            handle.tell(Message::Finished(unsent.give_back().into()));
        }
        match handover.next {
            Some(next) => job = next,
            None => return finished,
        }
        handle.tell(Message::Finished(finished.into()));
    }
}
