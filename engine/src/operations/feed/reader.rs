//! Moving through the feed, a bounded stretch at a time.

use hookpost_model::{AppId, EventId, FeedEvent, Names, event_type, limits};

use crate::{
    process::Process,
    store::feed::{self, Heading},
};

/// One read examines at most `WINDOWS` times this many events.
const WINDOW_ROWS: usize = 1000;
const WINDOWS: usize = 10;

pub(super) struct Reader {
    pub app: AppId,
    /// Empty means all.
    pub types: Names,
    pub limit: usize,
    pub position: EventId,
}

pub(super) struct Stretch {
    pub events: Vec<FeedEvent>,
    pub reached_the_end: bool,
}

/// The events of a page, before their bodies are loaded.
#[derive(Default)]
struct Chosen {
    ids: Vec<EventId>,
    bytes: usize,
}

impl Reader {
    pub async fn read(&mut self, process: &Process) -> sqlx::Result<Stretch> {
        let mut chosen = Chosen::default();
        let reached_the_end = self.choose(process, &mut chosen).await?;
        let events = feed::events(process.db.read(), chosen.ids).await?;
        Ok(Stretch {
            events,
            reached_the_end,
        })
    }

    /// Says whether it has examined every event.
    async fn choose(&mut self, process: &Process, chosen: &mut Chosen) -> sqlx::Result<bool> {
        // Without a type, the first few events are nearly always the page.
        let mut rows = if self.types.0.is_empty() {
            self.limit
        } else {
            WINDOW_ROWS
        };
        for _ in 0..WINDOWS {
            let window = feed::headings_after(
                process.db.read(),
                self.app,
                self.position,
                rows,
                process.now(),
            )
            .await?;
            for heading in &window {
                if self.wants(heading) && !chosen.add(heading) {
                    return Ok(false);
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
        !heading.test && event_type::is_subscribed(&self.types.0, &heading.event_type)
    }
}

impl Chosen {
    /// Says whether it fitted. The first always does, since no event is as large as a page.
    fn add(&mut self, heading: &Heading) -> bool {
        let bytes = self.bytes + heading.size as usize;
        if bytes > limits::FEED_PAGE_BYTES {
            return false;
        }
        self.ids.push(heading.id);
        self.bytes = bytes;
        true
    }
}
