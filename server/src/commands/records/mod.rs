//! Commands that look at what a running server has, and send it again.

mod applications;
mod deliveries;
mod endpoints;
mod events;
mod filters;
mod tail;

use anyhow::Result;
use clap::Args;
use hookpost_model::{Paging, json::RawJson, limits};
use serde::Serialize;

pub use self::{
    applications::Applications, deliveries::Deliveries, endpoints::Endpoints, events::Events,
    tail::Tail,
};
use super::{
    client::{Client, Server},
    output::{Columns, Format},
};

#[derive(Args)]
struct Common {
    /// An id or client id, for a key that is not bound to one. Lists also take *
    #[arg(long, global = true)]
    application: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: Server,
}

impl Common {
    fn client(&self) -> Result<Client> {
        Ok(self.server.client()?.about(self.application.clone()))
    }
}

#[derive(Args)]
struct Listing<F: Args> {
    #[command(flatten)]
    filter: F,
    /// Stop after this many [default: all]
    #[arg(long, value_name = "COUNT")]
    limit: Option<u32>,
}

impl<F: Args + Serialize> Listing<F> {
    async fn print(self, common: &Common, path: &str, columns: Columns) -> Result<()> {
        let is_of_all =
            common.application.as_deref().map(str::trim) == Some("*") && path != "/applications";
        let columns = &[
            if is_of_all {
                &[("APPLICATION", "application_id")][..]
            } else {
                &[]
            },
            columns,
        ]
        .concat();
        let (client, filter, mut table) = (
            common.client()?,
            serde_urlencoded::to_string(self.filter)?,
            common.format.table(columns),
        );
        let (mut left, mut cursor) = (self.limit.map_or(i64::MAX, i64::from), None);
        while left > 0 {
            let page = client
                .page::<RawJson>(
                    path,
                    &filter,
                    Paging {
                        limit: Some(left.min(*limits::PAGE.end())),
                        cursor,
                    },
                )
                .await?;
            table.print(&page.data)?;
            cursor = page.next_cursor;
            left = if cursor.is_some() {
                left - page.data.len() as i64
            } else {
                0
            };
        }
        table.finish();
        Ok(())
    }
}
