//! What is left of an application's pace and of its month. Whoever changes it holds the application's lock.

use hookpost_model::{AlertKind, AppId, Limits, Timestamp};

use crate::{
    db::{Batch, Conn, Row, Write},
    pace::Pace,
    store::{meter::Meter, usage},
};

table_row! {
    #[derive(Debug, Clone, Copy, PartialEq, sqlx_macros::FromRow)]
    struct Allowance in "allowances" {
        pub application_id: AppId,
        pub paced_until_micros: i64,
        pub month: Timestamp,
        /// The month's deliveries, as usage counts them.
        pub used: i64,
        pub told_percent: i64,
    }
}

impl Allowance {
    pub fn unused(app: AppId) -> Self {
        Self {
            application_id: app,
            paced_until_micros: 0,
            month: Timestamp::default(),
            used: 0,
            told_percent: 0,
        }
    }

    /// As it stands at this time. A clock that is behind another's does not bring the last month back.
    pub fn at(self, now: Timestamp) -> Self {
        match now.start_of_month() {
            month if month > self.month => Self {
                month,
                used: 0,
                told_percent: 0,
                ..self
            },
            _ => self,
        }
    }

    pub fn left_this_month(self, limits: Limits) -> i64 {
        limits
            .deliveries_per_month
            .map_or(i64::MAX, |most| (most - self.used).max(0))
    }

    /// How many requests may start then.
    pub fn left_at(self, limits: Limits, time: Timestamp) -> usize {
        limits.deliveries_per_second.map_or(usize::MAX, |rate| {
            Pace::of(rate).allowance(self.paced_until_micros, time) as usize
        })
    }

    pub fn next_free(self, limits: Limits) -> Option<Timestamp> {
        Some(Pace::of(limits.deliveries_per_second?).next_free(self.paced_until_micros))
    }

    pub fn count_request(&mut self, limits: Limits, now: Timestamp) {
        if let Some(rate) = limits.deliveries_per_second {
            self.paced_until_micros = Pace::of(rate).spend(self.paced_until_micros, now, 1);
        }
    }

    /// The alerts that the month's use has newly earned.
    pub fn tell(&mut self, limits: Limits) -> impl Iterator<Item = AlertKind> + use<> {
        let news = self.told_percent + 1..=limits.quota_stage(self.used);
        self.told_percent = self.told_percent.max(*news.end());
        [
            (hookpost_model::QUOTA_NEAR_PERCENT, AlertKind::QuotaNear),
            (100, AlertKind::QuotaReached),
        ]
        .into_iter()
        .filter_map(move |(percent, kind)| news.contains(&percent).then_some(kind))
    }

    pub async fn find(conn: Conn<'_>, app: AppId, now: Timestamp) -> sqlx::Result<Self> {
        let stored = sql!("SELECT * FROM allowances WHERE application_id = $1", app)
            .optional(conn)
            .await?;
        Ok(stored.unwrap_or(Self::unused(app)).at(now))
    }
}

pub(crate) fn is_needed_for(limits: Limits) -> bool {
    limits.deliveries_per_second.is_some() || limits.deliveries_per_month.is_some()
}

/// After a change of limits. What the month has used before it counts too.
pub(crate) async fn follow(
    mut conn: Conn<'_>,
    app: AppId,
    before: Limits,
    after: Limits,
    now: Timestamp,
) -> sqlx::Result<()> {
    if !is_needed_for(after) {
        return sql!("DELETE FROM allowances WHERE application_id = $1", app)
            .run(conn)
            .await
            .map(drop);
    }
    let mut allowance = Allowance::find(conn.again(), app, now).await?;
    allowance.used = usage::in_month_of(conn.again(), app, now).await?.deliveries;
    allowance.told_percent = allowance
        .told_percent
        .min(after.quota_stage(allowance.used));
    if before.deliveries_per_second != after.deliveries_per_second {
        allowance.paced_until_micros = 0;
    }
    Allowance::upsert([allowance]).run(conn).await.map(drop)
}

/// For the deliveries that are counted outside a round.
pub(crate) fn charge(meter: &Meter, now: Timestamp) -> Write {
    let rows = meter
        .deliveries()
        .map(|(app, count)| row![app, count, now.start_of_month()]);
    Batch::of("app, more, this_month", rows).writing(
        "UPDATE allowances SET
            used = more + CASE WHEN month < this_month THEN 0 ELSE used END,
            told_percent = CASE WHEN month < this_month THEN 0 ELSE told_percent END,
            month = CASE WHEN month < this_month THEN this_month ELSE month END
        FROM batch WHERE application_id = app",
    )
}
