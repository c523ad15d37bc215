//! The instance's policy, and the one in effect for an application.

use hookpost_model::{AppId, Overrides, Policy, Problem, Result};

use crate::{Can, Engine, can, db::Conn, dispatch::AppSettings};

/// The defaults under stored overrides, the later ones winning.
pub(crate) fn effective(layers: &[&Overrides]) -> sqlx::Result<Policy> {
    layers
        .iter()
        .try_fold(Policy::default(), |policy, layer| policy.with(layer))
        .map_err(sqlx::Error::decode)
}

pub(crate) async fn settings_of(conn: Conn<'_>, app: AppId) -> Result<AppSettings> {
    AppSettings::load(conn, [app])
        .await?
        .pop()
        .ok_or_else(|| Problem::not_found("application"))
}

impl Engine {
    pub async fn instance_policy(&self, can: &Can<can::ReadPolicy>) -> Result<Policy> {
        Ok(effective(&[&self.instance_overrides(can).await?])?)
    }

    /// Where the instance's policy was set, and does not follow the defaults.
    pub async fn instance_overrides(&self, _: &Can<can::ReadPolicy>) -> Result<Overrides> {
        Ok(sql!("SELECT policy FROM instance")
            .value(self.db.read())
            .await?)
    }

    /// Whether the instance's own policy heals endpoints.
    pub async fn heals(&self) -> Result<bool> {
        let overrides = sql!("SELECT policy FROM instance")
            .value(self.db.read())
            .await?;
        Ok(effective(&[&overrides])?.heals())
    }

    pub async fn policy_in_effect(&self, can: &Can<can::Read>) -> Result<Policy> {
        Ok(settings_of(self.db.read(), can.app()).await?.policy)
    }

    pub async fn change_instance_policy(
        &self,
        can: &Can<can::Administer>,
        fields: &Overrides,
    ) -> Result<Policy> {
        let mut change = self.begin_change().await?;
        let before: Overrides = sql!("SELECT policy FROM instance")
            .value(change.conn())
            .await?;
        let after = before.clone().changed_by(fields)?;
        if after != before {
            sql!("UPDATE instance SET policy = $1", &after)
                .run(change.conn())
                .await?;
            change.outdate_everything().await?;
            change.reschedule_probes(None).await?;
            change
                .commit(can.caller(), "policy.changed", "policy", None)
                .await?;
        }
        Ok(effective(&[&after])?)
    }
}
