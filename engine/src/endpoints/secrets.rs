//! Rotating an endpoint's secret.

use hookpost_model::*;

use crate::{
    Can, Engine, can,
    change::Change,
    policy::settings_of,
    signing,
    vault::{Credentials, Sealed},
};

impl Engine {
    pub async fn rotate_secret(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        asked: Rotation,
    ) -> Result<EndpointWithSecret> {
        let app = can.app();
        let mut change = self.begin_change().await?;
        let endpoint = self.find_endpoint(change.conn(), app, id).await?;
        let policy = settings_of(change.conn(), app).await?.policy;
        let overlap = asked
            .overlap_seconds
            .unwrap_or(policy.rotation_overlap_seconds);
        let overlap =
            text::seconds("overlap_seconds", overlap, limits::OVERLAP_SECONDS)?.as_duration();
        let secret = signing::brought_or_new(asked.secret)?;
        if endpoint.previous_secret_expires_at.is_some() && !overlap.is_zero() {
            let detail = "The last rotation's overlap is still running. End it first, or rotate with an overlap of 0.";
            return Err(Problem::new(Code::RotationInProgress, detail));
        }

        let overlap_ends_at = (!overlap.is_zero()).then(|| self.now() + overlap);
        let rotate = |credentials: &mut Credentials| {
            let old = std::mem::replace(&mut credentials.secret, secret.clone());
            credentials.previous_secret = overlap_ends_at.and(Some(old));
        };
        self.reseal(&mut change, id, rotate).await?;
        set_overlap(&mut change, app, id, overlap_ends_at).await?;
        change
            .commit(can.caller(), "webhook.rotated", id, Some(app))
            .await?;
        Ok(EndpointWithSecret {
            webhook: Endpoint {
                previous_secret_expires_at: overlap_ends_at,
                ..endpoint
            },
            secret,
        })
    }

    pub async fn end_overlap(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let mut change = self.begin_change().await?;
        self.find_endpoint(change.conn(), can.app(), id).await?;
        self.reseal(&mut change, id, |credentials| {
            credentials.previous_secret = None
        })
        .await?;
        set_overlap(&mut change, can.app(), id, None).await?;
        Ok(change
            .commit(can.caller(), "webhook.overlap_ended", id, Some(can.app()))
            .await?)
    }

    pub(super) async fn reseal(
        &self,
        change: &mut Change<'_>,
        id: EndpointId,
        edit: impl FnOnce(&mut Credentials),
    ) -> Result<()> {
        let stored: Sealed = sql!(
            "SELECT master_key_id, sealed FROM endpoints WHERE id = $1",
            id
        )
        .one(change.conn())
        .await?;
        let mut credentials = self.vault.open(id, &stored).ok_or_else(undecryptable)?;
        edit(&mut credentials);
        let Sealed {
            master_key_id,
            sealed,
        } = self.vault.seal(id, &credentials);
        let update = sql!(
            "UPDATE endpoints SET master_key_id = $2, sealed = $3 WHERE id = $1",
            id,
            master_key_id,
            sealed
        );
        update.run(change.conn()).await?;
        Ok(())
    }
}

async fn set_overlap(
    change: &mut Change<'_>,
    app: AppId,
    id: EndpointId,
    ends_at: Option<Timestamp>,
) -> Result<()> {
    sql!(
        "UPDATE endpoints SET previous_secret_expires_at = $2 WHERE id = $1",
        id,
        ends_at
    )
    .run(change.conn())
    .await?;
    change.outdate(app).await
}

pub(crate) fn undecryptable() -> Problem {
    Problem::new(
        Code::Unavailable,
        "This server lacks the master key of the endpoint's secret. Tell its operator.",
    )
}
