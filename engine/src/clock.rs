use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use hookpost_model::Timestamp;
use tokio::sync::watch;

use crate::sync::lock;

/// A greater difference between this machine's time and the database's is worth a warning.
const NOTABLE_SKEW: Duration = Duration::from_secs(15);

/// The time that ids, schedules, leases and retention go by. A request's timeout always runs on real time.
#[derive(Clone)]
pub enum Clock {
    Real(Arc<RealClock>),
    Manual(ManualClock),
}

/// The machine's time, until a database has told its own. All processes then agree, however their
/// machines are set.
#[derive(Default)]
pub struct RealClock(Mutex<Option<Reading>>);

#[derive(Clone, Copy)]
struct Reading {
    store_time: Timestamp,
    taken_at: Instant,
    is_skewed: bool,
}

impl Reading {
    fn time_at(self, instant: Instant) -> Timestamp {
        self.store_time + instant.saturating_duration_since(self.taken_at)
    }
}

fn machine_time() -> Timestamp {
    Timestamp::default()
        + SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
}

impl Default for Clock {
    fn default() -> Self {
        Self::Real(Arc::default())
    }
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            Self::Real(clock) => {
                lock(&clock.0).map_or_else(machine_time, |reading| reading.time_at(Instant::now()))
            }
            Self::Manual(clock) => *clock.0.borrow(),
        }
    }

    /// Takes a time that the database gave at some moment since `asked_at`. The clock moves only as
    /// far as that proves it wrong, so a slow answer never sets it back.
    pub(crate) fn follow(&self, store_time: Option<Timestamp>, asked_at: Instant) {
        let (Self::Real(clock), Some(store_time)) = (self, store_time) else {
            return;
        };
        let now = Instant::now();
        let mut last = lock(&clock.0);
        // Both sides round to milliseconds.
        let rounding = Duration::from_millis(2);
        let mut reading = match *last {
            Some(known) if known.time_at(asked_at) > store_time + rounding => Reading {
                store_time,
                taken_at: asked_at,
                ..known
            },
            Some(known) if known.time_at(now) >= store_time => known,
            known => Reading {
                store_time,
                taken_at: now,
                is_skewed: known.is_some_and(|known| known.is_skewed),
            },
        };
        let seconds = seconds_ahead_of(reading.time_at(now));
        let is_skewed = seconds.abs() > NOTABLE_SKEW.as_secs_f64();
        if is_skewed && !reading.is_skewed {
            tracing::warn!(
                seconds,
                "this machine's clock differs from the database's, which is the one that counts. Check both"
            );
        }
        reading.is_skewed = is_skewed;
        *last = Some(reading);
    }

    /// How many seconds this machine is ahead of the database.
    pub fn skew(&self) -> f64 {
        match self {
            Self::Real(clock) if lock(&clock.0).is_some() => seconds_ahead_of(self.now()),
            _ => 0.0,
        }
    }

    pub(crate) async fn sleep_until(&self, time: Timestamp) {
        match self {
            Self::Real(_) => tokio::time::sleep(time.since(self.now())).await,
            Self::Manual(clock) => _ = clock.0.subscribe().wait_for(|now| *now >= time).await,
        }
    }
}

fn seconds_ahead_of(time: Timestamp) -> f64 {
    (machine_time().millis() - time.millis()) as f64 / 1000.0
}

/// A clock that moves only when it is told to.
#[derive(Clone)]
pub struct ManualClock(Arc<watch::Sender<Timestamp>>);

impl ManualClock {
    pub fn starting_at(time: Timestamp) -> Self {
        Self(Arc::new(watch::Sender::new(time)))
    }

    pub fn advance(&self, by: Duration) {
        self.0.send_modify(|now| *now = *now + by);
    }
}
