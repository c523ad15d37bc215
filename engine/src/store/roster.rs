//! The applications, with how each is doing.

use hookpost_model::{
    Period, QUOTA_NEAR_PERCENT, Timestamp,
    views::{ROSTER_PAGE, Roster, RosterEntry, RosterGroup, RosterOrder, RosterQuery},
};

use crate::{
    db::{Db, Query},
    store::{
        applications::{self, ApplicationRow},
        lane::{self, HEALTH},
        reach::Reach,
        usage::Periods,
    },
};

#[derive(sqlx_macros::FromRow)]
struct Row {
    #[sqlx(flatten)]
    application: ApplicationRow,
    endpoints: i64,
    failing: i64,
    switched_off: i64,
}

/// It sorts by the usage that has been folded, which is a few seconds old, and shows the exact one.
pub(crate) async fn page(
    db: &Db,
    reach: Option<&Reach>,
    query: RosterQuery,
    now: Timestamp,
) -> sqlx::Result<Roster> {
    let order = match query.order {
        RosterOrder::Health => "switched_off DESC, is_used_up DESC, failing DESC, volume DESC, app",
        RosterOrder::Name => "sorts_as, app",
        RosterOrder::Volume => "volume DESC, app",
        RosterOrder::Newest => "app DESC",
    };
    let skipped = (query.page.clamp(1, i64::from(i32::MAX)) - 1) * ROSTER_PAGE;
    let matching = matching(db, reach, query, now);
    let rows: Vec<Row> = matching
        .clone()
        .with(&format!("ORDER BY {order} LIMIT {ROSTER_PAGE} OFFSET ?"), skipped)
        .inside("SELECT a.*, failing, switched_off, (SELECT count(*) FROM endpoints WHERE application_id = app) AS endpoints")
        .then(&format!(
            "CROSS JOIN {} WHERE a.id = app ORDER BY {order}",
            db.dialect().looked_up("applications", "a", "a.id = app")
        ))
        .all(db.read())
        .await?;
    let total = match rows.len() as i64 {
        // The last page tells the total, which saves most searches a second pass.
        shown if shown < ROSTER_PAGE && (shown > 0 || skipped == 0) => skipped + shown,
        _ => matching.inside("SELECT count(*)").value(db.read()).await?,
    };
    let month = Periods::month_of(now);
    let used = month
        .of_each(
            db.read(),
            &Vec::from_iter(rows.iter().map(|row| row.application.id)),
        )
        .await?;
    let entry = |row: Row| RosterEntry {
        deliveries_this_month: used
            .get(&(month.since, row.application.id))
            .map_or(0, |counts| counts.deliveries),
        application: row.application.into(),
        endpoints: row.endpoints,
        failing: row.failing,
        switched_off: row.switched_off,
    };
    Ok(Roster {
        entries: rows.into_iter().map(entry).collect(),
        total,
    })
}

/// The three tables are stacked and grouped. Our joins are nested loops, which would compare every
/// application with every row of the other two.
fn matching(db: &Db, reach: Option<&Reach>, query: RosterQuery, now: Timestamp) -> Query {
    let facts = format!(
        "SELECT application_id AS app, deliveries, NULL AS state, NULL AS name, CAST(NULL AS BIGINT) AS most
            FROM usage WHERE period = $1 AND starts_at = $2
        UNION ALL SELECT application_id, 0, {HEALTH}, NULL, NULL FROM {}
        UNION ALL SELECT id, 0, CASE WHEN suspended THEN 'suspended' END, search_text, max_per_month FROM applications WHERE TRUE",
        lane::troubled(db.dialect())
    );
    let facts = sql!(facts, Period::Month, now.start_of_month());
    let group = match query.group {
        None => "TRUE".into(),
        Some(RosterGroup::Troubled) => "failing + switched_off > 0 OR is_used_up".into(),
        Some(RosterGroup::NearLimit) => format!("volume * 100 >= quota * {QUOTA_NEAR_PERCENT}"),
        Some(RosterGroup::Suspended) => "is_suspended".into(),
    };
    applications::searched(facts, db.dialect(), query.q, reach)
        .inside(
            "SELECT app, max(name) AS sorts_as, max(deliveries) AS volume, max(most) AS quota,
                COALESCE(max(deliveries) >= max(most), FALSE) AS is_used_up,
                count(*) FILTER (WHERE state = 'failing') AS failing,
                count(*) FILTER (WHERE state = 'deactivated') AS switched_off,
                count(*) FILTER (WHERE state = 'suspended') > 0 AS is_suspended",
        )
        .then("GROUP BY app HAVING count(name) > 0")
        .inside("SELECT *")
        .then(&format!("WHERE {group}"))
}
