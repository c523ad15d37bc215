//! Posting events to a developer's own receiver.

use std::time::Duration;

use anyhow::Result;
use hookpost_engine::{Clock, Signer};
use hookpost_model::{FeedEvent, Policy, Secret};
use reqwest::{Client, StatusCode};
use url::Url;

use crate::commands::client::direct_client;

const RETRY_GAP: Duration = Duration::from_secs(1);
/// A container's port hangs up while its program restarts. So does a receiver that this very event
/// crashes, and that must not hold up the others for ever.
const MOST_HANG_UPS: usize = 30;

pub struct Target {
    url: Url,
    signer: Signer,
    client: Client,
}

impl Target {
    pub fn new(url: Url, secret: Option<Secret>) -> Result<Self> {
        Ok(Self {
            url,
            signer: Signer::new(secret)?,
            client: direct_client()?,
        })
    }

    pub fn print_greeting(&self) {
        println!(
            "Forwarding to {}, signed with {}",
            self.url,
            self.signer.secret().expose()
        );
    }

    /// Tries until the target is up. Any answer ends it, and so does a timeout: the developer may
    /// be standing at a breakpoint with this event.
    pub async fn forward(&self, event: &FeedEvent, policy: &Policy) {
        let mut hang_ups = 0;
        for attempt in 1.. {
            let error = match self.post(event, policy, attempt).await {
                Ok(status) => {
                    return print_outcome(event, &format!("answered {}", status.as_u16()));
                }
                Err(error) => error,
            };
            if error.is_timeout() {
                return print_outcome(event, "no answer in time");
            }
            hang_ups += usize::from(!error.is_connect());
            let cause = anyhow::Error::from(error).root_cause().to_string();
            if hang_ups == MOST_HANG_UPS {
                return print_outcome(event, &format!("given up: {cause}"));
            }
            if attempt == 1 {
                print_outcome(event, &format!("trying again every second: {cause}"));
            }
            tokio::time::sleep(RETRY_GAP).await;
        }
    }

    async fn post(
        &self,
        event: &FeedEvent,
        policy: &Policy,
        attempt: i64,
    ) -> reqwest::Result<StatusCode> {
        let headers = self
            .signer
            .headers(policy, event, attempt, Clock::default().now());
        let request = self.client.post(self.url.clone()).headers(headers);
        let request = request.timeout(policy.timeout()).body(event.body.clone());
        Ok(request.send().await?.status())
    }
}

fn print_outcome(FeedEvent { event, .. }: &FeedEvent, outcome: &str) {
    println!(
        "{}  {}  {}  {outcome}",
        Clock::default().now(),
        event.event_type,
        event.id
    );
}
