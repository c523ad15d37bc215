//! Rotating an endpoint's secret, and reading one back.

use hookpost_model::{
    Code, EndpointId, EndpointWithSecret, Problem, Result, Rotation, Secret, limits, text,
};

use crate::{
    db::Lock,
    operations::{Can, can, endpoints::commands::DuringOverlap, nouns::Endpoints},
    signing,
    store::{
        applications::settings_of,
        endpoints::{EndpointRow, StoredEndpoint},
        instance::Outdated,
    },
    vault::EndpointSecrets,
};

pub(super) fn check_is_readable(row: &EndpointRow) -> Result<()> {
    match row.readable_secret {
        true => Ok(()),
        false => Err(Problem::forbidden(
            "This endpoint's secret and headers are never shown again. Rotate or replace them.",
        )),
    }
}

impl Endpoints<'_> {
    pub async fn read_secret(self, can: &Can<can::Manage>, id: EndpointId) -> Result<Secret> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let row = StoredEndpoint::find(change.conn(), app, id).await?.row;
        check_is_readable(&row)?;
        let secrets = row.secrets(&self.vault).map_err(Problem::unreadable)?;
        change
            .commit(can.caller(), "webhook.secret_read", id, Some(app))
            .await?;
        Ok(secrets.secret)
    }

    pub async fn rotate_secret(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        asked: Rotation,
    ) -> Result<EndpointWithSecret> {
        self.rotate_secret_as(can, id, asked, DuringOverlap::Refuse)
            .await
    }

    pub async fn rotate_secret_as(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        asked: Rotation,
        during_overlap: DuringOverlap,
    ) -> Result<EndpointWithSecret> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let mut stored = StoredEndpoint::find(change.conn(), app, id).await?;
        super::passthrough::require_right_to_change(can.caller(), &stored.row)?;
        let policy = settings_of(change.conn(), app).await?.policy;
        let overlap = asked
            .overlap_seconds
            .unwrap_or(policy.rotation_overlap_seconds);
        let overlap =
            text::seconds("overlap_seconds", overlap, limits::OVERLAP_SECONDS)?.as_duration();
        let has_overlap = !overlap.is_zero();
        let secret = signing::brought_or_new(asked.secret, stored.row.twin_prefix.is_some())?;
        let is_overlapping = stored.row.previous_secret_expires_at > Some(now);
        if asked.replace_newest && !is_overlapping {
            return Err(Problem::invalid(
                "replace_newest",
                "No overlap is running. Rotate without this.",
            ));
        }
        if has_overlap
            && is_overlapping
            && during_overlap == DuringOverlap::Refuse
            && !asked.replace_newest
        {
            let detail = "The last rotation's overlap is still running. End it first, or rotate with an overlap of 0.";
            return Err(Problem::new(Code::RotationInProgress, detail));
        }

        let old = stored
            .row
            .secrets(&self.vault)
            .map_err(Problem::unreadable)?;
        let mut rotated = EndpointSecrets {
            secret: secret.clone(),
            ..old
        };
        if !asked.replace_newest {
            rotated.previous_secret = has_overlap.then_some(old.secret);
            stored.row.previous_secret_expires_at = has_overlap.then(|| now + overlap);
        }
        stored.row.seal(&self.vault, &rotated);
        let webhook = stored.shown(&self.vault, now);
        change.note_replaced("secret");
        stored.row.save(change.conn()).await?;
        change.outdate(Outdated::Application(app));
        change
            .commit(can.caller(), "webhook.rotated", id, Some(app))
            .await?;
        Ok(EndpointWithSecret { webhook, secret })
    }

    pub async fn end_overlap(self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let mut row = StoredEndpoint::find(change.conn(), app, id).await?.row;
        super::passthrough::require_right_to_change(can.caller(), &row)?;
        if row.previous_secret_expires_at <= Some(self.now()) {
            return Ok(());
        }
        let secrets = row.secrets(&self.vault).map_err(Problem::unreadable)?;
        row.seal(
            &self.vault,
            &EndpointSecrets {
                previous_secret: None,
                ..secrets
            },
        );
        row.previous_secret_expires_at = None;
        row.save(change.conn()).await?;
        change.outdate(Outdated::Application(app));
        change
            .commit(can.caller(), "webhook.overlap_ended", id, Some(app))
            .await
    }
}
