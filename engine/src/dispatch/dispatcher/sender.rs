//! The task that makes a request, and then those that were leased ahead for the same endpoint.

use std::sync::Arc;

use crate::{
    dispatch::{
        destination::Reception,
        handle::{Handle, Message},
        lease::{Finished, Job},
        send,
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
        let attempt = send::attempt(&job, &process).await;
        return job.finish(Some(attempt));
    }
    loop {
        let attempt = send::attempt(&job, &process).await;
        let took = attempt.finished_at.since(attempt.started_at);
        let success_took = (attempt.report.reception == Reception::Accepted).then_some(took);
        let handover = handle.gate().finish(
            job.lease.route.id,
            success_took,
            handle.as_of(attempt.finished_at),
        );
        let finished = job.finish(Some(attempt));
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
