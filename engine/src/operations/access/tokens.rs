//! Sessions and one-time links: random tokens that are stored as digests and expire.

use crate::ids::TOLERATED_SKEW;
use std::time::Duration;

use hookpost_model::{
    AppId, Code, DAY, HOUR, KeyId, OneTimeLink, PortalOptions, Problem, Result, Role, Secret,
    Theme, Timestamp, UserId,
};

use super::digest;
use crate::{
    db::{Conn, Row},
    operations::Engine,
    signing,
};

/// What a browser keeps in a cookie.
pub struct Session {
    pub token: Secret,
    pub lifetime: Duration,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Session,
    Invitation,
    PortalLink,
    /// A portal link that opens in a frame.
    FrameLink,
    PortalSession,
    /// A visitor's rights, for a program.
    PortalToken,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::PortalLink => "portal_link",
            Self::FrameLink => "frame_link",
            Self::PortalSession => "portal_session",
            Self::PortalToken => "portal_token",
        }
    }

    pub fn lifetime(self) -> Duration {
        match self {
            Self::Session => 14 * DAY,
            Self::Invitation | Self::PortalToken => 7 * DAY,
            Self::PortalLink | Self::FrameLink => HOUR / 4,
            Self::PortalSession => 12 * HOUR,
        }
    }
}

/// What a token stands for.
#[derive(Clone, Default, sqlx::FromRow)]
pub(super) struct Grant {
    pub user_id: Option<UserId>,
    pub key_id: Option<KeyId>,
    pub application_id: Option<AppId>,
    pub read_only: bool,
    pub email: Option<String>,
    pub role: Option<Role>,
    pub actor: Option<String>,
    #[sqlx(flatten)]
    pub options: PortalOptions,
    /// The latest it may end, if that is sooner than its kind's lifetime.
    pub expires_at: Option<Timestamp>,
    pub visit_ends_by: Option<Timestamp>,
    pub by_password: bool,
    pub admin_key_digest: Option<Vec<u8>>,
}

table_row! {
    struct TokenRow in "tokens" {
        digest: Vec<u8>,
        kind: String,
        user_id: Option<UserId>,
        key_id: Option<KeyId>,
        application_id: Option<AppId>,
        read_only: bool,
        email: Option<String>,
        role: Option<Role>,
        expires_at: Timestamp,
        actor: Option<String>,
        return_url: Option<String>,
        theme: Option<Theme>,
visit_ends_by: Option<Timestamp>,
by_password: bool,
admin_key_digest: Option<Vec<u8>>,
    }
}

impl Engine {
    pub(super) async fn issue(&self, conn: Conn<'_>, kind: Kind, grant: Grant) -> Result<Session> {
        let now = self.now();
        let lifetime = grant
            .expires_at
            .map_or(kind.lifetime(), |end| end.since(now).min(kind.lifetime()));
        let token = signing::random_token("");
        let row = TokenRow {
            digest: digest(&token),
            kind: kind.name().into(),
            user_id: grant.user_id,
            key_id: grant.key_id,
            application_id: grant.application_id,
            read_only: grant.read_only,
            email: grant.email,
            role: grant.role,
            expires_at: now + lifetime,
            actor: grant.actor,
            return_url: grant.options.return_url,
            theme: grant.options.theme,
            visit_ends_by: grant.visit_ends_by,
            by_password: grant.by_password,
            admin_key_digest: grant.admin_key_digest,
        };
        TokenRow::insert([row]).run(conn).await?;
        Ok(Session { token, lifetime })
    }

    pub(super) fn link_to(&self, path: &str, issued: &Session) -> OneTimeLink {
        let url = format!("{}{path}/{}", self.config.public_url, issued.token.expose());
        OneTimeLink {
            url: url.into(),
            expires_at: self.now() + issued.lifetime,
        }
    }

    pub(super) async fn peek(&self, kind: Kind, token: &Secret) -> Result<Option<Grant>> {
        let select = "SELECT * FROM tokens WHERE digest = $1 AND kind = $2 AND expires_at > $3";
        let found = sql!(select, digest(token), kind.name(), self.now())
            .optional(self.db.read())
            .await?;
        let maker_remains = |grant: &Grant| {
            grant.admin_key_digest.is_none() || grant.admin_key_digest == self.admin_key_digest()
        };
        Ok(found.filter(maker_remains))
    }

    /// Uses up a one-time link. Its row stays, to show the way back.
    pub(super) async fn redeem(&self, conn: Conn<'_>, kind: Kind, token: &Secret) -> Result<Grant> {
        let end = "UPDATE tokens SET expires_at = $4 WHERE digest = $1 AND kind = $2 AND expires_at > $3 RETURNING *";
        sql!(
            end,
            digest(token),
            kind.name(),
            self.now(),
            self.now() - TOLERATED_SKEW
        )
        .optional(conn)
        .await?
        .ok_or_else(dead_link)
    }
}

pub(super) fn dead_link() -> Problem {
    Problem::new(
        Code::LinkExpired,
        "It was already used, has expired, or was withdrawn. Ask for a new one.",
    )
}
