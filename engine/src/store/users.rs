//! The console's users.

use hookpost_model::{
    Clearance, Page, Problem, Result, Role, Timestamp, User, UserId, views::Colleague,
};

use crate::{
    db::{Conn, Query},
    store::paging::{Cursor, Span},
};
const USER: &str = "SELECT id, email, role, applications, sees_payloads, role_is_claimed, is_shut_out, last_sign_in_at,
    EXISTS (SELECT 1 FROM second_factors WHERE id = users.id AND is_confirmed) AS has_second_factor,
    CAST(NULL AS BIGINT) AS invitation_expires_at, id >> 21 AS created_at FROM users";

/// Those who have joined, and those whose invitation is open. It is up to where further conditions go.
fn with_the_invited(now: Timestamp) -> Query {
    let invited = "SELECT invitee_id, email, role, applications, sees_payloads, FALSE, FALSE, NULL, FALSE, expires_at, invitee_id >> 21
        FROM tokens WHERE invitee_id IS NOT NULL AND expires_at > $1";
    sql!(
        format!("SELECT * FROM ({USER} UNION ALL {invited}) AS everyone WHERE TRUE"),
        now
    )
}

/// Who has joined or is invited.
pub(crate) async fn find(conn: Conn<'_>, id: UserId, now: Timestamp) -> Result<User> {
    let found = with_the_invited(now)
        .with("AND id = ?", id)
        .optional(conn)
        .await?;
    found.ok_or_else(|| Problem::not_found("user"))
}

pub(crate) async fn invited(
    conn: Conn<'_>,
    email: &str,
    now: Timestamp,
) -> sqlx::Result<Option<User>> {
    with_the_invited(now)
        .with("AND email = ? AND invitation_expires_at IS NOT NULL", email)
        .optional(conn)
        .await
}

pub(crate) async fn page(conn: Conn<'_>, span: Span, now: Timestamp) -> sqlx::Result<Page<User>> {
    let users = span.select(with_the_invited(now), "id").all(conn).await?;
    Ok(span.page(users, |user: &User| Cursor::below(user.id.0)))
}

pub(crate) async fn exist(conn: Conn<'_>) -> sqlx::Result<bool> {
    sql!("SELECT 1 FROM users").finds_a_row(conn).await
}

pub(crate) async fn with_email(conn: Conn<'_>, email: &str) -> sqlx::Result<Option<User>> {
    sql!(USER)
        .with("WHERE email = ?", email)
        .optional(conn)
        .await
}

pub(crate) async fn with_subject(
    conn: Conn<'_>,
    issuer: &str,
    subject: &str,
) -> sqlx::Result<Option<User>> {
    sql!(USER)
        .with("WHERE issuer = ?", issuer)
        .with("AND subject = ?", subject)
        .optional(conn)
        .await
}

pub(crate) async fn with_password(
    conn: Conn<'_>,
    email: &str,
    hash: &str,
) -> sqlx::Result<Option<UserId>> {
    Ok(sql!(
        "SELECT id FROM users WHERE email = $1 AND password_hash = $2",
        email,
        hash
    )
    .column(conn)
    .await?
    .pop())
}

/// Each with the invitations and the portal visits of theirs that are still open.
pub(crate) async fn colleagues(conn: Conn<'_>, now: Timestamp) -> sqlx::Result<Vec<Colleague>> {
    let open = "SELECT count(*) FROM tokens WHERE user_id = inside.id AND expires_at > $1";
    let columns = format!(
        "SELECT inside.*, ({open} AND email IS NOT NULL) AS invitations, ({open} AND application_id IS NOT NULL) AS visits"
    );
    with_the_invited(now)
        .inside(&columns)
        .then("ORDER BY email")
        .all(conn)
        .await
}

pub(crate) async fn owners(
    conn: Conn<'_>,
    without_claimed_roles: bool,
) -> sqlx::Result<Vec<UserId>> {
    sql!(
        "SELECT id FROM users WHERE role = $1 AND NOT ($2 AND role_is_claimed)",
        Role::Owner,
        without_claimed_roles
    )
    .column(conn)
    .await
}

pub(crate) async fn password_hash_of(conn: Conn<'_>, email: &str) -> sqlx::Result<Option<String>> {
    Ok(
        sql!("SELECT password_hash FROM users WHERE email = $1", email)
            .column(conn)
            .await?
            .pop(),
    )
}

pub(crate) async fn is_linked_to(conn: Conn<'_>, id: UserId, issuer: &str) -> sqlx::Result<bool> {
    sql!(
        "SELECT 1 FROM users WHERE id = $1 AND issuer = $2",
        id,
        issuer
    )
    .finds_a_row(conn)
    .await
}

pub(crate) fn insert(user: &User, hash: String) -> Query {
    let insert = "INSERT INTO users (id, email, role, role_is_claimed, password_hash, applications, sees_payloads)
        VALUES ($1, $2, $3, $4, $5, $6, $7)";
    sql!(
        insert,
        user.id,
        &user.email,
        user.role,
        user.role_is_claimed,
        hash,
        user.clearance.applications.as_ref(),
        user.clearance.sees_payloads
    )
}

pub(crate) fn link(id: UserId, issuer: &str, subject: &str) -> Query {
    sql!(
        "UPDATE users SET issuer = $2, subject = $3 WHERE id = $1",
        id,
        issuer,
        subject
    )
}

pub(crate) fn set_password(id: UserId, hash: String) -> Query {
    sql!(
        "UPDATE users SET password_hash = $2 WHERE id = $1",
        id,
        hash
    )
}

/// Their role and their clearance.
pub(crate) fn set_access(user: &User) -> Query {
    let set = "SET role = $2, applications = $3, sees_payloads = $4";
    let update = match user.invitation_expires_at {
        Some(_) => format!("UPDATE tokens {set} WHERE invitee_id = $1"),
        None => format!("UPDATE users {set} WHERE id = $1"),
    };
    let Clearance {
        applications,
        sees_payloads,
    } = &user.clearance;
    sql!(
        update,
        user.id,
        user.role,
        applications.as_ref(),
        *sees_payloads
    )
}

pub(crate) fn note_sign_in(id: UserId, now: Timestamp) -> Query {
    sql!(
        "UPDATE users SET last_sign_in_at = $2 WHERE id = $1",
        id,
        now
    )
}

pub(crate) fn set_shut_out(id: UserId, is_shut_out: bool) -> Query {
    sql!(
        "UPDATE users SET is_shut_out = $2 WHERE id = $1",
        id,
        is_shut_out
    )
}

pub(crate) fn delete(id: UserId) -> Query {
    sql!("DELETE FROM users WHERE id = $1", id)
}
