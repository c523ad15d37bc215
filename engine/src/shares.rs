//! Sharing something scarce among applications, without knowing how many will want it.

use std::collections::HashMap;

use hookpost_model::AppId;

/// An application may never hold more than it leaves free. So one alone gets half, two get a third
/// each, and whoever comes next still finds room.
pub(crate) struct Shares {
    free: usize,
    held: HashMap<AppId, usize>,
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self {
            free: capacity,
            held: HashMap::new(),
        }
    }

    /// How much more the application may take.
    pub fn headroom(&self, app: AppId) -> usize {
        let held = self.held.get(&app).copied().unwrap_or(0);
        self.free.saturating_sub(held) / 2
    }

    /// `amount` must be within the headroom.
    pub fn take(&mut self, app: AppId, amount: usize) {
        self.free -= amount;
        *self.held.entry(app).or_default() += amount;
    }

    pub fn give_back(&mut self, app: AppId, amount: usize) {
        self.free += amount;
        let held = self.held.entry(app).or_default();
        *held -= amount;
        if *held == 0 {
            self.held.remove(&app);
        }
    }
}
