//! The feed: an application's events, oldest first, for consumers that cannot take requests.

mod cursor;
mod reader;

use crate::{operations::limits::refuse_customer_while_suspended, store::applications};
use std::time::Duration;

use cursor::Cursor;
use hookpost_model::{
    AppId, EventId, FeedEvent, FeedPage, FeedQuery, Paging, Result, event_type, limits, text,
};
use reader::Reader;

use super::{Can, can};
use crate::{operations::nouns::Feed, store::feed};

/// The cursor of the feed's end.
const NOW: &str = "now";

impl Feed<'_> {
    pub async fn read(self, can: &Can<can::Read>, query: &FeedQuery) -> Result<FeedPage> {
        can.caller().require_payloads()?;
        refuse_customer_while_suspended(self.db.read(), can.caller(), can.app()).await?;
        let wait = text::within("wait", query.wait.unwrap_or(0.0), limits::FEED_WAIT_SECONDS)?;
        let wait = Duration::from_secs_f64(wait);
        let paging = Paging {
            limit: query.limit,
            cursor: None,
        };
        let types = event_type::subscriptions(query.event_type.as_slice());
        let cursor = query.cursor.as_deref().map(str::trim);
        let mut reader = Reader {
            app: can.app(),
            is_a_customer: can.caller().is_a_customer(),
            is_new: cursor.is_none_or(|cursor| cursor.eq_ignore_ascii_case(NOW)),
            types: types.map_err(|problem| problem.at("type"))?,
            limit: paging.limit()? as usize,
            position: self.position_in_feed(can.app(), cursor).await?,
        };
        let data = match wait {
            Duration::ZERO => reader.read(&self).await?.events,
            _ => self.first_events(can, &mut reader, wait).await?,
        };
        let cursor = Cursor {
            position: reader.position,
            issued_at: self.now(),
        };
        Ok(FeedPage {
            data,
            next_cursor: cursor.to_string(),
        })
    }

    async fn position_in_feed(self, app: AppId, cursor: Option<&str>) -> Result<EventId> {
        let Some(text) = cursor else {
            return Ok(EventId(0));
        };
        if text.eq_ignore_ascii_case(NOW) {
            let end = feed::ends(self.db.read(), [app], self.now()).await?.pop();
            return Ok(end.map_or(EventId(0), |(_, event)| event));
        }
        let cursor = Cursor::parse(text)?;
        let limits = applications::find(self.db.read(), app).await?.limits;
        if cursor.issued_at < self.now() - limits.retention_or(self.config.retention) {
            return Err(cursor::expired());
        }
        Ok(cursor.position)
    }

    /// None, if the wait ends first.
    async fn first_events(
        self,
        can: &Can<can::Read>,
        reader: &mut Reader,
        wait: Duration,
    ) -> Result<Vec<FeedEvent>> {
        let deadline = self.now() + wait;
        // Taken before the read, so that no event falls between the two. Only waiting needs one.
        let seat = self.readers.seat(can.app());
        let mut stretch = reader.read(&self).await?;
        if !stretch.events.is_empty() {
            return Ok(stretch.events);
        }
        let mut seat = seat?;
        while stretch.events.is_empty() && self.now() < deadline {
            let more_to_read = async {
                if stretch.reached_the_end {
                    seat.news_after(reader.position).await;
                }
            };
            tokio::select! {
                biased;
                () = self.readers.dismissed() => break,
                () = more_to_read => {}
                () = self.config.clock.sleep_until(deadline) => break,
            }
            stretch = reader.read(&self).await?;
        }
        if !stretch.events.is_empty() {
            self.keys().confirm(can.caller()).await?;
            refuse_customer_while_suspended(self.db.read(), can.caller(), can.app()).await?;
        }
        Ok(stretch.events)
    }
}
