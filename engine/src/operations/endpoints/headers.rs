//! Custom headers one by one: which can be read back, and changing some but not all.

use std::collections::BTreeMap;

use hookpost_model::{EndpointId, Permission, Problem, Result, Secret};
use url::Url;

use super::secrets::check_is_readable;
use crate::{
    operations::{
        Can, can,
        endpoints::commands::{ChangeEndpoint, OnMove},
        nouns::Endpoints,
    },
    store::endpoints::{EndpointRow, StoredEndpoint},
};

const CARRY_CREDENTIALS: [&str; 6] = [
    "authorization",
    "proxy-authenticate",
    "proxy-authorization",
    "www-authenticate",
    "x-api-key",
    "x-auth-token",
];

fn can_be_read(row: &EndpointRow, name: &str) -> bool {
    row.readable_secret && !CARRY_CREDENTIALS.contains(&name.to_ascii_lowercase().as_str())
}

impl Endpoints<'_> {
    /// Each header's name, and its value if the caller may read that back.
    pub async fn read_headers(
        self,
        can: &Can<can::Read>,
        id: EndpointId,
    ) -> Result<BTreeMap<String, Option<Secret>>> {
        let row = StoredEndpoint::find(self.db.read(), can.app(), id)
            .await?
            .row;
        check_is_readable(&row)?;
        let may_read = can.caller().may(Permission::Manage);
        let headers = row
            .secrets(&self.vault)
            .map_err(Problem::unreadable)?
            .headers;
        let shown = headers.into_iter().map(|(name, value)| {
            let value = (may_read && can_be_read(&row, &name)).then_some(value);
            (name, value)
        });
        Ok(shown.collect())
    }

    /// Turns what a change says of single headers into all that the endpoint is to have.
    pub(super) fn settle_headers(
        self,
        row: &EndpointRow,
        command: &mut ChangeEndpoint,
    ) -> Result<()> {
        let ChangeEndpoint {
            fields: new,
            header_edits,
            on_move,
            ..
        } = command;
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        let sheds = *on_move == OnMove::DropHidden
            && new
                .url
                .as_deref()
                .is_some_and(|url| origin(url) != origin(&row.url));
        if new.headers.is_some() || (header_edits.is_empty() && !sheds) {
            return Ok(());
        }
        let mut headers = row
            .secrets(&self.vault)
            .map_err(Problem::unreadable)?
            .headers;
        if sheds && headers.keys().any(|name| !can_be_read(row, name)) {
            headers.retain(|name, _| can_be_read(row, name));
            // Its receiver would refuse every request that lacks them.
            new.active = Some(false);
        }
        for (edited, value) in std::mem::take(header_edits) {
            headers.retain(|name, _| !name.eq_ignore_ascii_case(edited.trim()));
            headers.extend(value.map(|value| (edited, value)));
        }
        new.headers = Some(headers);
        Ok(())
    }
}
