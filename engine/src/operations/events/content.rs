//! What events were published with: reading it, and erasing it alone.

use hookpost_model::{AppId, Content, EventId, Problem, Result, json::RawJson, limits};

use crate::{
    db::Lock,
    operations::{Can, can, nouns::Events},
    request,
    store::{payloads, payloads::Payload},
};

impl Events<'_> {
    /// In the order given, but only as many as fit into one answer. The first always does.
    pub async fn contents(self, can: &Can<can::Read>, ids: &[EventId]) -> Result<Vec<Content>> {
        can.caller().require_payloads()?;
        self.contents_of(can.app(), ids).await
    }

    pub(super) async fn contents_of(self, app: AppId, ids: &[EventId]) -> Result<Vec<Content>> {
        let sizes = payloads::sizes(self.db.read(), app, ids).await?;
        let mut bytes = 0;
        let fits = |id: &&EventId| {
            let is_first = bytes == 0;
            bytes += sizes.get(id).unwrap_or(&0);
            is_first || bytes <= limits::FEED_PAGE_BYTES
        };
        let fitting = Vec::from_iter(ids.iter().take_while(fits).copied());
        let own = Vec::from_iter(fitting.iter().copied().filter(|id| sizes.contains_key(id)));
        let _room = self.room_for_answer(Some(app), own.iter().map(|id| sizes[id]).sum())?;
        let payloads = payloads::of(self.db.read(), own).await?;
        Ok(fitting
            .into_iter()
            .map(|id| content_of(id, payloads.get(&id)))
            .collect())
    }

    /// The event and its attempts stay in the log. What is still on its way is abandoned at its next turn.
    pub async fn erase_content(self, can: &Can<can::Erase>, id: EventId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        if payloads::erase(app, id).run(change.conn()).await? == 0 {
            return Err(Problem::not_found("event"));
        }
        change
            .commit(can.caller(), "event.body_erased", id, Some(app))
            .await
    }
}

/// An event may have expired since it was listed.
fn content_of(id: EventId, payload: Option<&Payload>) -> Content {
    let Some(payload) = payload.filter(|payload| !payload.is_erased) else {
        return Content::Erased;
    };
    let published = String::from_utf8_lossy(request::without_envelope(id, &payload.body));
    RawJson::object_in(&published).map_or_else(|| Content::Text(published.into()), Content::Data)
}
