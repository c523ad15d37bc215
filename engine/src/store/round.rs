//! What every round reads, in one trip.

use std::sync::LazyLock;

use hookpost_model::{AppId, DeliveryId, EndpointId, Timestamp, first_id_at};

use super::{
    lane::Lane,
    queue::{LeaseRow, Queued},
};
use crate::{
    db::{Dialect, Fetch, RoundTx, Row},
    ids::TOLERATED_SKEW,
    store::{allowances::Allowance, queue_entry::PARKED},
};

#[derive(Default)]
pub(crate) struct Wanted {
    /// They are locked first.
    pub apps: Vec<AppId>,
    pub lanes: Vec<EndpointId>,
    /// Deliveries whose attempts have ended.
    pub leased: Vec<DeliveryId>,
    /// Those of them that are in a line.
    pub heads: Vec<DeliveryId>,
    /// How many entries to read of each of these lanes.
    pub fronts: Vec<(EndpointId, usize)>,
}

pub(crate) struct Found {
    pub instance: InstanceRow,
    /// Of the applications that exist.
    pub versions: Vec<VersionRow>,
    pub lanes: Vec<Lane>,
    /// Of those that have one.
    pub allowances: Vec<Allowance>,
    pub leases: Vec<LeaseRow>,
    /// The entry behind each head.
    pub successors: Vec<Queued>,
    /// Each lane's next entries, due or not, but none that is parked.
    pub fronts: Vec<Queued>,
}

table_row! {
    #[derive(sqlx_macros::FromRow)]
    struct InstanceRow in "instance" {
        pub all_outdated_version: i64,
        pub keys_version: i64,
        /// The database's own time, if it is a server.
        pub store_time: Option<Timestamp>,
        event_id_floor: i64,
        newest_event: Option<i64>,
    }
}

impl InstanceRow {
    /// An event whose id is above this, and which is stored under its application's lock, comes
    /// after every event of that application that was committed before it.
    pub fn last_event_id(&self) -> i64 {
        self.event_id_floor.max(self.newest_event.unwrap_or(0))
    }
}

table_row! {
    #[derive(sqlx_macros::FromRow)]
    struct VersionRow in "applications" {
        pub id: AppId,
        pub version: i64,
    }
}

struct Selects {
    instance: String,
    lane: String,
    successor: String,
    front: String,
}

static SQLITE: LazyLock<Selects> = LazyLock::new(|| Selects::new(Dialect::Sqlite));
static POSTGRES: LazyLock<Selects> = LazyLock::new(|| Selects::new(Dialect::Postgres));
const VERSION: &str = "SELECT id, version FROM applications WHERE id = :id";
const ALLOWANCE: &str = "SELECT application_id, paced_until_micros, month, used, told_percent FROM allowances WHERE application_id = :id";
const LEASE: &str =
    "SELECT delivery_id, leased_at, attempts, status FROM queue WHERE delivery_id = :id";

impl Selects {
    fn new(dialect: Dialect) -> Self {
        let entry = Queued::COLUMNS.join(", ");
        Self {
            instance: format!(
                "SELECT all_outdated_version, keys_version, {} AS store_time,
                    CASE WHEN event_id_floor < :ceiling THEN event_id_floor ELSE 0 END AS event_id_floor,
                    (SELECT max(id) FROM events WHERE id < :ceiling) AS newest_event
                FROM instance WHERE id = 1",
                dialect.own_time()
            ),
            lane: format!("SELECT {} FROM lanes WHERE endpoint_id = :id", Lane::COLUMNS.join(", ")),
            successor: format!(
                "SELECT {entry} FROM queue WHERE delivery_id = (SELECT (
                    SELECT behind.delivery_id FROM queue behind
                    WHERE behind.endpoint_id = head.endpoint_id AND behind.line = head.line
                    AND behind.delivery_id <> head.delivery_id ORDER BY behind.place, behind.delivery_id LIMIT 1
                ) FROM queue head WHERE head.delivery_id = :id)"
            ),
            // Nothing is due before `next_due`. Starting there skips the dead rows that PostgreSQL keeps.
            front: format!(
                "SELECT {entry} FROM queue WHERE endpoint_id = :lane
                AND due_at >= (SELECT next_due FROM lanes WHERE endpoint_id = :lane) AND due_at < {}
                ORDER BY due_at, {} LIMIT :most",
                PARKED.millis(),
                dialect.list_key("delivery_id")
            ),
        }
    }
}

pub(crate) async fn lock_and_read(
    tx: &mut RoundTx<'_>,
    mut wanted: Wanted,
    now: Timestamp,
) -> sqlx::Result<Found> {
    let selects: &Selects = match tx.reader().dialect() {
        Dialect::Sqlite => &SQLITE,
        Dialect::Postgres => &POSTGRES,
    };
    wanted.lanes.sort_unstable();
    wanted.lanes.dedup();
    let fronts = wanted
        .fronts
        .iter()
        .flat_map(|(lane, most)| [lane.0, *most as i64]);
    let fetches = vec![
        Fetch::new(
            &selects.instance,
            &["ceiling"],
            [first_id_at(now + TOLERATED_SKEW)],
        ),
        Fetch::by_id(VERSION, wanted.apps.iter().map(|app| app.0)),
        Fetch::by_id(ALLOWANCE, wanted.apps.iter().map(|app| app.0)),
        Fetch::by_id(&selects.lane, wanted.lanes.iter().map(|lane| lane.0)),
        Fetch::by_id(LEASE, wanted.leased.iter().map(|delivery| delivery.0)),
        Fetch::by_id(
            &selects.successor,
            wanted.heads.iter().map(|delivery| delivery.0),
        ),
        Fetch::new(&selects.front, &["lane", "most"], fronts),
    ];
    let mut answers = tx.lock_and_fetch(&wanted.apps, fetches).await?;
    Ok(Found {
        instance: answers.take()?.pop().ok_or(sqlx::Error::RowNotFound)?,
        versions: answers.take()?,
        allowances: answers.take()?,
        lanes: answers.take()?,
        leases: answers.take()?,
        successors: answers.take()?,
        fronts: answers.take()?,
    })
}
