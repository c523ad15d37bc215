//! The one row about the whole instance, whose versions tell processes what to forget.

use crate::db::Dialect;
use hookpost_model::{AppId, Overrides, Timestamp, first_id_at};

use crate::{
    db::{Conn, Db, Fetch, Lock, Records},
    ids::TOLERATED_SKEW,
};

/// What a round reads first, once it has its locks.
#[derive(sqlx::FromRow)]
pub(crate) struct Versions {
    pub settings_version: i64,
    pub all_outdated_version: i64,
    pub keys_version: i64,
    event_id_floor: i64,
    newest_event: Option<i64>,
    /// The database's own time, if it is a server.
    pub store_time: Option<Timestamp>,
}

impl Versions {
    pub fn fetch(dialect: Dialect, now: Timestamp) -> Fetch {
        let select = format!(
            "SELECT settings_version, all_outdated_version, keys_version, {} AS store_time,
                CASE WHEN event_id_floor < ceiling THEN event_id_floor ELSE 0 END AS event_id_floor,
                (SELECT max(id) FROM events WHERE id < ceiling) AS newest_event
            FROM batch CROSS JOIN instance WHERE instance.id = 1",
            dialect.own_time()
        );
        Fetch::new("ceiling", [first_id_at(now + TOLERATED_SKEW)], select)
    }

    pub fn of(records: &Records) -> sqlx::Result<Self> {
        records.decode()?.pop().ok_or(sqlx::Error::RowNotFound)
    }

    /// An event whose id is above this, and which is stored under its application's lock, comes
    /// after every event of that application that was committed before it.
    pub fn last_event_id(&self) -> i64 {
        self.event_id_floor.max(self.newest_event.unwrap_or(0))
    }
}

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
    Catalogue,
    Everything,
}

impl Outdated {
    /// Other changes wait from here until the commit, so do this last. Rounds only read the row.
    pub async fn announce(self, mut conn: Conn<'_>) -> sqlx::Result<()> {
        let raise = match self {
            Self::Keys => "keys_version = keys_version + 1",
            Self::Application(_) => "settings_version = settings_version + 1",
            Self::Catalogue => "catalogue_version = catalogue_version + 1",
            Self::Everything => {
                "keys_version = keys_version + 1, settings_version = settings_version + 1,
                all_outdated_version = settings_version + 1"
            }
        };
        sql!("UPDATE instance SET")
            .then(raise)
            .run(conn.again())
            .await?;
        if let Self::Application(app) = self {
            let mark = "UPDATE applications SET version = (SELECT settings_version FROM instance) WHERE id = $1";
            sql!(mark, app).run(conn).await?;
        }
        Ok(())
    }
}

pub(crate) async fn applications_changed_since(
    conn: Conn<'_>,
    version: i64,
) -> sqlx::Result<Vec<AppId>> {
    sql!("SELECT id FROM applications WHERE version > $1", version)
        .column(conn)
        .await
}
