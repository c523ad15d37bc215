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

const IS_USED_UP: &str = "COALESCE(COALESCE(u.deliveries, 0) >= max_per_month, FALSE)";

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
        RosterOrder::Health => "switched_off DESC, is_used_up DESC, failing DESC, volume DESC, id",
        RosterOrder::Name => "search_text, id",
        RosterOrder::Volume => "volume DESC, id",
        RosterOrder::Newest => "id DESC",
    };
    let skipped = (query.page.clamp(1, i64::from(i32::MAX)) - 1) * ROSTER_PAGE;
    let matching = matching(db, reach, query, now);
    let total = matching
        .clone()
        .inside("SELECT count(*)")
        .value(db.read())
        .await?;
    let rows: Vec<Row> = matching
        .with(&format!("ORDER BY {order} LIMIT {ROSTER_PAGE} OFFSET ?"), skipped)
        .inside("SELECT inside.*, (SELECT count(*) FROM endpoints WHERE application_id = inside.id) AS endpoints")
        .then(&format!("ORDER BY {order}"))
        .all(db.read())
        .await?;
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

fn matching(db: &Db, reach: Option<&Reach>, query: RosterQuery, now: Timestamp) -> Query {
    let select = format!(
        "SELECT a.*, COALESCE(u.deliveries, 0) AS volume, {IS_USED_UP} AS is_used_up, COALESCE(t.failing_count, 0) AS failing, COALESCE(t.off_count, 0) AS switched_off
        FROM applications a
        LEFT JOIN usage u ON u.period = $1 AND u.starts_at = $2 AND u.application_id = a.id
        LEFT JOIN (
            SELECT application_id, count(*) FILTER (WHERE {HEALTH} = 'failing') AS failing_count,
                count(*) FILTER (WHERE {HEALTH} = 'deactivated') AS off_count
            FROM {} GROUP BY application_id
        ) t ON t.application_id = a.id
        WHERE",
        lane::troubled(db.dialect())
    );
    let group = match query.group {
        None => "TRUE".into(),
        Some(RosterGroup::Troubled) => {
            format!("(t.failing_count + t.off_count > 0 OR {IS_USED_UP})")
        }
        Some(RosterGroup::NearLimit) => {
            format!("COALESCE(u.deliveries, 0) * 100 >= max_per_month * {QUOTA_NEAR_PERCENT}")
        }
        Some(RosterGroup::Suspended) => "suspended".into(),
    };
    applications::searched(
        sql!(select, Period::Month, now.start_of_month()).then(&group),
        db.dialect(),
        query.q,
        reach,
    )
}
