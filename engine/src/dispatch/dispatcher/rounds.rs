//! The rounds that are under way. An application is in one at a time, but its next may ask for the
//! lock while the last commits, which saves a round trip between the two.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use hookpost_model::AppId;
use tokio::task::{self, JoinSet};

use crate::dispatch::{
    lease::Outcome,
    round::{Ending, Round},
    work::Work,
};

/// Every round costs the database a commit, so one begins beside others only for this much.
const WORTH_OVERLAPPING: usize = 32;
const SPARE_CORES_FROM: usize = 4;
/// If even the shortest rounds take this long, their time goes into waiting.
const DISTANT: Duration = Duration::from_millis(4);
const FORGOTTEN_EACH_ROUND: Duration = Duration::from_micros(100);
/// While a round is under way, looking this often costs less than waking for each arrival.
pub(super) const LOOK_AGAIN: Duration = Duration::from_millis(1);

pub(super) struct Rounds {
    tasks: JoinSet<Vec<(Work, Ending)>>,
    running: HashMap<task::Id, Running>,
    most: usize,
    has_spare_cores: bool,
    /// About how long the shortest of the recent rounds took.
    quickest: Duration,
}

struct Running {
    /// In order.
    apps: Vec<AppId>,
    is_committing: Arc<AtomicBool>,
    since: std::time::Instant,
}

impl Rounds {
    pub fn new(most: usize) -> Self {
        let has_spare_cores =
            std::thread::available_parallelism().is_ok_and(|cores| cores.get() >= SPARE_CORES_FROM);
        Self {
            tasks: JoinSet::new(),
            running: HashMap::new(),
            most,
            has_spare_cores,
            quickest: Duration::ZERO,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// On a small machine with its database close by, more and smaller rounds cost more than they gain.
    pub fn has_room(&self) -> bool {
        self.running.len() < self.most && (self.has_spare_cores || self.quickest > DISTANT)
    }

    pub fn is_busy_with(&self, app: AppId) -> bool {
        self.running.values().any(|round| {
            !round.is_committing.load(Relaxed) && round.apps.binary_search(&app).is_ok()
        })
    }

    pub fn has(&self, app: AppId) -> bool {
        self.running
            .values()
            .any(|round| round.apps.binary_search(&app).is_ok())
    }

    /// Whether another may begin. A publish to several applications might never find them all free,
    /// so while one waits, the rounds run out.
    pub fn admit(&self, waiting: &Work) -> bool {
        let of_publishes = || {
            waiting
                .publishes
                .iter()
                .map(|waiting| waiting.publish.apps())
        };
        let apps = of_publishes()
            .flatten()
            .copied()
            .chain(waiting.outcomes.iter().map(Outcome::app));
        let mut free = apps.filter(|app| !self.is_busy_with(*app));
        self.is_empty()
            || (self.has_room()
                && of_publishes().all(|apps| apps.len() <= 1)
                && free.nth(WORTH_OVERLAPPING - 1).is_some())
    }

    pub fn begin(&mut self, round: Round, work: Work) {
        let running = Running {
            apps: work.applications(),
            is_committing: round.is_committing.clone(),
            since: std::time::Instant::now(),
        };
        self.running
            .insert(self.tasks.spawn(round.run_in_parts(work)).id(), running);
    }

    /// None if none is under way. A panic ends the dispatcher, and with it the process.
    pub async fn next_to_end(&mut self) -> Option<Vec<(Work, Ending)>> {
        let (id, endings) = self
            .tasks
            .join_next_with_id()
            .await?
            .expect("a round does not panic");
        let took = self.running.remove(&id)?.since.elapsed();
        self.quickest = took.min(self.quickest + FORGOTTEN_EACH_ROUND);
        Some(endings)
    }
}
