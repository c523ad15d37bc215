//! The scheduler's budget, as slots that come back when they are dropped.

use std::sync::{Arc, Mutex, MutexGuard};

use super::scheduler::{Budget, Demand};
use crate::{store::lane::LaneKey, sync::lock};

/// The bodies of the requests that a process has open.
const BYTES_IN_FLIGHT: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Slots(Arc<Mutex<Budget>>);

/// Room for one request.
pub(crate) struct Slot {
    slots: Slots,
    lane: LaneKey,
    bytes: usize,
}

impl Slots {
    pub fn new(max_in_flight: usize) -> Self {
        Self(Arc::new(Budget::new(max_in_flight, BYTES_IN_FLIGHT).into()))
    }

    pub fn budget(&self) -> MutexGuard<'_, Budget> {
        lock(&self.0)
    }

    pub fn take(&self, lane: LaneKey, demand: Demand) -> Option<Slot> {
        self.take_if(lane, demand.bytes, |budget| budget.room(lane, demand) > 0)
    }

    /// For a test or a check, which draws on its application's share but waits for no delivery.
    pub fn take_for_trial(&self, lane: LaneKey, bytes: usize) -> Option<Slot> {
        self.take_if(lane, bytes, |budget| budget.admits(lane.app, bytes))
    }

    fn take_if(
        &self,
        lane: LaneKey,
        bytes: usize,
        has_room: impl FnOnce(&Budget) -> bool,
    ) -> Option<Slot> {
        let mut budget = self.budget();
        if !has_room(&budget) {
            return None;
        }
        budget.take(lane, bytes);
        Some(Slot {
            slots: self.clone(),
            lane,
            bytes,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.budget().give_back(self.lane, self.bytes);
    }
}
