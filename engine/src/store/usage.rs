//! Reading usage: what has been folded, and what has yet to be.

use std::collections::HashMap;

use hookpost_model::{AppId, Page, Period, Timestamp, Usage, UsageCounts, UsageFilter};

use crate::{
    db::{Batch, Conn, Query},
    store::{
        meter::{self, EVERYONE, UsageSums},
        paging::{Cursor, Span},
        reach::Reach,
    },
};

/// The days or months that start in a range of time.
#[derive(Clone, Copy)]
pub(crate) struct Periods {
    pub period: Period,
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Periods {
    pub fn of(filter: &UsageFilter, now: Timestamp) -> Self {
        let period = filter.period.unwrap_or_default();
        let last_month = (now.start_of_month() - hookpost_model::DAY).start_of_month();
        // With an earlier end alone, an empty list would read as no use.
        let usual_start = filter.until.map_or(last_month, |until| {
            last_month.min((until - std::time::Duration::from_millis(1)).start_of_month())
        });
        Self {
            period,
            since: filter
                .since
                .map_or(usual_start, |since| period.start(since)),
            until: filter.until.unwrap_or(Timestamp::from_millis(i64::MAX)),
        }
    }

    pub fn month_of(time: Timestamp) -> Self {
        Self {
            period: Period::Month,
            since: time.start_of_month(),
            until: Period::Month.start_of_next(time),
        }
    }

    fn select(self) -> Query {
        sql!(
            "SELECT starts_at, application_id, events, deliveries, attempts, bytes FROM usage
            WHERE period = $1 AND starts_at >= $2 AND starts_at < $3",
            self.period,
            self.since,
            self.until
        )
    }

    /// The rows that `folded` selects, with what is wanted of the rest. It is one statement, so a fold
    /// cannot fall between the two.
    async fn exact(
        self,
        conn: Conn<'_>,
        folded: Query,
        is_wanted: impl Fn(AppId) -> bool,
    ) -> sqlx::Result<UsageSums> {
        let both = folded
            .inside("SELECT starts_at, application_id, events, deliveries, attempts, bytes, NULL AS packed")
            .then("UNION ALL SELECT 0, 0, 0, 0, 0, 0, usage FROM tallies WHERE id > 0 AND usage IS NOT NULL");
        let mut rows: Vec<Row> = both.all(conn).await?;
        let unfolded = rows.extract_if(.., |row| row.packed.is_some());
        let mut sums = meter::sums(
            &Vec::from_iter(unfolded.filter_map(|row| row.packed)),
            self.period,
            is_wanted,
        );
        sums.retain(|(starts_at, _), _| (self.since..self.until).contains(starts_at));
        for row in rows {
            *sums.entry((row.starts_at, row.application_id)).or_default() += row.counts;
        }
        Ok(sums)
    }

    pub async fn of_each(self, conn: Conn<'_>, apps: &[AppId]) -> sqlx::Result<UsageSums> {
        let select =
            Reach::among(apps.iter().copied()).confine_history(self.select(), "application_id");
        self.exact(conn, select, |app| apps.contains(&app)).await
    }

    /// The sums over all that is in reach, for each period that has any, oldest first.
    pub async fn totals(
        self,
        conn: Conn<'_>,
        reach: &Reach,
    ) -> sqlx::Result<Vec<(Timestamp, UsageCounts)>> {
        let mut totals = std::collections::BTreeMap::<_, UsageCounts>::new();
        for ((starts_at, _), counts) in self
            .of_each(conn, reach.listed().unwrap_or(&[EVERYONE]))
            .await?
        {
            *totals.entry(starts_at).or_default() += counts;
        }
        Ok(totals.into_iter().collect())
    }

    /// The newest period first, and within one the newest application.
    pub async fn page(
        self,
        mut conn: Conn<'_>,
        reach: &Reach,
        span: Span,
    ) -> sqlx::Result<Page<Usage>> {
        let Cursor { key, tie } = span.start;
        let select = reach
            .confine_history(self.select(), "application_id")
            .with("AND (starts_at, application_id) < (?,", key)
            .with("?)", tie)
            .with(
                "ORDER BY starts_at DESC, application_id DESC LIMIT ?",
                span.limit + 1,
            );
        let sums = self
            .exact(conn.again(), select, |app| {
                app != EVERYONE && reach.includes(app)
            })
            .await?;
        let following = sums
            .into_iter()
            .rev()
            .filter(|((starts_at, app), _)| (starts_at.millis(), app.0) < (key, tie));
        let rows = Vec::from_iter(following.take(span.limit as usize + 1));
        let Page { data, next_cursor } = span.page(rows, |((starts_at, app), _)| Cursor {
            key: starts_at.millis(),
            tie: app.0,
        });
        Ok(Page {
            data: self.named(conn, data).await?,
            next_cursor,
        })
    }

    /// The rows with the most deliveries. They are chosen by what has been folded.
    pub async fn heaviest(
        self,
        mut conn: Conn<'_>,
        reach: &Reach,
        most: usize,
    ) -> sqlx::Result<Vec<Usage>> {
        let select = reach
            .confine_history(self.select(), "application_id")
            .with("ORDER BY deliveries DESC LIMIT ?", most as i64);
        let rough = self
            .exact(conn.again(), select, |app| {
                app != EVERYONE && reach.includes(app)
            })
            .await?;
        let candidates = Vec::from_iter(
            by_deliveries(rough, 2 * most)
                .into_iter()
                .map(|((_, app), _)| app),
        );
        let exact = self.of_each(conn.again(), &candidates).await?;
        self.named(conn, by_deliveries(exact, most)).await
    }

    async fn named(
        self,
        conn: Conn<'_>,
        rows: Vec<((Timestamp, AppId), UsageCounts)>,
    ) -> sqlx::Result<Vec<Usage>> {
        let client_ids = client_ids(conn, rows.iter().map(|((_, app), _)| *app).collect()).await?;
        let shown = |((starts_at, app), counts)| Usage {
            application_id: app,
            client_id: client_ids.get(&app).cloned().unwrap_or_default(),
            period: self.period.name(starts_at),
            counts,
        };
        Ok(rows.into_iter().map(shown).collect())
    }
}

fn by_deliveries(sums: UsageSums, most: usize) -> Vec<((Timestamp, AppId), UsageCounts)> {
    let mut rows = Vec::from_iter(sums);
    rows.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.deliveries));
    rows.truncate(most);
    rows
}

#[derive(sqlx_macros::FromRow)]
struct Row {
    starts_at: Timestamp,
    application_id: AppId,
    #[sqlx(flatten)]
    counts: UsageCounts,
    packed: Option<Vec<u8>>,
}

pub(crate) async fn in_month_of(
    conn: Conn<'_>,
    app: AppId,
    time: Timestamp,
) -> sqlx::Result<UsageCounts> {
    let sums = Periods::month_of(time).of_each(conn, &[app]).await?;
    Ok(sums.into_values().next().unwrap_or_default())
}

/// Also of those that were deleted.
async fn client_ids(conn: Conn<'_>, apps: Vec<AppId>) -> sqlx::Result<HashMap<AppId, String>> {
    let select = "SELECT id, COALESCE(
        (SELECT client_id FROM applications WHERE id = batch.id),
        (SELECT client_id FROM deleted_applications WHERE id = batch.id), '') FROM batch";
    Ok(Batch::of_ids(apps)
        .all(select, conn)
        .await?
        .into_iter()
        .collect())
}
