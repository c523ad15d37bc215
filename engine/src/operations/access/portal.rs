//! The portal: one application's customer, let in by a one-time link.

use hookpost_model::{
    Binding, Code, NewPortalLink, OneTimeLink, Problem, Result, Secret, Standing,
};

use super::{
    Caller, Can, Session, can,
    tokens::{Grant, Kind, dead_link},
};
use crate::{db::Lock, operations::Engine};

impl Engine {
    pub async fn create_portal_link(
        &self,
        can: &Can<can::LinkPortal>,
        new: NewPortalLink,
    ) -> Result<OneTimeLink> {
        let Caller {
            key,
            user,
            expires_at,
            ..
        } = *can.caller();
        let (application_id, read_only) = (Some(can.app()), new.read_only);
        let grant = Grant {
            user_id: user,
            key_id: key,
            application_id,
            read_only,
            expires_at,
            ..Grant::default()
        };
        let mut change = self.begin_change(Lock::Accounts).await?;
        let issued = self.issue(change.conn(), Kind::PortalLink, grant).await?;
        change
            .commit(
                can.caller(),
                "portal_link.created",
                can.app(),
                application_id,
            )
            .await?;
        Ok(self.link_to("/portal/enter", &issued))
    }

    /// Ends all of the application's links and portal sign-ins.
    pub async fn end_portal_access(&self, can: &Can<can::LinkPortal>) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        sql!("DELETE FROM tokens WHERE application_id = $1", can.app())
            .run(change.conn())
            .await?;
        Ok(change
            .commit(
                can.caller(),
                "portal_link.revoked",
                can.app(),
                Some(can.app()),
            )
            .await?)
    }

    /// The name of the application that a link opens, without using the link up.
    pub async fn portal_link_opens(&self, token: &Secret) -> Result<String> {
        let grant = self
            .peek(Kind::PortalLink, token)
            .await?
            .ok_or_else(dead_link)?;
        Ok(sql!(
            "SELECT name FROM applications WHERE id = $1",
            grant.application_id
        )
        .value(self.db.read())
        .await?)
    }

    pub async fn enter_portal(&self, token: &Secret) -> Result<Session> {
        self.portal_link_opens(token).await?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        let link = self.redeem(change.conn(), Kind::PortalLink, token).await?;
        let key = sql!(
            "SELECT max(expires_at) FROM api_keys WHERE id = $1",
            link.key_id
        );
        let expires_at = key.value(change.conn()).await?;
        let visitor = visitor(&link);
        let session = self
            .issue(
                change.conn(),
                Kind::PortalSession,
                Grant { expires_at, ..link },
            )
            .await?;
        change
            .commit(
                &visitor,
                "portal.entered",
                Binding(visitor.bound_to),
                visitor.bound_to,
            )
            .await?;
        Ok(session)
    }

    pub async fn authenticate_portal(&self, token: &Secret) -> Result<Caller> {
        let ended = || {
            Problem::new(
                Code::Unauthenticated,
                "Your visit has ended. Ask for a new link.",
            )
        };
        Ok(visitor(
            &self
                .peek(Kind::PortalSession, token)
                .await?
                .ok_or_else(ended)?,
        ))
    }
}

fn visitor(grant: &Grant) -> Caller {
    Caller {
        standing: Standing::Portal {
            read_only: grant.read_only,
        },
        key: grant.key_id,
        user: grant.user_id,
        name: "Portal visitor".into(),
        bound_to: grant.application_id,
        expires_at: grant.expires_at,
    }
}
