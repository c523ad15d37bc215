//! A provider's request: finding its source, and storing what it verifiably says.
//!
//! A busy source costs no look-up. As with a key, the round that stores its events checks that no
//! source has changed since it was read, and a refusal is checked against the store.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use hookpost_model::{Code, MINUTE, NewEvent, Problem, Result, SourceId, Timestamp, limits};

use crate::{
    dispatch::{Audience, Publish},
    operations::{admission::Admissions, nouns::Sources},
    providers::{Answer, Received, Receiver, Request},
    shares::HeldBytes,
    store::{
        refusals::RefusalRow,
        sources::{self, SourceRow},
    },
    sync::lock,
};

/// Verifying and parsing more would hold up the other requests of its thread.
const INLINE_BYTES: usize = 256 << 10;
/// A flood's refusals wait this long, so that it takes little of the processor.
const FLOOD_DELAY: Duration = Duration::from_millis(100);
/// How long a source is believed while it is flooded, and how long one is remembered at all.
const RECHECK: Duration = Duration::from_secs(1);
const REMEMBERED: Duration = MINUTE;

pub(in crate::operations) struct Doors {
    /// Strangers can post here, so this is apart from the room for publishes.
    admissions: Admissions<SourceId>,
    /// By their tokens.
    known: Mutex<HashMap<String, Arc<Known>>>,
}

impl Default for Doors {
    fn default() -> Self {
        Self {
            admissions: Admissions::of_bodies_up_to(limits::INBOUND_BYTES),
            known: Mutex::default(),
        }
    }
}

struct Known {
    row: SourceRow,
    receiver: Receiver,
    keys_version: i64,
    read_at: Timestamp,
}

/// A request whose source is known, and whose body has yet to be read.
pub struct Arrival {
    source: Arc<Known>,
    room: Option<Arc<HeldBytes<SourceId>>>,
}

enum Verdict {
    Events(Arc<[NewEvent]>),
    Handshake(Answer),
}

impl Sources<'_> {
    pub async fn arrival(self, token: &str) -> Result<Arrival> {
        let token = token.trim().to_ascii_lowercase();
        let holds = |known: &&Arc<Known>| {
            known.keys_version == self.dispatcher.keys_version()
                && self.now() < known.read_at + REMEMBERED
        };
        let remembered = lock(&self.doors.known).get(&token).filter(holds).cloned();
        let source = match remembered {
            Some(known) => known,
            None => Box::pin(self.read(&token)).await?,
        };
        Ok(Arrival { source, room: None })
    }

    /// The room is held until the events are stored.
    pub fn admit(self, arrival: &mut Arrival, bytes: usize) -> Result<()> {
        self.doors
            .admissions
            .admit(arrival.source.row.id, &mut arrival.room, bytes)
    }

    /// Returns once the request's events are committed.
    pub async fn receive(self, arrival: Arrival, request: Request) -> Result<Answer> {
        let request = Arc::new(request);
        match self.take_in(&arrival, &request).await {
            Ok(answer) => Ok(answer),
            Err(problem) => {
                let (size, head) = (
                    request.body.len(),
                    Request {
                        headers: request.headers.clone(),
                        ..Request::default()
                    },
                );
                drop(request);
                Err(self.refuse(arrival, &head, size, problem).await)
            }
        }
    }

    /// Notes a refusal for the source's owner, and gives it back.
    pub async fn refuse(
        self,
        Arrival { source, room }: Arrival,
        head: &Request,
        size: usize,
        problem: Problem,
    ) -> Problem {
        drop(room);
        let Known { row, receiver, .. } = &*source;
        let refusal = RefusalRow::new(row.id, self.new_id(), &problem, &head.headers, size);
        self.chores
            .note_refused(refusal, row.active && receiver.is_signed(head));
        if self.chores.is_flooded(row.id) {
            tokio::time::sleep(FLOOD_DELAY).await;
        }
        problem
    }

    async fn take_in(self, arrival: &Arrival, request: &Arc<Request>) -> Result<Answer> {
        let mut source = arrival.source.clone();
        let mut verdict = self.judge(&source, request).await;
        let is_believed = matches!(verdict, Ok(Verdict::Events(_)))
            || (self.now() < source.read_at + RECHECK && self.chores.is_flooded(source.row.id));
        if !is_believed {
            let current = Box::pin(self.read(&source.row.token)).await?;
            if current.row != source.row {
                verdict = self.judge(&current, request).await;
            }
            source = current;
        }
        let answer = match verdict? {
            Verdict::Handshake(answer) => return Ok(answer),
            Verdict::Events(events) if events.is_empty() => source.receiver.answer(),
            Verdict::Events(events) => {
                // Each item of a list keeps the request's headers, and so may be far larger than it came.
                let mut room_for_items = None;
                if events.len() > 1 {
                    let bytes = events
                        .iter()
                        .filter_map(|event| event.origin.as_ref())
                        .map(|origin| origin.request.len())
                        .sum();
                    self.doors
                        .admissions
                        .admit(source.row.id, &mut room_for_items, bytes)?;
                }
                let (source, events) = (&source, &events);
                let make = |was_stale: bool| async move {
                    let events = if was_stale {
                        Box::pin(self.confirmed(source, request, events)).await?
                    } else {
                        events.clone()
                    };
                    let mut publish =
                        Publish::new(source.row.application_id, events, Audience::Subscribers);
                    publish.keys_version = (!was_stale).then_some(source.keys_version);
                    publish._admission = arrival.room.clone().map(|room| room as _);
                    Ok(publish)
                };
                self.dispatcher.publish_anew(make).await?;
                source.receiver.answer()
            }
        };
        self.chores.note_received(source.row.id, self.now());
        Ok(answer)
    }

    /// The events by the source as it is now.
    async fn confirmed(
        self,
        source: &Known,
        request: &Arc<Request>,
        events: &Arc<[NewEvent]>,
    ) -> Result<Arc<[NewEvent]>> {
        let current = self.read(&source.row.token).await?;
        if current.row == source.row {
            return Ok(events.clone());
        }
        Ok(match self.judge(&current, request).await? {
            Verdict::Events(events) => events,
            Verdict::Handshake(_) => Arc::default(),
        })
    }

    async fn judge(self, source: &Arc<Known>, request: &Arc<Request>) -> Result<Verdict> {
        if !source.row.active {
            return Err(Problem::new(
                Code::Unavailable,
                "This source is paused. Resume it, and have the provider send this again.",
            ));
        }
        let (is_large, source, request, now) = (
            request.body.len() > INLINE_BYTES,
            source.clone(),
            request.clone(),
            self.now(),
        );
        let receive = move || source.receiver.receive(&request, now);
        let received = match is_large {
            true => tokio::task::spawn_blocking(receive).await.map_err(|_| {
                Problem::new(Code::Unavailable, "This server is stopping. Send it again.")
            })?,
            false => receive(),
        };
        Ok(match received? {
            Received::Events(events) => Verdict::Events(events.into()),
            Received::Handshake(answer) => Verdict::Handshake(answer),
        })
    }

    async fn read(self, token: &str) -> Result<Arc<Known>> {
        // Read first, so that a change during the look-up outdates what that finds.
        let (keys_version, read_at) = (self.dispatcher.keys_version(), self.now());
        let is_a_token = token.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let found = if is_a_token {
            sources::with_token(self.db.read(), token).await?
        } else {
            None
        };
        let mut known = lock(&self.doors.known);
        known.remove(token);
        let row = found.ok_or_else(|| {
            Problem::new(
                Code::NotFound,
                "No source has this URL. Copy it again from the source's screen.",
            )
        })?;
        let source = Arc::new(Known {
            receiver: row.receiver(&self.vault).map_err(Problem::unreadable)?,
            row,
            keys_version,
            read_at,
        });
        if known.len() == known.capacity() {
            known.retain(|_, known| read_at < known.read_at + REMEMBERED);
        }
        known.insert(token.into(), source.clone());
        Ok(source)
    }
}
