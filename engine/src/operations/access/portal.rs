//! The portal: one application's customer, let in by a one-time link.

use hookpost_model::{
    Binding, Code, NewPortalLink, Number, OneTimeLink, PortalOptions, Problem, Result, Secret,
    Standing, Timestamp, limits, text,
};
use url::{Host, Url};

use super::{Caller, Can, Session, can, digest, tokens::dead_link};
use crate::{
    db::Lock,
    operations::nouns::Portal,
    store::{
        applications, keys, tokens,
        tokens::{Grant, Kind},
    },
};

const ENTRANCE: &str = "/portal/enter";

impl Portal<'_> {
    pub async fn create_link(
        self,
        can: &Can<can::LinkPortal>,
        new: NewPortalLink,
    ) -> Result<OneTimeLink> {
        let (kind, path) = if new.embed {
            self.check_frames_can_work()?;
            (Kind::FrameLink, "/portal/embed")
        } else {
            (Kind::PortalLink, ENTRANCE)
        };
        let grant = grant_of(can, new)?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        let issued = self.issue(change.conn(), kind, grant).await?;
        change
            .commit(
                can.caller(),
                "portal_link.created",
                can.app(),
                Some(can.app()),
            )
            .await?;
        Ok(self.link_to(path, &issued))
    }

    /// A link, and a token that gives a program the rights of its visitor. Both end after `seconds`,
    /// or else the token lasts as long as a visit.
    pub async fn create_access(
        self,
        can: &Can<can::LinkPortal>,
        new: NewPortalLink,
        seconds: Option<Number>,
    ) -> Result<(OneTimeLink, Secret)> {
        let seconds =
            seconds.map(|seconds| text::seconds("expiry", seconds, limits::PORTAL_SECONDS));
        let lifetime = seconds.transpose()?.map(Number::as_duration);
        let mut grant = grant_of(can, new)?;
        grant.visit_ends_by = lifetime.map(|lifetime| self.now() + lifetime);
        let ends_at = self.now() + lifetime.unwrap_or(Kind::PortalSession.lifetime());
        grant.expires_at = earliest([grant.expires_at, Some(ends_at)]);
        let mut change = self.begin_change(Lock::Accounts).await?;
        let link = self
            .issue(change.conn(), Kind::PortalLink, grant.clone())
            .await?;
        let token = self
            .issue(change.conn(), Kind::PortalToken, grant)
            .await?
            .token;
        change
            .commit(
                can.caller(),
                "portal_link.created",
                can.app(),
                Some(can.app()),
            )
            .await?;
        Ok((self.link_to(ENTRANCE, &link), token))
    }

    fn check_frames_can_work(self) -> Result<()> {
        if self.config.portal_origins.is_empty() {
            let detail = "No page may frame the portal yet. List your product's origin in HOOKPOST_PORTAL_ORIGINS.";
            return Err(Problem::invalid("embed", detail));
        }
        if !Url::parse(&self.config.public_url).is_ok_and(|url| takes_secure_cookies(&url)) {
            let detail = "Browsers keep a frame's cookie only over https, or from localhost. Set HOOKPOST_PUBLIC_URL to such an address.";
            return Err(Problem::invalid("embed", detail));
        }
        Ok(())
    }

    /// Ends all of the application's links and portal sign-ins.
    pub async fn end_access(self, can: &Can<can::LinkPortal>) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        tokens::end_portal_access_to(can.app(), self.now())
            .run(change.conn())
            .await?;
        change
            .commit(
                can.caller(),
                "portal_link.revoked",
                can.app(),
                Some(can.app()),
            )
            .await
    }

    /// The name of the application that a link opens, without using the link up.
    pub async fn link_opens(self, token: &Secret) -> Result<String> {
        let grant = self
            .peek(self.kind_for_a_tab(token).await?, token)
            .await?
            .ok_or_else(dead_link)?;
        Ok(
            applications::find(self.db.read(), grant.application_id.ok_or_else(dead_link)?)
                .await?
                .name,
        )
    }

    pub async fn enter(self, token: &Secret) -> Result<Session> {
        Ok(self
            .begin_visit(self.kind_for_a_tab(token).await?, token, false)
            .await?
            .0)
    }

    async fn kind_for_a_tab(self, token: &Secret) -> Result<Kind> {
        let spare = self.peek(Kind::SpareLink, token).await?;
        Ok(spare.map_or(Kind::PortalLink, |_| Kind::SpareLink))
    }

    /// Also gives a link for a tab of its own. An ordinary link is taken only from a real frame, so
    /// that no preview of it uses it up.
    pub async fn enter_frame(
        self,
        token: &Secret,
        is_in_a_frame: bool,
    ) -> Result<(Session, Secret)> {
        let is_ordinary = is_in_a_frame && self.peek(Kind::PortalLink, token).await?.is_some();
        let kind = if is_ordinary {
            Kind::PortalLink
        } else {
            Kind::FrameLink
        };
        let (visit, spare) = self.begin_visit(kind, token, true).await?;
        Ok((visit, spare.unwrap_or_default()))
    }

    pub async fn withdraw_spare_link(self, token: &Secret) -> Result<()> {
        if self.peek(Kind::SpareLink, token).await?.is_none() {
            return Ok(());
        }
        let mut change = self.begin_change(Lock::Accounts).await?;
        tokens::delete(digest(token)).run(change.conn()).await?;
        Ok(change.commit_unaudited().await?)
    }

    /// Of a link or a visit, even one that ended a few days ago.
    pub async fn options(self, token: &Secret) -> Result<PortalOptions> {
        Ok(tokens::portal_options(self.db.read(), digest(token))
            .await?
            .unwrap_or_default())
    }

    async fn begin_visit(
        self,
        kind: Kind,
        token: &Secret,
        has_spare: bool,
    ) -> Result<(Session, Option<Secret>)> {
        // A stranger's guess takes no lock.
        self.peek(kind, token).await?.ok_or_else(dead_link)?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        let link = self.redeem(change.conn(), kind, token).await?;
        let expires_at = earliest([
            keys::expiry_of(change.conn(), link.key_id).await?,
            link.visit_ends_by,
        ]);
        let visitor = visitor(&link);
        let grant = Grant { expires_at, ..link };
        let spare = match has_spare {
            true => Some(
                self.issue(change.conn(), Kind::SpareLink, grant.clone())
                    .await?
                    .token,
            ),
            false => None,
        };
        let session = self
            .issue(change.conn(), Kind::PortalSession, grant)
            .await?;
        change
            .commit(
                &visitor,
                "portal.entered",
                Binding(visitor.bound_to),
                visitor.bound_to,
            )
            .await?;
        Ok((session, spare))
    }

    pub async fn authenticate_token(self, token: &Secret) -> Result<Caller> {
        let unknown = || {
            Problem::new(
                Code::Unauthenticated,
                "This is no API key, and no portal token that is still valid.",
            )
        };
        Ok(visitor(
            &self
                .peek(Kind::PortalToken, token)
                .await?
                .ok_or_else(unknown)?,
        ))
    }

    pub async fn authenticate(self, token: &Secret) -> Result<Caller> {
        let ended = || {
            Problem::new(
                Code::Unauthenticated,
                "Your visit has ended. Ask for a new link.",
            )
        };
        let grant = self
            .peek(Kind::PortalSession, token)
            .await?
            .ok_or_else(ended)?;
        Ok(Caller {
            session: Some(token.clone()),
            ..visitor(&grant)
        })
    }
}

fn grant_of(can: &Can<can::LinkPortal>, new: NewPortalLink) -> Result<Grant> {
    let return_url = new.return_url.map(|url| text::web_link("return_url", &url));
    let maker = can.caller();
    Ok(Grant {
        user_id: maker.user,
        key_id: maker.key,
        admin_key_digest: maker.admin_key.clone(),
        application_id: Some(can.app()),
        read_only: new.read_only,
        expires_at: maker.expires_at,
        actor: text::optional_line("actor", new.actor.as_deref())?,
        options: PortalOptions {
            return_url: return_url.transpose()?,
            theme: new.theme,
        },
        ..Grant::default()
    })
}

fn earliest(ends: [Option<Timestamp>; 2]) -> Option<Timestamp> {
    ends.into_iter().flatten().min()
}

fn takes_secure_cookies(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

fn visitor(grant: &Grant) -> Caller {
    let name = grant.actor.as_deref().unwrap_or("Portal visitor");
    Caller {
        key: grant.key_id,
        user: grant.user_id,
        admin_key: grant.admin_key_digest.clone(),
        bound_to: grant.application_id,
        expires_at: grant.expires_at,
        ..Caller::new(
            Standing::Portal {
                read_only: grant.read_only,
            },
            name.into(),
        )
    }
}
