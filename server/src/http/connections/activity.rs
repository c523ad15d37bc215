//! Whether a connection keeps the server waiting, for what, and since when.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::{Duration, Instant},
};

use axum::body::{Bytes, HttpBody};
use http_body::{Frame, SizeHint};
use hyper::body::Incoming;

/// An upload counts as stalled by how far it is behind this pace, so a trickle does not hide it.
const BYTES_A_SECOND: f64 = 64_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// The connection is idle, is in an unfinished head, or has yet to take its last answer.
    Request,
    Body,
}

#[derive(Debug, Clone, Copy)]
pub struct Wait {
    pub awaited: Awaited,
    pub since: Instant,
    /// When the connection was accepted.
    pub opened: Instant,
}

/// Written by the connection's task and read by the accepting one. It is one word, so that a
/// request takes no lock for it.
pub struct Activity {
    opened: Instant,
    /// `WORKING`, or microseconds from `opened` to the start of the wait, with `FOR_BODY` or without.
    state: AtomicU64,
}

const WORKING: u64 = u64::MAX;
const FOR_BODY: u64 = 1 << 63;

impl Activity {
    /// Idle, from now.
    pub fn new() -> Self {
        Self {
            opened: Instant::now(),
            state: AtomicU64::new(0),
        }
    }

    pub fn note_work(&self) {
        self.state.store(WORKING, Relaxed);
    }

    pub fn note_idle(&self) {
        self.state.store(self.micros_to(Instant::now()), Relaxed);
    }

    fn note_wait_for_body(&self, since: Instant) {
        self.state.store(self.micros_to(since) | FOR_BODY, Relaxed);
    }

    fn micros_to(&self, time: Instant) -> u64 {
        time.duration_since(self.opened).as_micros() as u64
    }

    /// None while the server is working on a request.
    pub fn wait(&self) -> Option<Wait> {
        let state = self.state.load(Relaxed);
        if state == WORKING {
            return None;
        }
        let awaited = match state & FOR_BODY {
            0 => Awaited::Request,
            _ => Awaited::Body,
        };
        let since = self.opened + Duration::from_micros(state & !FOR_BODY);
        Some(Wait {
            awaited,
            since,
            opened: self.opened,
        })
    }
}

/// A request's body, which notes when its reader has to wait.
pub struct Upload {
    body: Incoming,
    activity: Arc<Activity>,
    /// The time that the bytes so far account for. None until the first wait.
    on_pace_until: Option<Instant>,
}

impl Upload {
    pub fn new(body: Incoming, activity: Arc<Activity>) -> Self {
        Self {
            body,
            activity,
            on_pace_until: None,
        }
    }

    fn note_arrival(&mut self, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND);
        // A fast start earns no time in advance.
        self.on_pace_until = self
            .on_pace_until
            .map(|until| Instant::now().min(until + earned));
    }
}

impl HttpBody for Upload {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context) else {
            let since = *self.on_pace_until.get_or_insert_with(Instant::now);
            self.activity.note_wait_for_body(since);
            return Poll::Pending;
        };
        self.activity.note_work();
        if let Some(Ok(frame)) = &frame {
            self.note_arrival(frame.data_ref().map_or(0, Bytes::len));
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
