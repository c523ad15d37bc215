//! The open connections, and which of them is closed when a new one needs its place.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    task::{AbortHandle, Id, JoinError, JoinSet},
    time::timeout,
};

use super::activity::{Activity, Awaited, Wait};

/// What a new connection has to send its request. Otherwise, in a burst, each would close the one
/// before it, unread.
const GRACE: Duration = Duration::from_millis(250);
/// An upload that is less behind is only on its way.
const STALLED_AFTER: Duration = Duration::from_millis(250);
/// How often a new connection looks again while none may be closed.
const RECHECK: Duration = Duration::from_millis(25);

/// It belongs to the accepting task alone, and so needs no lock.
pub struct OpenConnections {
    most: usize,
    tasks: JoinSet<()>,
    connections: HashMap<Id, Connection>,
}

struct Connection {
    activity: Arc<Activity>,
    task: AbortHandle,
}

impl OpenConnections {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            tasks: JoinSet::new(),
            connections: HashMap::new(),
        }
    }

    /// Returns once there is a place for one more. That takes time only while every connection is
    /// new, making progress or being worked on.
    pub async fn make_room(&mut self) {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.forget(ended);
        }
        while self.connections.len() >= self.most {
            self.close_one();
            if let Ok(Some(ended)) = timeout(RECHECK, self.tasks.join_next_with_id()).await {
                self.forget(ended);
            }
        }
    }

    pub fn spawn<F>(&mut self, converse: impl FnOnce(Arc<Activity>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let activity = Arc::new(Activity::new());
        let task = self.tasks.spawn(converse(activity.clone()));
        self.connections
            .insert(task.id(), Connection { activity, task });
    }

    pub async fn ended(mut self) {
        while self.tasks.join_next().await.is_some() {}
    }

    fn forget(&mut self, ended: Result<(Id, ()), JoinError>) {
        let id = ended.map_or_else(|error| error.id(), |(id, ())| id);
        self.connections.remove(&id);
    }

    /// A request that arrives at this moment is dropped as if its client had hung up, which every
    /// handler has to bear anyway.
    fn close_one(&self) {
        let waits: Vec<_> = self
            .connections
            .values()
            .filter_map(|connection| Some((connection, connection.activity.wait()?)))
            .collect();
        if let Some(connection) = first_to_close(&waits, self.most, Instant::now()) {
            connection.task.abort();
        }
    }
}

/// The longest wait for a request, since closing that loses no work. But stalled uploads go first
/// while they hold over half of all places, or they would crowd everyone else out.
fn first_to_close<C: Copy>(waits: &[(C, Wait)], most: usize, now: Instant) -> Option<C> {
    let waiting_for = |awaited| {
        waits
            .iter()
            .filter(move |(_, wait)| wait.awaited == awaited)
    };
    let stalled = waiting_for(Awaited::Body).filter(|(_, wait)| wait.since + STALLED_AFTER <= now);
    let idle = waiting_for(Awaited::Request);
    let longest = if stalled.clone().count() > most / 2 || idle.clone().next().is_none() {
        stalled.min_by_key(|(_, wait)| wait.since)
    } else {
        idle.filter(|(_, wait)| wait.opened + GRACE <= now)
            .min_by_key(|(_, wait)| wait.since)
    };
    longest.map(|(connection, _)| *connection)
}

#[cfg(test)]
mod tests {
    use super::{
        Awaited::{Body, Request},
        *,
    };

    /// Of four places. Each has its age and the length of its wait, in milliseconds.
    fn closed_among(waits: &[(Awaited, u64, u64)]) -> Option<usize> {
        let now = Instant::now() + Duration::from_secs(60);
        let wait = |&(awaited, age, waited)| Wait {
            awaited,
            opened: now - Duration::from_millis(age),
            since: now - Duration::from_millis(waited),
        };
        let waits: Vec<_> = waits.iter().map(wait).enumerate().collect();
        first_to_close(&waits, 4, now)
    }

    #[test]
    fn the_longest_idle_goes_before_an_older_upload() {
        let waits = [(Body, 9000, 9000), (Request, 9000, 10), (Request, 900, 20)];
        assert_eq!(closed_among(&waits), Some(2));
    }

    #[test]
    fn stalled_uploads_go_first_while_they_hold_over_half() {
        let mut waits = [
            (Request, 9000, 9000),
            (Body, 900, 500),
            (Body, 900, 700),
            (Body, 900, 600),
        ];
        assert_eq!(closed_among(&waits), Some(2));
        waits[1] = (Body, 900, 10);
        assert_eq!(closed_among(&waits), Some(0));
    }

    #[test]
    fn a_stalled_upload_goes_when_nothing_is_idle() {
        assert_eq!(closed_among(&[(Body, 900, 10), (Body, 900, 500)]), Some(1));
        assert_eq!(closed_among(&[(Body, 900, 10)]), None);
    }

    #[test]
    fn a_burst_of_new_connections_closes_neither_those_nor_an_upload() {
        assert_eq!(closed_among(&[(Request, 10, 10), (Body, 900, 900)]), None);
    }
}
