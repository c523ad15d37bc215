use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::{
    Router,
    body::Bytes,
    extract::DefaultBodyLimit,
    http::{HeaderMap, StatusCode},
};
use clap::Args;
use hookpost_engine::{Clock, Verification, verify};
use hookpost_model::{Secret, limits};
use tokio::net::TcpListener;

/// Run a local receiver that prints and verifies what it gets
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost listen --port 4000 --secret whsec_…")]
pub struct Listen {
    /// On 127.0.0.1
    #[arg(long, default_value_t = 4000)]
    port: u16,
    /// The endpoint's secret. With it, a wrong or stale signature is answered with 400
    #[arg(long)]
    secret: Option<Secret>,
    /// What to answer otherwise
    #[arg(long, default_value = "200")]
    status: StatusCode,
}

impl Listen {
    pub async fn run(self) -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await;
        let listener = listener.with_context(|| {
            format!(
                "cannot listen on port {}. Pick another with --port",
                self.port
            )
        })?;
        println!("Listening on http://{}", listener.local_addr()?);
        let secret = self
            .secret
            .map(|secret| Secret::from(secret.expose().trim()));
        let status = self.status;
        let receive = async move |headers: HeaderMap, body: Bytes| {
            let (verdict, status) =
                match secret.map(|secret| verification(&secret, &headers, &body)) {
                    None => ("not verified (no --secret)", status),
                    Some(Verification::Valid) => ("signature valid", status),
                    Some(Verification::Stale) => ("signature stale", StatusCode::BAD_REQUEST),
                    Some(Verification::Wrong) => ("signature wrong", StatusCode::BAD_REQUEST),
                };
            let about = ["-event", "-event-id"]
                .map(|suffix| ending_in(&headers, suffix).next().unwrap_or("-"))
                .join("  ");
            println!(
                "{}  {about}  {verdict}, answered {}\n{}\n",
                Clock::System.now(),
                status.as_u16(),
                printable(&body)
            );
            status
        };
        let router = Router::new()
            .fallback(receive)
            .layer(DefaultBodyLimit::max(2 * limits::EVENT_BYTES));
        Ok(axum::serve(listener, router).await?)
    }
}

/// The values of Hookpost's headers, whatever their prefix.
fn ending_in<'a>(headers: &'a HeaderMap, suffix: &str) -> impl Iterator<Item = &'a str> {
    let own = headers
        .iter()
        .filter(move |(name, _)| name.as_str().ends_with(suffix) && *name != "webhook-signature");
    own.filter_map(|(_, value)| value.to_str().ok())
}

fn verification(secret: &Secret, headers: &HeaderMap, body: &[u8]) -> Verification {
    let mut verdicts = ending_in(headers, "-signature")
        .map(|header| verify(secret, header, body, Clock::System.now()));
    verdicts
        .find(|verdict| *verdict != Verification::Wrong)
        .unwrap_or(Verification::Wrong)
}

/// A stranger's text must not steer the terminal.
fn printable(body: &[u8]) -> String {
    String::from_utf8_lossy(body)
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}
