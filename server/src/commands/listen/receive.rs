//! A local receiver that prints and verifies what it gets.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::{
    Router,
    body::Bytes,
    extract::DefaultBodyLimit,
    http::{HeaderMap, StatusCode},
};
use hookpost_engine::{Clock, Verification, verify};
use hookpost_model::{Secret, limits};
use tokio::net::TcpListener;

pub async fn serve(port: u16, secret: Option<Secret>, status: StatusCode) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener
        .with_context(|| format!("cannot listen on port {port}. Pick another with --port"))?;
    println!("Listening on http://{}", listener.local_addr()?);

    let receive = async move |headers: HeaderMap, body: Bytes| {
        let (verdict, status) = match secret.map(|secret| verification(&secret, &headers, &body)) {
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
            Clock::default().now(),
            status.as_u16(),
            printable(&body)
        );
        status
    };
    let router = Router::new()
        .fallback(receive)
        .layer(DefaultBodyLimit::max(3 * limits::INBOUND_BYTES));
    Ok(axum::serve(listener, router).await?)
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
        .map(|header| verify(secret, header, body, Clock::default().now()));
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
