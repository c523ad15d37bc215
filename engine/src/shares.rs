//! Sharing something scarce among applications, or among sources, without knowing how many will want it.

use crate::sync::lock;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use hookpost_model::AppId;

/// An application may never hold more than it leaves free. So one alone gets half, two get a third
/// each, and whoever comes next still finds room.
pub(crate) struct Shares<O = AppId> {
    free: usize,
    held: HashMap<O, usize>,
}

pub trait Owner: Copy + Eq + std::hash::Hash {}

impl Owner for AppId {}

impl Owner for hookpost_model::SourceId {}

impl<O: Owner> Shares<O> {
    pub fn new(capacity: usize) -> Self {
        Self {
            free: capacity,
            held: HashMap::new(),
        }
    }

    /// How much more the application may take.
    pub fn headroom(&self, app: O) -> usize {
        let held = self.held.get(&app).copied().unwrap_or(0);
        self.free.saturating_sub(held) / 2
    }

    /// `amount` must be within the headroom.
    pub fn take(&mut self, app: O, amount: usize) {
        self.free -= amount;
        *self.held.entry(app).or_default() += amount;
    }

    pub fn give_back(&mut self, app: O, amount: usize) {
        self.free += amount;
        let held = self.held.entry(app).or_default();
        *held -= amount;
        if *held == 0 {
            self.held.remove(&app);
        }
    }
}

/// Memory that applications share in that way.
pub(crate) struct SharedBytes<O = AppId>(Arc<Mutex<Shares<O>>>);

/// A part of it, which comes back when this is dropped.
pub struct HeldBytes<O: Owner = AppId> {
    shares: Arc<Mutex<Shares<O>>>,
    app: O,
    bytes: usize,
}

impl<O: Owner> SharedBytes<O> {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Shares::new(capacity).into()))
    }

    /// Holds nothing yet.
    pub fn begin(&self, app: O) -> HeldBytes<O> {
        HeldBytes {
            shares: self.0.clone(),
            app,
            bytes: 0,
        }
    }

    pub fn take(&self, app: O, bytes: usize) -> Option<HeldBytes<O>> {
        let mut held = self.begin(app);
        held.grow(bytes).then_some(held)
    }
}

impl<O: Owner> HeldBytes<O> {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Says whether there was room.
    pub(crate) fn grow(&mut self, bytes: usize) -> bool {
        let mut shares = lock(&self.shares);
        let has_room = bytes <= shares.headroom(self.app);
        if has_room {
            shares.take(self.app, bytes);
            self.bytes += bytes;
        }
        has_room
    }
}

impl<O: Owner> Drop for HeldBytes<O> {
    fn drop(&mut self) {
        lock(&self.shares).give_back(self.app, self.bytes);
    }
}
