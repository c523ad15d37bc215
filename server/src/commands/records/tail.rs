use std::time::Duration;

use anyhow::Result;
use clap::Args;
use hookpost_model::{Code, EndedAttempts, Following};
use reqwest::Method;

use super::{Columns, Common};
use crate::commands::client::{Client, RETRY_GAP, code_of, may_pass, whole_answer};

const COLUMNS: Columns = &[
    ("STARTED", "started_at"),
    ("DELIVERY", "delivery_id"),
    ("ATTEMPT", "number"),
    ("CODE", "response_code"),
    ("ERROR", "error"),
    ("MS", "duration_ms"),
    ("TYPE", "event_type"),
    ("URL", "url"),
];
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

/// Print each attempt of an application as it ends, until interrupted
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost tail --application acme")]
pub struct Tail {
    #[command(flatten)]
    common: Common,
}

impl Tail {
    pub async fn run(self) -> Result<()> {
        let (client, mut table) = (self.common.client()?, self.common.format.table(COLUMNS));
        // Tried only once, so that a wrong URL or key is told at once.
        let mut cursor = Some(attempts_after(&client, None).await?.next_cursor);
        eprintln!("Following attempts. Press Ctrl-C to stop.");
        let mut is_away = false;
        loop {
            let pause = match attempts_after(&client, cursor.clone()).await {
                Ok(EndedAttempts { data, next_cursor }) => {
                    if std::mem::take(&mut is_away) {
                        eprintln!("Following again.");
                    }
                    table.print(&data)?;
                    cursor = Some(next_cursor);
                    // Other readers make batches too, so more may wait.
                    if data.is_empty() {
                        BETWEEN_LOOKS
                    } else {
                        BETWEEN_LOOKS / 25
                    }
                }
                Err(error) if code_of(&error) == Some(Code::CursorExpired) => {
                    eprintln!(
                        "Some attempts were passed over, since this has been away or behind for too long. The log has them."
                    );
                    cursor = None;
                    Duration::ZERO
                }
                Err(error) if may_pass(&error) => {
                    if !std::mem::replace(&mut is_away, true) {
                        eprintln!("Trying again every second: {error}");
                    }
                    RETRY_GAP
                }
                Err(error) => return Err(error),
            };
            tokio::time::sleep(pause).await;
        }
    }
}

async fn attempts_after(client: &Client, cursor: Option<String>) -> Result<EndedAttempts> {
    let query = serde_urlencoded::to_string(Following { cursor })?;
    whole_answer(client.request(Method::GET, &format!("/attempts?{query}"))).await
}
