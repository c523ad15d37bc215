//! After `ordered` is switched: putting what is pending into lines, or taking it out of them.

use hookpost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    endpoints::StoredEndpoint,
    lane::Lane,
    ledger::Ledger,
    lines::{LINE_OF_EVENT, Lines},
    queue::Queued,
};
use crate::{db::Conn, store::queue_entry::PARKED};

/// On SQLite every publish waits for a step, and each entry costs it three writes.
const ENTRIES_AT_ONCE: usize = 250;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Regrouping {
    /// How far the forming of lines has come.
    due_from: Timestamp,
}

#[derive(PartialEq)]
pub(crate) enum Step {
    Moved,
    /// Requests that began before the switch have yet to end.
    Waiting,
    Done,
}

#[derive(sqlx_macros::FromRow)]
struct Loose {
    #[sqlx(flatten)]
    entry: Queued,
    line_to_join: String,
}

impl Regrouping {
    /// Switches the lane. It needs steps until one says that it is done.
    pub async fn begin(conn: Conn<'_>, lane: &mut Lane, ordered: bool) -> sqlx::Result<Self> {
        // What is pending takes its event's id as its place, and whatever joins later comes after.
        let newest_event = sql!("SELECT COALESCE(max(id), 0) FROM events")
            .value(conn)
            .await?;
        lane.last_place = lane.last_place.max(newest_event);
        lane.ordered = ordered;
        lane.is_forming_lines = ordered;
        Ok(Self::default())
    }

    pub async fn step(
        &mut self,
        conn: Conn<'_>,
        ledger: &mut Ledger,
        endpoint: &mut StoredEndpoint,
        now: Timestamp,
    ) -> sqlx::Result<Step> {
        match (endpoint.lane.ordered, endpoint.lane.is_forming_lines) {
            (true, true) => self.form_lines(conn, ledger, endpoint, now).await,
            (true, false) => Ok(Step::Done),
            (false, _) => dissolve_lines(conn, ledger, &mut endpoint.lane, now).await,
        }
    }

    async fn form_lines(
        &mut self,
        mut conn: Conn<'_>,
        ledger: &mut Ledger,
        endpoint: &mut StoredEndpoint,
        now: Timestamp,
    ) -> sqlx::Result<Step> {
        let StoredEndpoint { row, lane, .. } = endpoint;
        // None can start while lines form, so only the first look need ask.
        let is_from_the_start = self.due_from == Timestamp::default();
        if is_from_the_start && has_request_in_flight(conn.again(), lane, now).await? {
            return Ok(Step::Waiting);
        }

        let select = format!(
            "SELECT q.*, COALESCE((SELECT {LINE_OF_EVENT} FROM events e WHERE e.id = q.event_id), '') AS line_to_join
            FROM queue q WHERE endpoint_id = $1 AND due_at >= $2 AND due_at < $3 AND line IS NULL AND NOT test
            ORDER BY due_at LIMIT $4"
        );
        let select = sql!(
            select,
            row.id,
            self.due_from,
            PARKED,
            ENTRIES_AT_ONCE as i64
        );
        let loose: Vec<Loose> = select.all(conn.again()).await?;
        let is_last = loose.len() < ENTRIES_AT_ONCE;

        let mut joined = Lines::default();
        for Loose {
            entry,
            line_to_join,
        } in loose
        {
            self.due_from = entry.due_at;
            joined.touch(row.id, &line_to_join, now);
            ledger.put_in_line(lane, entry, line_to_join, &row.url, now);
        }
        joined.park_heads(conn.dialect()).run(conn).await?;

        if is_last && is_from_the_start {
            lane.is_forming_lines = false;
            return Ok(Step::Done);
        }
        if is_last {
            // A replay may have moved an entry to where this had already looked.
            self.due_from = Timestamp::default();
        }
        Ok(Step::Moved)
    }
}

async fn has_request_in_flight(conn: Conn<'_>, lane: &Lane, now: Timestamp) -> sqlx::Result<bool> {
    let select = "SELECT 1 FROM queue WHERE endpoint_id = $1 AND due_at > $2 AND due_at < $3
        AND leased_at IS NOT NULL AND NOT test";
    sql!(select, lane.endpoint_id, now, PARKED)
        .finds_a_row(conn)
        .await
}

/// The heads that will be due stay as they are: a line of one holds up nothing.
async fn dissolve_lines(
    conn: Conn<'_>,
    ledger: &mut Ledger,
    lane: &mut Lane,
    now: Timestamp,
) -> sqlx::Result<Step> {
    let key = conn.dialect().list_key("delivery_id");
    let select = format!(
        "SELECT * FROM queue WHERE endpoint_id = $1 AND due_at >= $2 ORDER BY due_at, {key} LIMIT $3"
    );
    let select = sql!(select, lane.endpoint_id, PARKED, ENTRIES_AT_ONCE as i64);
    let parked: Vec<Queued> = select.all(conn).await?;
    let is_last = parked.len() < ENTRIES_AT_ONCE;
    for entry in parked {
        ledger.take_out_of_line(lane, entry, now);
    }
    Ok(if is_last { Step::Done } else { Step::Moved })
}
