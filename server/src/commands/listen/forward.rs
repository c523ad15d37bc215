//! Posting events to a developer's own receiver.

use std::time::Duration;

use anyhow::Result;
use hookpost_engine::{Clock, Forwarded, Signer};
use hookpost_model::{FeedEvent, Policy, ReceivedRequest};
use reqwest::Client;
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
    pub fn new(url: Url, signer: Signer) -> Result<Self> {
        Ok(Self {
            url,
            signer,
            client: direct_client()?,
        })
    }

    /// A provider's secret is not printed.
    pub fn print_greeting(&self, is_passthrough: bool) {
        let secret = if is_passthrough {
            "the provider's secret"
        } else {
            self.signer.secret().expose()
        };
        println!("Forwarding to {}, signed with {secret}", self.url);
    }

    /// Tries until the target is up. Any answer ends it, and so does a timeout: the developer may
    /// be standing at a breakpoint with this event.
    pub async fn forward(
        &self,
        event: &FeedEvent,
        origin: Option<&ReceivedRequest>,
        policy: &Policy,
    ) -> Result<()> {
        let mut hang_ups = 0;
        for attempt in 1.. {
            let Forwarded { url, headers, body } = self.signer.request(
                self.url.as_str(),
                policy,
                event,
                origin,
                attempt,
                Clock::default().now(),
            )?;
            let error = match self
                .client
                .post(url)
                .headers(headers)
                .timeout(policy.timeout())
                .body(body)
                .send()
                .await
            {
                Ok(response) => {
                    print_outcome(event, &format!("answered {}", response.status().as_u16()));
                    break;
                }
                Err(error) if error.is_timeout() => {
                    print_outcome(event, "no answer in time");
                    break;
                }
                Err(error) => error,
            };
            hang_ups += usize::from(!error.is_connect());
            let cause = anyhow::Error::from(error).root_cause().to_string();
            if hang_ups == MOST_HANG_UPS {
                print_outcome(event, &format!("given up: {cause}"));
                break;
            }
            if attempt == 1 {
                print_outcome(event, &format!("trying again every second: {cause}"));
            }
            tokio::time::sleep(RETRY_GAP).await;
        }
        Ok(())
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
