//! Where an endpoint's deliveries go: to a URL, or to a queue or a store.

use hookpost_model::{
    DestinationDraft, DestinationOffer, EndpointChange, NewDestination, Problem, Result,
};
use url::Url;

use crate::{
    db::json,
    dispatch::services,
    operations::{Can, can, nouns::Endpoints},
    store::{
        applications::AppSettings,
        endpoints::{EndpointRow, StoredEndpoint},
    },
};

impl Endpoints<'_> {
    pub fn destination_offer(self, _: &Can<can::Manage>) -> DestinationOffer {
        services::offer(&self.config)
    }

    pub fn destination_draft(
        self,
        can: &Can<can::Manage>,
        typed: &NewDestination,
    ) -> DestinationDraft {
        services::draft(typed, &self.config, can.app())
    }

    pub(super) fn set_destination(
        self,
        stored: &mut StoredEndpoint,
        new: &EndpointChange,
        app: &AppSettings,
    ) -> Result<()> {
        let has_destination = stored.row.shown_credentials().destination.is_some();
        // Writing back the address that was read is no change.
        let url = new
            .url
            .as_ref()
            .filter(|url| !(has_destination && url.trim() == stored.row.url));
        let (address, has_moved, destination) = match (url, &new.destination) {
            (None, None) if stored.row.url.is_empty() => {
                return Err(Problem::invalid("url", "Give a url, or a destination."));
            }
            (None, None) => return Ok(()),
            (Some(_), Some(_)) => {
                return Err(Problem::invalid(
                    "destination",
                    "Give either a url or a destination.",
                ));
            }
            (Some(url), None) => {
                let url = self
                    .config
                    .egress
                    .allowances
                    .endpoint_url(url, app.trusted)?;
                let has_moved = has_destination
                    || !Url::parse(&stored.row.url).is_ok_and(|old| old.origin() == url.origin());
                (url.into(), has_moved, None)
            }
            (None, Some(given)) => {
                let before = stored
                    .row
                    .secrets(&self.vault)
                    .map_err(Problem::unreadable)?
                    .credentials
                    .destination;
                let checked = services::checked(given, before, &self.config, app)?;
                (
                    checked.address,
                    checked.has_moved,
                    Some((checked.fields, checked.shown)),
                )
            }
        };
        if has_moved {
            self.refuse_to_carry_secrets(stored, new)?;
        }
        let mut is_another = stored.row.url != address;
        if has_destination || destination.is_some() {
            let (mut secrets, mut shown) = (
                stored
                    .row
                    .secrets(&self.vault)
                    .map_err(Problem::unreadable)?,
                stored.row.shown_credentials(),
            );
            let (fields, shown_fields) = destination.unzip();
            is_another |= secrets.credentials.destination != fields;
            (secrets.credentials.destination, shown.destination) = (fields, shown_fields);
            stored.row.seal(&self.vault, &secrets);
            stored.row.credentials = json(&shown);
        }
        stored.row.url = address;
        if is_another {
            stored.lane.start_afresh();
        }
        Ok(())
    }

    /// Whoever may edit an endpoint could otherwise read its secrets, by sending them elsewhere.
    fn refuse_to_carry_secrets(self, stored: &StoredEndpoint, new: &EndpointChange) -> Result<()> {
        let old = stored.shown(&self.vault, self.now());
        let (field, detail) = if !old.header_names.is_empty() && new.headers.is_none() {
            (
                "headers",
                "Custom headers are not carried to another origin. Give them again, or remove them.",
            )
        } else if old.auth_type.is_some() && new.auth.is_none() {
            (
                "auth",
                "Credentials are not carried to another origin. Give them again, or remove them.",
            )
        } else if old.has_client_certificate && new.client_certificate.is_none() {
            (
                "client_certificate",
                "A client certificate is not carried to another origin. Give it again, or remove it.",
            )
        } else {
            return Ok(());
        };
        Err(Problem::invalid(field, detail))
    }
}

/// Rather than leave them unused.
pub(super) fn refuse_what_needs_a_url(row: &EndpointRow) -> Result<()> {
    let shown = row.shown_credentials();
    let fields = [
        ("headers", row.header_names != "[]"),
        ("auth", shown.auth_type.is_some()),
        ("passthrough", !row.settings().read().passthrough.is_empty()),
    ];
    match fields
        .into_iter()
        .find(|(_, is_set)| *is_set && shown.destination.is_some())
    {
        Some((field, _)) => Err(Problem::invalid(
            field,
            "Only an endpoint with a URL can have this. Leave it out, or remove it.",
        )),
        None => Ok(()),
    }
}
