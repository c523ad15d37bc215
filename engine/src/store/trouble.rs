//! The endpoints that need somebody's attention, in one application or across them.

use std::time::Duration;

use hookpost_model::{
    EndpointHealth, MINUTE, Paging, Result, Timestamp, limits,
    views::{TroubleBoard, TroubledEndpoint},
};

use crate::{
    db::{Db, Dialect, Query},
    store::{
        deliveries,
        endpoints::StoredEndpoint,
        expiries::TOTAL as EXPIRED,
        lane::{self, HEALTH},
        lines,
        paging::{Cursor, Span},
        reach::Reach,
    },
};

/// An endpoint that answers is behind once a delivery has been due for this long.
const BEHIND_AFTER: Duration = MINUTE.saturating_mul(5);

#[derive(sqlx_macros::FromRow)]
struct Row {
    #[sqlx(flatten)]
    stored: StoredEndpoint,
    application_name: String,
    waiting: i64,
    lost: i64,
    expired: i64,
    awaits_template: bool,
}

/// Without a health it gives all but the paused. `Active` gives those that are behind or held up, or
/// have lately lost deliveries to retention.
pub(crate) async fn board(
    db: &Db,
    reach: &Reach,
    health: Option<EndpointHealth>,
    paging: &Paging,
    now: Timestamp,
) -> Result<TroubleBoard> {
    let span = Span::of(paging)?;
    let most = limits::COUNTED + 1;
    let lost = deliveries::lost(db.dialect());
    let (stuck_lines, awaits_template) =
        (lines::count_stuck(db.dialect()), lines::awaits_template());
    let columns = format!(
"w.*, l.*, {stuck_lines} AS stuck_lines, {awaits_template} AS awaits_template, {EXPIRED} AS expired, (SELECT name FROM applications WHERE id = l.application_id) AS application_name,
            (SELECT count(*) FROM (SELECT 1 FROM queue WHERE endpoint_id = w.id AND status = 'pending' AND NOT test LIMIT {most}) AS capped) AS waiting,
            (SELECT count(*) FROM (SELECT 1 FROM {lost} AND endpoint_id = w.id LIMIT {most}) AS capped) AS lost"
        );
    let ids = match health {
        Some(health) => in_trouble(db.dialect(), reach, now, "l.endpoint_id")
            .with(&format!("AND {HEALTH} = ?"), health),
        None => in_trouble(db.dialect(), reach, now, "l.endpoint_id")
            .then(&format!("AND {HEALTH} <> 'paused'")),
    };
    // The page is cut first, so that only its rows are counted for.
    let select = span.select(ids, "l.endpoint_id").inside(&format!("SELECT {columns}")).then(
            "CROSS JOIN endpoints w CROSS JOIN lanes l WHERE w.id = inside.endpoint_id AND l.endpoint_id = w.id
            ORDER BY w.id DESC",
        );
    let rows = select.all(db.read()).await?;
    let page = span.page(rows, |row: &Row| Cursor::below(row.stored.row.id.0));

    let counts =
        in_trouble(db.dialect(), reach, now, &format!("{HEALTH}, count(*)")).then("GROUP BY 1");
    let counts: Vec<(EndpointHealth, i64)> = counts.all(db.read()).await?;
    let count = |wanted| {
        counts
            .iter()
            .find(|(health, _)| *health == wanted)
            .map_or(0, |(_, count)| *count)
    };
    Ok(TroubleBoard {
        page: page.map(TroubledEndpoint::from),
        deactivated: count(EndpointHealth::Deactivated),
        failing: count(EndpointHealth::Failing),
        behind: count(EndpointHealth::Active),
        paused: count(EndpointHealth::Paused),
    })
}

/// Selects from `lanes l`, up to where further conditions go.
fn in_trouble(dialect: Dialect, reach: &Reach, now: Timestamp, columns: &str) -> Query {
    let is_held_up = lines::is_held_up(dialect);
    let condition = match reach.only() {
        Some(_) => {
            format!(
                "({HEALTH} <> 'active' OR (l.wake_at IS NOT NULL AND l.next_due < ?) OR {is_held_up} OR {EXPIRED} > 0)"
            )
        }
        None => {
            let behind = format!(
                "lanes {} WHERE wake_at IS NOT NULL AND next_due < ?",
                dialect.through("lanes_waking")
            );
            let ids = format!(
                "SELECT endpoint_id FROM {} UNION SELECT endpoint_id FROM {behind}
                    UNION SELECT endpoint_id FROM lanes l {} WHERE ordered AND {is_held_up}
                    UNION SELECT endpoint_id FROM expiries",
                lane::troubled(dialect),
                dialect.through("lanes_ordered")
            );
            dialect.among("l.endpoint_id", &ids)
        }
    };
    let select =
        sql!(format!("SELECT {columns} FROM lanes l WHERE")).with(&condition, now - BEHIND_AFTER);
    reach.confine(select, "l.application_id")
}

impl From<Row> for TroubledEndpoint {
    fn from(
        Row {
            stored,
            application_name,
            waiting,
            lost,
            expired,
            awaits_template,
        }: Row,
    ) -> Self {
        let StoredEndpoint {
            row,
            lane,
            stuck_lines,
        } = stored;
        let since = match lane.health() {
            EndpointHealth::Active if stuck_lines > 0 || awaits_template => lane.shaky_since,
            EndpointHealth::Active => lane.next_due,
            EndpointHealth::Failing => lane.shaky_since.or(lane.failing_since),
            EndpointHealth::Deactivated | EndpointHealth::Paused => lane.last_off_at,
        };
        Self {
            id: row.id,
            url: row.url,
            description: row.description,
            application_id: row.application_id,
            application_name,
            consecutive_failures: lane.failures,
            deactivated_reason: lane.off_reason,
            health: lane.health(),
            recent_losses: lane.recent_losses,
            stuck_lines,
            awaits_template,
            since,
            waiting,
            lost,
            expired,
        }
    }
}
