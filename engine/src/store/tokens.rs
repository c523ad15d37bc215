//! Sessions and one-time links, by the digests of their tokens.

use std::time::Duration;

use hookpost_model::{
    AppId, Clearance, DAY, HOUR, KeyId, PortalOptions, Role, Theme, Timestamp, UserId,
};

use crate::{
    db::{Conn, Query, listed},
    ids::TOLERATED_SKEW,
};

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Session,
    Invitation,
    PortalLink,
    /// A portal link that opens in a frame.
    FrameLink,
    /// For a tab of its own, where a frame's cookie is refused. It opens no frame, and so gives no further one.
    SpareLink,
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
            Self::SpareLink => "spare_link",
            Self::PortalSession => "portal_session",
            Self::PortalToken => "portal_token",
        }
    }

    pub fn lifetime(self) -> Duration {
        match self {
            Self::Session => 14 * DAY,
            Self::Invitation | Self::PortalToken => 7 * DAY,
            Self::PortalLink | Self::FrameLink | Self::SpareLink => HOUR / 4,
            Self::PortalSession => 12 * HOUR,
        }
    }
}

/// What a token stands for.
#[derive(Clone, Default, sqlx_macros::FromRow)]
pub(crate) struct Grant {
    pub user_id: Option<UserId>,
    pub key_id: Option<KeyId>,
    pub application_id: Option<AppId>,
    pub read_only: bool,
    pub email: Option<String>,
    pub role: Option<Role>,
    pub invitee_id: Option<UserId>,
    #[sqlx(flatten)]
    pub clearance: Clearance,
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
        pub digest: Vec<u8>,
        pub kind: String,
        pub user_id: Option<UserId>,
        pub key_id: Option<KeyId>,
        pub application_id: Option<AppId>,
        pub read_only: bool,
        pub email: Option<String>,
        pub role: Option<Role>,
        pub invitee_id: Option<UserId>,
        pub applications: Option<String>,
        pub sees_payloads: bool,
        pub expires_at: Timestamp,
        pub actor: Option<String>,
        pub return_url: Option<String>,
        pub theme: Option<Theme>,
        pub visit_ends_by: Option<Timestamp>,
        pub by_password: bool,
        pub admin_key_digest: Option<Vec<u8>>,
    }
}

pub(crate) async fn live(
    conn: Conn<'_>,
    digest: Vec<u8>,
    kind: Kind,
    now: Timestamp,
) -> sqlx::Result<Option<Grant>> {
    sql!(
        "SELECT * FROM tokens WHERE digest = $1 AND kind = $2 AND expires_at > $3",
        digest,
        kind.name(),
        now
    )
    .optional(conn)
    .await
}

pub(crate) async fn exists(conn: Conn<'_>, digest: Vec<u8>) -> sqlx::Result<bool> {
    sql!("SELECT 1 FROM tokens WHERE digest = $1", digest)
        .finds_a_row(conn)
        .await
}

pub(crate) async fn portal_options(
    conn: Conn<'_>,
    digest: Vec<u8>,
) -> sqlx::Result<Option<PortalOptions>> {
    sql!(
        "SELECT return_url, theme FROM tokens WHERE digest = $1",
        digest
    )
    .optional(conn)
    .await
}

#[derive(sqlx_macros::FromRow)]
pub(crate) struct SignedIn {
    pub id: UserId,
    pub email: String,
    pub role: Role,
    #[sqlx(flatten)]
    pub clearance: Clearance,
    /// A second factor is demanded, and they have none.
    pub must_enrol: bool,
}

pub(crate) async fn user_of_session(
    conn: Conn<'_>,
    digest: Vec<u8>,
    takes_passwords: bool,
    now: Timestamp,
) -> sqlx::Result<Option<SignedIn>> {
    let select = "SELECT u.id, u.email, u.role, u.applications, u.sees_payloads,
        by_password AND (SELECT demands_second_factor FROM instance)
            AND NOT EXISTS (SELECT 1 FROM second_factors WHERE id = u.id AND is_confirmed) AS must_enrol
        FROM tokens t JOIN users u ON u.id = t.user_id
        WHERE digest = $1 AND kind = $2 AND expires_at > $3 AND ($4 OR NOT by_password)";
    sql!(select, digest, Kind::Session.name(), now, takes_passwords)
        .optional(conn)
        .await
}

/// Their rows stay, to show the way back. They have ended by every process's clock.
fn end_where(now: Timestamp) -> Query {
    sql!(
        "UPDATE tokens SET expires_at = $2 WHERE expires_at > $1 AND",
        now,
        now - TOLERATED_SKEW
    )
}

pub(crate) async fn use_up(
    conn: Conn<'_>,
    digest: Vec<u8>,
    kind: Kind,
    now: Timestamp,
) -> sqlx::Result<Option<Grant>> {
    end_where(now)
        .with("digest = ?", digest)
        .with("AND kind = ? RETURNING *", kind.name())
        .optional(conn)
        .await
}

pub(crate) fn end_portal_access_to(app: AppId, now: Timestamp) -> Query {
    end_where(now - TOLERATED_SKEW).with("application_id = ?", app)
}

pub(crate) fn end_invitations_by(user: UserId, now: Timestamp) -> Query {
    end_where(now).with("user_id = ? AND email IS NOT NULL", user)
}

pub(crate) fn end_portal_access_by(user: UserId, but_to: &[AppId], now: Timestamp) -> Query {
    let kept = listed(but_to.iter().map(|app| app.0).chain([0]));
    end_where(now).with(
        &format!("user_id = ? AND application_id NOT IN ({kept})"),
        user,
    )
}

pub(crate) fn delete(digest: Vec<u8>) -> Query {
    sql!("DELETE FROM tokens WHERE digest = $1", digest)
}

/// Their sessions, and the links that they have made.
pub(crate) fn delete_of(user: UserId) -> Query {
    sql!("DELETE FROM tokens WHERE user_id = $1", user)
}

pub(crate) fn delete_sessions_of(user: UserId) -> Query {
    sql!(
        "DELETE FROM tokens WHERE user_id = $1 AND kind = $2",
        user,
        Kind::Session.name()
    )
}

pub(crate) fn delete_password_sessions() -> Query {
    sql!("DELETE FROM tokens WHERE by_password")
}

pub(crate) fn delete_invitation_of(email: &str) -> Query {
    sql!("DELETE FROM tokens WHERE email = $1", email)
}

pub(crate) fn delete_first_owner_links() -> Query {
    sql!(
        "DELETE FROM tokens WHERE kind = $1 AND email IS NULL",
        Kind::Invitation.name()
    )
}
