//! Connections that wait for another request. Their number is bounded, so that no set of receivers
//! can use up the process's files.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use super::connection::Connection;
use crate::sync::lock;

/// Many receivers close an idle connection after five seconds, and a request racing that would fail.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Pool {
    capacity: usize,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// The most recently used is last.
    by_origin: HashMap<String, Vec<Idle>>,
    count: usize,
}

struct Idle {
    connection: Connection,
    since: Instant,
}

impl Idle {
    fn is_usable(&mut self) -> bool {
        self.since.elapsed() < IDLE_TIMEOUT && self.connection.is_reusable()
    }
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            contents: Mutex::default(),
        }
    }

    pub fn take(&self, origin: &str) -> Option<Connection> {
        loop {
            let mut idle = self.pop(origin)?;
            if idle.is_usable() {
                return Some(idle.connection);
            }
        }
    }

    fn pop(&self, origin: &str) -> Option<Idle> {
        let mut contents = lock(&self.contents);
        let idle = contents.by_origin.get_mut(origin)?.pop()?;
        contents.count -= 1;
        Some(idle)
    }

    /// Closes the connection instead, if it is spent or the pool is full.
    pub fn put(&self, origin: &str, mut connection: Connection) {
        if !connection.is_reusable() {
            return;
        }
        let mut contents = lock(&self.contents);
        if contents.count < self.capacity {
            contents.count += 1;
            let idle = Idle {
                connection,
                since: Instant::now(),
            };
            contents
                .by_origin
                .entry(origin.into())
                .or_default()
                .push(idle);
        }
    }

    pub fn close_stale(&self) {
        let mut stale = Vec::new();
        let mut contents = lock(&self.contents);
        contents.by_origin.retain(|_, waiting| {
            stale.extend(waiting.extract_if(.., |idle| !idle.is_usable()));
            !waiting.is_empty()
        });
        contents.count -= stale.len();
        // Closing thousands of sockets takes a while, and requests should not wait for it.
        drop(contents);
    }
}
