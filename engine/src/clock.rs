use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use hookpost_model::Timestamp;
use tokio::sync::watch;

/// The time that schedules, leases and retention go by. A request's timeout always runs on real time.
#[derive(Clone)]
pub enum Clock {
    System,
    Manual(ManualClock),
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            Self::System => {
                Timestamp::default()
                    + SystemTime::now()
                        .duration_since(UNIX_EPOCH)
                        .unwrap_or_default()
            }
            Self::Manual(clock) => *clock.0.borrow(),
        }
    }

    pub(crate) async fn sleep_until(&self, time: Timestamp) {
        match self {
            Self::System => tokio::time::sleep(time.since(self.now())).await,
            Self::Manual(clock) => _ = clock.0.subscribe().wait_for(|now| *now >= time).await,
        }
    }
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
