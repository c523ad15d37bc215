//! Sessions and one-time links: random tokens that are stored as digests and expire.

use crate::db::json;
use std::time::Duration;

use hookpost_model::{Code, OneTimeLink, Problem, Result, Secret};

use super::digest;
use crate::{
    db::{Conn, Row},
    operations::Engine,
    signing,
    store::{
        tokens,
        tokens::{Grant, Kind, TokenRow},
    },
};

/// What a browser keeps in a cookie.
pub struct Session {
    pub token: Secret,
    pub lifetime: Duration,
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
            invitee_id: grant.invitee_id,
            applications: grant.clearance.applications.as_ref().map(json),
            sees_payloads: grant.clearance.sees_payloads,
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
        let found = tokens::live(self.db.read(), digest(token), kind, self.now()).await?;
        let maker_remains = |grant: &Grant| {
            grant.admin_key_digest.is_none()
                || grant.admin_key_digest == self.keys().admin_key_digest()
        };
        Ok(found.filter(maker_remains))
    }

    /// Uses up a one-time link. Its row stays, to show the way back.
    pub(super) async fn redeem(&self, conn: Conn<'_>, kind: Kind, token: &Secret) -> Result<Grant> {
        tokens::use_up(conn, digest(token), kind, self.now())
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
