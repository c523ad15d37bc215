mod follow;
mod forward;
mod receive;

use anyhow::Result;
use axum::http::StatusCode;
use clap::Args;
use follow::Follower;
use forward::Target;
use hookpost_engine::Signer;
use hookpost_model::Secret;
use url::Url;

use super::client::Server;
use crate::settings::web_url;

/// Run a local receiver that prints and verifies what it gets, or forward events to your own
#[derive(Args)]
#[command(
    after_help = "Example:\n  hookpost listen --port 4000 --secret whsec_…\n  \
    hookpost listen --forward-to http://localhost:8080/webhooks --type 'order.*'"
)]
pub struct Listen {
    /// On 127.0.0.1
    #[arg(long, default_value_t = 4000, conflicts_with = "forward_to")]
    port: u16,
    /// The endpoint's secret. With it, a wrong or stale signature is answered with 400. With --forward-to, the secret to sign with
    #[arg(long)]
    secret: Option<Secret>,
    /// What to answer otherwise
    #[arg(long, default_value = "200", conflicts_with = "forward_to")]
    status: StatusCode,
    /// Follow the server's feed from now on, and post each event here, signed as a delivery is
    #[arg(long, value_name = "URL", value_parser = web_url)]
    forward_to: Option<Url>,
    /// Forward only this type, or a pattern such as user.*
    #[arg(long = "type", value_name = "TYPE", requires = "forward_to")]
    event_type: Option<String>,
    /// Forward events from sources as their provider sent them, signed with --secret
    #[arg(long, requires_all = ["forward_to", "secret"])]
    passthrough: bool,
    /// An id or client id, for a key that is not bound to one
    #[arg(long, requires = "forward_to")]
    application: Option<String>,
    #[command(flatten)]
    server: Server,
}

impl Listen {
    pub async fn run(self) -> Result<()> {
        let secret = self
            .secret
            .map(|secret| Secret::from(secret.expose().trim()));
        let Some(url) = self.forward_to else {
            return receive::serve(self.port, secret, self.status).await;
        };
        let signer = match secret {
            Some(secret) if self.passthrough => Signer::of_provider(secret)?,
            secret => Signer::new(secret)?,
        };
        let target = Target::new(url, signer)?;
        let mut follower = Follower::from_now(
            self.server.client()?.about(self.application),
            self.event_type,
        )
        .await?;
        target.print_greeting(self.passthrough);
        loop {
            let (events, policy) = follower.next_events().await?;
            for event in &events {
                let origin = if self.passthrough {
                    follower.origin_of(&event.event).await?
                } else {
                    None
                };
                target.forward(event, origin.as_ref(), &policy).await?;
            }
        }
    }
}
