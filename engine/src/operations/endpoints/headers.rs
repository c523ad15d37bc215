//! Custom headers one by one: which can be read back, and changing some but not all.

use std::collections::BTreeMap;

use hookpost_model::{
    AuthType, DeactivatedReason, EndpointId, Permission, Problem, Result, Secret, Timestamp,
};
use url::Url;

use super::secrets::check_is_readable;
use crate::{
    db::json,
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

    /// Turns what a change says of single headers, and of a move, into all that the endpoint is to have.
    /// If that ends the pause that a move began, it says since when the endpoint was off.
    pub(super) fn settle_headers(
        self,
        StoredEndpoint { row, lane, .. }: &mut StoredEndpoint,
        command: &mut ChangeEndpoint,
        now: Timestamp,
    ) -> Result<Option<Timestamp>> {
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
        let mut shown = row.shown_credentials();
        if sheds && shown.auth_type == Some(AuthType::Basic) {
            new.auth.get_or_insert(None);
        }
        let is_paused = lane.off_reason == Some(DeactivatedReason::Manual);
        let sets_hidden = |(name, value): (&String, &Option<Secret>)| {
            value.is_some() && !can_be_read(row, name.trim())
        };
        let sets_headers = new.headers.is_some() || header_edits.iter().any(sets_hidden);
        let mut paused_since = None;
        // The time tells that pause from any later one.
        let awaits_headers = is_paused
            && shown
                .paused_for_headers_at
                .is_some_and(|at| Some(at) == lane.last_off_at);
        if awaits_headers && (sets_headers || new.active.is_some()) {
            paused_since = shown
                .paused_for_headers_at
                .take()
                .filter(|_| *new.active.get_or_insert(true));
            row.credentials = json(&shown);
        }
        if new.headers.is_some() || (header_edits.is_empty() && !sheds) {
            return Ok(paused_since);
        }
        let mut headers = row
            .secrets(&self.vault)
            .map_err(Problem::unreadable)?
            .headers;
        if sheds && headers.keys().any(|name| !can_be_read(row, name)) {
            headers.retain(|name, _| can_be_read(row, name));
            // Its receiver would refuse every request that lacks them.
            if new.active.replace(false).unwrap_or(!is_paused) {
                shown.paused_for_headers_at =
                    lane.last_off_at.filter(|_| !lane.is_on()).or(Some(now));
                row.credentials = json(&shown);
            }
        }
        for (edited, value) in std::mem::take(header_edits) {
            headers.retain(|name, _| !name.eq_ignore_ascii_case(edited.trim()));
            headers.extend(value.map(|value| (edited, value)));
        }
        new.headers = Some(headers);
        Ok(paused_since.filter(|_| new.active == Some(true)))
    }
}
