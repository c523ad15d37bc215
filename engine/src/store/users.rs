//! The console's users.

use hookpost_model::{Role, Timestamp, User, UserId, views::Colleague};

use crate::db::{Conn, Query};
const USER: &str =
    "SELECT id, email, role, role_is_claimed, is_shut_out, id >> 21 AS created_at FROM users";

pub(crate) async fn exist(conn: Conn<'_>) -> sqlx::Result<bool> {
    sql!("SELECT 1 FROM users").finds_a_row(conn).await
}

pub(crate) async fn with_id(conn: Conn<'_>, id: UserId) -> sqlx::Result<Option<User>> {
    sql!(USER).with("WHERE id = ?", id).optional(conn).await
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
    sql!(USER, now)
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
    let insert = "INSERT INTO users (id, email, role, role_is_claimed, password_hash) VALUES ($1, $2, $3, $4, $5)";
    sql!(
        insert,
        user.id,
        &user.email,
        user.role,
        user.role_is_claimed,
        hash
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

pub(crate) fn set_role(id: UserId, role: Role) -> Query {
    sql!(
        "UPDATE users SET role = $2, is_shut_out = FALSE WHERE id = $1",
        id,
        role
    )
}

pub(crate) fn shut_out(id: UserId) -> Query {
    sql!("UPDATE users SET is_shut_out = TRUE WHERE id = $1", id)
}

pub(crate) fn delete(id: UserId) -> Query {
    sql!("DELETE FROM users WHERE id = $1", id)
}
