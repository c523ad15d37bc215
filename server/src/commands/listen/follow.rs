//! Following a server's feed, through its restarts.

use anyhow::Result;
use hookpost_model::{
    Code, Event, FeedEvent, FeedPage, FeedQuery, Policy, ReceivedRequest, limits,
};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;

use crate::commands::client::{Client, RETRY_GAP, answer, code_of, may_pass, whole_answer};

const END_OF_FEED: &str = "now";

pub struct Follower {
    client: Client,
    event_type: Option<String>,
    cursor: String,
}

/// The part of an application's export that signing needs.
#[derive(Deserialize)]
struct Exported {
    policy: Policy,
}

impl Follower {
    /// It tries only once, so that a wrong URL or key is told at once.
    pub async fn from_now(client: Client, event_type: Option<String>) -> Result<Self> {
        let mut follower = Self {
            client,
            event_type,
            cursor: END_OF_FEED.into(),
        };
        follower.cursor = follower.page(0.0).await?.next_cursor;
        Ok(follower)
    }

    /// Waits for some events, and gives them with today's policy. It fails only on a refusal that
    /// waiting cannot mend.
    pub async fn next_events(&mut self) -> Result<(Vec<FeedEvent>, Policy)> {
        let mut is_away = false;
        loop {
            // After a failure it does not wait, so as to say at once that the server is back.
            let wait = if is_away {
                0.0
            } else {
                *limits::FEED_WAIT_SECONDS.end()
            };
            match self.advance(wait).await {
                Ok(found) => {
                    if std::mem::take(&mut is_away) {
                        eprintln!("Following the feed again.");
                    }
                    if let Some(found) = found {
                        return Ok(found);
                    }
                }
                Err(error) => {
                    let cause = self.outlive(error)?;
                    if !std::mem::replace(&mut is_away, true) {
                        eprintln!("Trying again every second: {cause}");
                    }
                    tokio::time::sleep(RETRY_GAP).await;
                }
            }
        }
    }

    /// The request that an event came in, if that and its source are still there.
    pub async fn origin_of(&mut self, event: &Event) -> Result<Option<ReceivedRequest>> {
        while event.source_id.is_some() {
            match answer::<ReceivedRequest>(self.get(&format!("/events/{}/request", event.id)))
                .await
            {
                Ok(request) => return Ok(request.provider.is_some().then_some(request)),
                Err(error) if code_of(&error) == Some(Code::NotFound) => {
                    return Ok(None);
                }
                Err(error) => eprintln!("Trying again in a second: {}", self.outlive(error)?),
            }
            tokio::time::sleep(RETRY_GAP).await;
        }
        Ok(None)
    }

    /// The cursor moves only once everything is in hand.
    async fn advance(&mut self, wait: f64) -> Result<Option<(Vec<FeedEvent>, Policy)>> {
        let page = self.page(wait).await?;
        let mut found = None;
        if !page.data.is_empty() {
            let Exported { policy } = answer(self.get("/export")).await?;
            found = Some((page.data, policy));
        }
        self.cursor = page.next_cursor;
        Ok(found)
    }

    /// What to say of a failure that may pass. Any other is given back.
    fn outlive(&mut self, error: anyhow::Error) -> Result<String> {
        match code_of(&error) {
            Some(Code::CursorExpired) => {
                self.cursor = END_OF_FEED.into();
                Ok("the server has been out of reach for longer than it keeps events. Going on from now".into())
            }
            _ if may_pass(&error) => Ok(error.to_string()),
            _ => Err(error),
        }
    }

    async fn page(&self, wait: f64) -> Result<FeedPage> {
        let query = serde_urlencoded::to_string(FeedQuery {
            cursor: Some(self.cursor.clone()),
            limit: Some(*limits::PAGE.end()),
            event_type: self.event_type.clone(),
            wait: Some(wait),
        })?;
        whole_answer(self.get(&format!("/feed?{query}"))).await
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.request(Method::GET, path)
    }
}
