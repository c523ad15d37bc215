//! Moving through the feed, a bounded stretch at a time.

use hookpost_model::{AppId, EventId, FeedEvent, Names, Result, event_type, limits};

use super::cursor;
use crate::{
    operations::{Engine, answers},
    shares::HeldBytes,
    store::feed::{self, Heading},
};

/// One read examines at most `WINDOWS` times this many events.
const WINDOW_ROWS: usize = 1000;
const WINDOWS: usize = 10;
/// A body is in memory as a row, as an event and as JSON.
const COPIES: usize = 3;

pub(super) struct Reader {
    pub app: AppId,
    pub is_a_customer: bool,
    /// Empty means all.
    pub types: Names,
    pub limit: usize,
    pub position: EventId,
    /// Until the first read of one who named no place, and so cannot have missed anything.
    pub is_new: bool,
}

pub(super) struct Stretch {
    pub events: Vec<FeedEvent>,
    pub reached_the_end: bool,
}

/// The events of a page, before their bodies are loaded.
struct Chosen {
    ids: Vec<EventId>,
    bytes: usize,
    room: HeldBytes,
}

impl Reader {
    pub async fn read(&mut self, engine: &Engine) -> Result<Stretch> {
        let start = self.position;
        let mut chosen = Chosen {
            ids: Vec::new(),
            bytes: 0,
            room: engine.answers.begin(self.app),
        };
        let reached_the_end = self.choose(engine, &mut chosen).await?;
        let events = feed::events(engine.db.read(), chosen.ids).await?;
        // Asked last, so that retention cannot take an event between the asking and the reading.
        let horizon = feed::horizon(engine.db.read(), self.app).await?;
        if !std::mem::take(&mut self.is_new) && horizon > start {
            return Err(cursor::expired());
        }
        self.position = self.position.max(horizon);
        Ok(Stretch {
            events,
            reached_the_end,
        })
    }

    /// Says whether it has examined every event.
    async fn choose(&mut self, engine: &Engine, chosen: &mut Chosen) -> Result<bool> {
        // Without a type, the first few events are nearly always the page.
        let mut rows = if self.types.0.is_empty() {
            self.limit
        } else {
            WINDOW_ROWS
        };
        for _ in 0..WINDOWS {
            let window = feed::headings_after(
                engine.db.read(),
                self.app,
                self.position,
                rows,
                self.is_a_customer,
                engine.now(),
            )
            .await?;
            for heading in &window {
                if self.wants(heading) && !chosen.add(heading) {
                    return if chosen.ids.is_empty() {
                        Err(answers::no_room())
                    } else {
                        Ok(false)
                    };
                }
                self.position = heading.id;
                if chosen.ids.len() == self.limit {
                    return Ok(false);
                }
            }
            if window.len() < rows {
                return Ok(true);
            }
            rows = WINDOW_ROWS;
        }
        Ok(false)
    }

    fn wants(&self, heading: &Heading) -> bool {
        !heading.is_left_out && event_type::is_subscribed(&self.types.0, &heading.event_type)
    }
}

impl Chosen {
    /// Says whether it fitted, into the page and into the memory for answers.
    fn add(&mut self, heading: &Heading) -> bool {
        let size = heading.size as usize;
        let bytes = self.bytes + size;
        let fits = bytes <= answers::FREE_BYTES / 2
            // One from a source may be larger than a page, and goes alone.
            || ((bytes <= limits::FEED_PAGE_BYTES || self.ids.is_empty()) && self.room.grow(size.min(limits::FEED_PAGE_BYTES) * COPIES));
        if fits {
            self.ids.push(heading.id);
            self.bytes = bytes;
        }
        fits
    }
}
