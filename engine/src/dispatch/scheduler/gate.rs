//! Leases that were taken ahead. Each waits here until one of its endpoint's requests ends, so that
//! the next request need not wait for a commit.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use hookpost_model::{EndpointId, Timestamp};

/// How long a lease may wait. It bounds how late another process's change takes effect, and how long
/// a delivery that was never sent refuses to be given up.
const PATIENCE: Duration = Duration::from_millis(250);
/// Behind slower answers, leases would only run out of patience.
const QUICK_ANSWER: Duration = Duration::from_millis(100);
const QUICK_FOR: Duration = Duration::from_secs(1);

/// A moment, and how many changes this process had committed by then.
#[derive(Debug, Clone, Copy)]
pub(in crate::dispatch) struct AsOf {
    pub time: Timestamp,
    pub changes: u64,
}

impl AsOf {
    fn still_holds(self, now: Self) -> bool {
        self.changes == now.changes && now.time < self.time + PATIENCE
    }
}

struct Traffic<Job> {
    open: usize,
    most_open: usize,
    waiting: VecDeque<(Job, AsOf)>,
    quick_until: Option<Timestamp>,
}

impl<Job> Traffic<Job> {
    /// Those behind an outdated lease go back with it, so that none overtakes.
    fn take_if_outdated(&mut self, now: AsOf) -> Vec<Job> {
        match self.waiting.front() {
            Some((_, leased)) if !leased.still_holds(now) => self.take_waiting(),
            _ => Vec::new(),
        }
    }

    fn take_waiting(&mut self) -> Vec<Job> {
        self.waiting.drain(..).map(|(job, _)| job).collect()
    }
}

/// What follows the end of a request.
pub(in crate::dispatch) struct Handover<Job> {
    pub next: Option<Job>,
    /// These go back to the queue, unsent.
    pub returned: Vec<Job>,
}

pub(in crate::dispatch) struct Gate<Job> {
    endpoints: HashMap<EndpointId, Traffic<Job>>,
    next_sweep: Option<Timestamp>,
}

impl<Job> Default for Gate<Job> {
    fn default() -> Self {
        Self {
            endpoints: HashMap::new(),
            next_sweep: None,
        }
    }
}

impl<Job> Gate<Job> {
    /// Whether its last request was a quick success, and not long ago.
    pub fn is_quick(&self, endpoint: EndpointId, now: Timestamp) -> bool {
        self.endpoints
            .get(&endpoint)
            .is_some_and(|traffic| traffic.quick_until > Some(now))
    }

    /// Gives the job back if it may start at once.
    pub fn admit(
        &mut self,
        endpoint: EndpointId,
        most_open: usize,
        job: Job,
        leased: AsOf,
    ) -> Option<Job> {
        let idle = || Traffic {
            open: 0,
            most_open,
            waiting: VecDeque::new(),
            quick_until: None,
        };
        let traffic = self.endpoints.entry(endpoint).or_insert_with(idle);
        traffic.most_open = most_open;
        self.next_sweep.get_or_insert(leased.time + PATIENCE);
        if traffic.open < most_open && traffic.waiting.is_empty() {
            traffic.open += 1;
            return Some(job);
        }
        traffic.waiting.push_back((job, leased));
        None
    }

    /// Ends a request that was admitted. `success_took` is none for a failure, after which the
    /// lane's row must decide what is sent.
    pub fn finish(
        &mut self,
        endpoint: EndpointId,
        success_took: Option<Duration>,
        now: AsOf,
    ) -> Handover<Job> {
        let traffic = self
            .endpoints
            .get_mut(&endpoint)
            .expect("an open request keeps its entry");
        let is_quick = success_took.is_some_and(|took| took < QUICK_ANSWER);
        traffic.quick_until = is_quick.then(|| now.time + QUICK_FOR);
        let returned = match success_took {
            Some(_) => traffic.take_if_outdated(now),
            None => traffic.take_waiting(),
        };
        let next = traffic
            .waiting
            .pop_front_if(|_| traffic.open <= traffic.most_open);
        traffic.open -= usize::from(next.is_none());
        Handover {
            next: next.map(|(job, _)| job),
            returned,
        }
    }

    pub fn next_sweep(&self) -> Option<Timestamp> {
        self.next_sweep
    }

    /// Gives the leases that have waited too long, and forgets idle endpoints.
    pub fn sweep(&mut self, now: AsOf) -> Vec<Job> {
        if self.next_sweep.is_none_or(|due| now.time < due) {
            return Vec::new();
        }
        let returned = self
            .endpoints
            .values_mut()
            .flat_map(|traffic| traffic.take_if_outdated(now))
            .collect();
        self.endpoints
            .retain(|_, traffic| traffic.open > 0 || traffic.quick_until > Some(now.time));
        let oldest = self
            .endpoints
            .values()
            .filter_map(|traffic| Some(traffic.waiting.front()?.1.time))
            .min();
        self.next_sweep =
            (!self.endpoints.is_empty()).then(|| oldest.unwrap_or(now.time) + PATIENCE);
        returned
    }

    pub fn take_waiting_of(&mut self, endpoint: EndpointId) -> Vec<Job> {
        self.endpoints
            .get_mut(&endpoint)
            .map_or_else(Vec::new, Traffic::take_waiting)
    }

    pub fn take_all_waiting(&mut self) -> Vec<Job> {
        self.endpoints
            .values_mut()
            .flat_map(Traffic::take_waiting)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use hookpost_testkit::seeded;
    use proptest::{collection::vec, prelude::*};

    use super::*;

    #[derive(Debug, Clone)]
    enum Step {
        Lease { most_open: usize },
        Finish { succeeds: bool },
        Wait(u64),
        Change,
    }

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            6 => (1..4usize).prop_map(|most_open| Step::Lease { most_open }),
            4 => prop::bool::weighted(0.8).prop_map(|succeeds| Step::Finish { succeeds }),
            1 => (0..300u64).prop_map(Step::Wait),
            1 => Just(Step::Change),
        ]
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn each_lease_starts_in_order_within_the_limit_and_fresh_or_else_comes_back(steps in vec(step(), 0..100)) {
            const ENDPOINT: EndpointId = EndpointId(7);
            let mut gate = Gate::default();
            let mut now = AsOf { time: Timestamp::default(), changes: 0 };
            let (mut leases, mut started, mut returned) = (Vec::new(), Vec::new(), Vec::new());
            let (mut open, mut limit) = (0, 0);
            for step in steps {
                let next = match step {
                    Step::Lease { most_open } => {
                        limit = most_open;
                        leases.push(now);
                        gate.admit(ENDPOINT, limit, leases.len() - 1, now)
                    }
                    Step::Finish { succeeds } if open > 0 => {
                        open -= 1;
                        let handover = gate.finish(ENDPOINT, succeeds.then_some(Duration::ZERO), now);
                        prop_assert!(succeeds || handover.next.is_none());
                        returned.extend(handover.returned);
                        handover.next
                    }
                    Step::Finish { .. } => None,
                    Step::Wait(millis) => {
                        now.time = now.time + Duration::from_millis(millis);
                        returned.extend(gate.sweep(now));
                        let waits = |job: &usize| !started.contains(job) && !returned.contains(job);
                        prop_assert!((0..leases.len()).filter(waits).all(|job| now.time < leases[job].time + PATIENCE));
                        None
                    }
                    Step::Change => {
                        now.changes += 1;
                        None
                    }
                };
                if let Some(job) = next {
                    open += 1;
                    prop_assert!(open <= limit && leases[job].still_holds(now));
                    started.push(job);
                }
                prop_assert!(open > 0 || started.len() + returned.len() == leases.len(), "a lease waits for nothing");
            }
            prop_assert!(started.is_sorted());
            let mut all = [started, returned, gate.take_all_waiting()].concat();
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..leases.len()));
        }
    }
}
