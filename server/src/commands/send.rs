use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use hookpost_model::{Event, NewEvent, json::RawJson};
use reqwest::Method;

use super::{
    client::{Server, answer},
    output::{say, say_json},
};
use crate::saved_text::{read_file, read_standard_input};

/// Publish an event through the API, and print its id
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost send user.created '{\"id\": 7}' --subject user-7")]
pub struct Send {
    /// Such as user.created
    #[arg(value_name = "TYPE")]
    event_type: String,
    /// A JSON object, @FILE, or - for standard input
    #[arg(default_value = "{}")]
    data: String,
    /// Your own id for the person or thing concerned
    #[arg(long)]
    subject: Option<String>,
    /// Sending again with the same key publishes nothing more
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// An id or client id, for a key that is not bound to one
    #[arg(long)]
    application: Option<String>,
    /// Print the event as JSON, in place of its id
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Send {
    pub async fn run(self) -> Result<()> {
        let Self {
            event_type,
            data,
            subject,
            idempotency_key,
            application,
            json,
            server,
        } = self;
        let data = match data.strip_prefix('@') {
            Some(path) => read_file(path.as_ref())?,
            None if data == "-" => read_standard_input()?,
            None if Path::new(&data).is_file() => {
                bail!("to send that file's content, write @{data}")
            }
            None => data,
        };
        let event = NewEvent {
            subject,
            idempotency_key,
            ..NewEvent::new(event_type, RawJson::parse("data", &data)?)
        };
        let request =
            server
                .client()?
                .about(application)
                .sending(Method::POST, "/events", &event)?;
        let event = answer::<Event>(request).await?;
        match json {
            true => say_json(&event),
            false => say(event.id),
        }
    }
}
