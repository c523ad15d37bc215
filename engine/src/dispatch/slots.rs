//! The scheduler's capacity, as slots that come back when they are dropped.

use std::sync::{Arc, Mutex, MutexGuard};

use super::scheduler::{Capacity, Demand};
use crate::{shares::Shares, store::lane::LaneKey, sync::lock};

/// The bodies of the requests that a process has open.
const BYTES_IN_FLIGHT: usize = 64 << 20;
/// What the largest body counts as, so that any can go when its application has little else open.
pub(super) const MOST_CHARGED: usize = BYTES_IN_FLIGHT / 4;
/// Tests and checks at once. Each also holds its caller's connection, and those are fewer than slots.
const TRIALS: usize = 512;

#[derive(Clone)]
pub(super) struct Slots(Arc<Shared>);

struct Shared {
    capacity: Mutex<Capacity>,
    trials: Mutex<Shares>,
}

/// Room for one request.
pub(crate) struct Slot {
    slots: Slots,
    lane: LaneKey,
    bytes: usize,
    is_trial: bool,
}

impl Slots {
    pub fn new(max_in_flight: usize) -> Self {
        Self(Arc::new(Shared {
            capacity: Capacity::new(max_in_flight, BYTES_IN_FLIGHT).into(),
            trials: Shares::new(TRIALS).into(),
        }))
    }

    pub fn capacity(&self) -> MutexGuard<'_, Capacity> {
        lock(&self.0.capacity)
    }

    pub fn take(&self, lane: LaneKey, demand: Demand) -> Option<Slot> {
        let mut capacity = self.capacity();
        if capacity.room(lane, demand) == 0 {
            return None;
        }
        capacity.take(lane, demand.bytes);
        Some(Slot {
            slots: self.clone(),
            lane,
            bytes: demand.bytes,
            is_trial: false,
        })
    }

    /// For a test or a check, which draws on its application's share but waits for no delivery.
    pub fn take_for_trial(&self, lane: LaneKey, bytes: usize) -> Option<Slot> {
        let mut capacity = self.capacity();
        let mut trials = lock(&self.0.trials);
        if !capacity.admits(lane.app, bytes) || trials.headroom(lane.app) == 0 {
            return None;
        }
        capacity.take(lane, bytes);
        trials.take(lane.app, 1);
        Some(Slot {
            slots: self.clone(),
            lane,
            bytes,
            is_trial: true,
        })
    }
}

/// Room for more of a body than its slot was taken for.
pub(super) struct MoreBytes<'a> {
    slot: &'a Slot,
    bytes: usize,
}

impl Slot {
    pub(super) fn more_bytes(&self, bytes: usize) -> Option<MoreBytes<'_>> {
        let has_room = bytes == 0 || self.slots.capacity().take_bytes(self.lane.app, bytes);
        has_room.then(|| MoreBytes { slot: self, bytes })
    }
}

impl Drop for MoreBytes<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.slot
                .slots
                .capacity()
                .give_back_bytes(self.slot.lane.app, self.bytes);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.capacity().give_back(self.lane, self.bytes);
        if self.is_trial {
            lock(&self.slots.0.trials).give_back(self.lane.app, 1);
        }
    }
}
