use anyhow::Result;
use clap::{Args, Subcommand};
use hookpost_model::{
    EventDetail, EventId,
    json::{RawJson, indented},
};

use super::{Columns, Common, Listing, deliveries, filters::OfEvents};
use crate::commands::output::{harmless, say};

const COLUMNS: Columns = &[
    ("ID", "id"),
    ("PUBLISHED", "created_at"),
    ("DELIVERIES", "delivery_count"),
    ("TYPE", "type"),
    ("SUBJECT", "subject"),
];

/// List events, or show one
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost events list --type order.paid --since 2h")]
pub struct Events {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Action {
    /// List events, newest first
    #[command(after_help = "Example:\n  hookpost events list --subject user-7 --limit 10")]
    List(Listing<OfEvents>),
    /// Show an event, its deliveries and its body
    #[command(after_help = "Example:\n  hookpost events show evt_3820c4k9p00f2")]
    Show { id: EventId },
}

impl Events {
    pub async fn run(self) -> Result<()> {
        match self.action {
            Action::List(listing) => listing.print(&self.common, "/events", COLUMNS).await,
            Action::Show { id } => show(&self.common, id).await,
        }
    }
}

async fn show(common: &Common, id: EventId) -> Result<()> {
    let event: EventDetail = common.client()?.get(&format!("/events/{id}")).await?;
    common.format.table(COLUMNS).print(&[&event])?;
    if common.format.json {
        return Ok(());
    }
    say("")?;
    common
        .format
        .table(deliveries::COLUMNS)
        .print(&event.deliveries)?;
    let body = RawJson::object_in(&event.body).map_or(event.body, |json| indented(json.as_str()));
    [""].into_iter()
        .chain(body.lines())
        .try_for_each(|line| say(harmless(line)))
}
