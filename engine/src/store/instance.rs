//! The one row about the whole instance, whose versions tell processes what to forget.

use hookpost_model::{AppId, Overrides, Timestamp};

use crate::db::{Conn, Db, Lock, Query};

/// Keeps the ids of events that are about to be erased from being passed again.
pub(crate) async fn raise_event_id_floor(conn: Conn<'_>, id: i64) -> sqlx::Result<()> {
    let update = "UPDATE instance SET event_id_floor = $1 WHERE event_id_floor < $1";
    sql!(update, id).run(conn).await.map(drop)
}

pub(crate) async fn count_start(db: &Db) -> sqlx::Result<i64> {
    let update =
        "UPDATE instance SET processes_started = processes_started + 1 RETURNING processes_started";
    let mut tx = db.write(Lock::Instance).await?;
    let started = sql!(update).value(tx.conn()).await?;
    tx.commit().await?;
    Ok(started)
}

pub(crate) async fn overrides(conn: Conn<'_>) -> sqlx::Result<Overrides> {
    sql!("SELECT policy FROM instance").value(conn).await
}

pub(crate) async fn store_overrides(mut conn: Conn<'_>, overrides: &Overrides) -> sqlx::Result<()> {
    let stored: String = sql!("SELECT policy FROM instance")
        .value(conn.again())
        .await?;
    let update = sql!(
        "UPDATE instance SET policy = $1",
        overrides.stored_over(&stored)
    );
    update.run(conn).await.map(drop)
}

/// The database's own time, if it is a server.
pub(crate) async fn store_time(conn: Conn<'_>) -> sqlx::Result<Option<Timestamp>> {
    sql!(format!("SELECT {}", conn.dialect().own_time()))
        .value(conn)
        .await
}

pub(crate) async fn catalogue_version(conn: Conn<'_>) -> sqlx::Result<i64> {
    sql!("SELECT catalogue_version FROM instance")
        .value(conn)
        .await
}

/// What every process must read again.
#[derive(Clone, Copy)]
pub(crate) enum Outdated {
    Keys,
    /// One application and its endpoints.
    Application(AppId),
    /// One application's sources. They are remembered beside its endpoints, and as keys are.
    Sources(AppId),
    Catalogue,
    Everything,
}

impl Outdated {
    /// Other changes wait from here until the commit, so do this last. Rounds only read the row.
    pub async fn announce(self, mut conn: Conn<'_>) -> sqlx::Result<()> {
        let raise = match self {
            Self::Application(app) => sql!(
                "UPDATE applications SET version = version + 1 WHERE id = $1",
                app
            ),
            Self::Sources(app) => {
                Box::pin(Self::Application(app).announce(conn.again())).await?;
                return Box::pin(Self::Keys.announce(conn)).await;
            }
            Self::Keys => sql!("UPDATE instance SET keys_version = keys_version + 1"),
            Self::Catalogue => {
                sql!("UPDATE instance SET catalogue_version = catalogue_version + 1")
            }
            Self::Everything => sql!(
                "UPDATE instance SET keys_version = keys_version + 1, all_outdated_version = all_outdated_version + 1"
            ),
        };
        raise.run(conn).await.map(drop)
    }
}

/// Of the master key that the store is bound to. None before its first start.
pub(crate) async fn key_id(conn: Conn<'_>) -> sqlx::Result<Option<String>> {
    sql!("SELECT store_key_id FROM instance").value(conn).await
}

pub(crate) async fn demands_second_factor(conn: Conn<'_>) -> sqlx::Result<bool> {
    sql!("SELECT demands_second_factor FROM instance")
        .value(conn)
        .await
}

pub(crate) fn demand_second_factor(is_demanded: bool) -> Query {
    sql!(
        "UPDATE instance SET demands_second_factor = $1 WHERE demands_second_factor <> $1",
        is_demanded
    )
}

pub(crate) fn bind_to_key(key_id: &str) -> Query {
    sql!("UPDATE instance SET store_key_id = $1", key_id)
}
