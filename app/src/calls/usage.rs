//! What applications use, and how they are doing.

#[cfg(feature = "ssr")]
use hookpost_model::{Period, UsageFilter};
use hookpost_model::{
    Timestamp, UsageCounts,
    views::{NamedUsage, PlanUse, Roster, RosterQuery},
};

use super::prelude::*;

/// A screen shows this many, and a download has them all.
pub const HEAVIEST_SHOWN: usize = 50;

/// Each list of periods has only those with any use, oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MonthOfUse {
    pub starts_at: Timestamp,
    pub months: Vec<(Timestamp, UsageCounts)>,
    pub days: Vec<(Timestamp, UsageCounts)>,
    pub heaviest: Vec<NamedUsage>,
}

#[server(prefix = "/console", endpoint = "read_plan", input = Json)]
pub async fn read_plan(scope: Scope) -> Outcome<PlanUse> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.usage().against_limits(&can).await?)
}

#[server(prefix = "/console", endpoint = "read_roster", input = Json)]
pub async fn read_roster(scope: Scope, query: RosterQuery) -> Outcome<Roster> {
    let visitor = visitor(scope).await?;
    Ok(visitor
        .engine
        .usage()
        .roster(&visitor.across()?, query)
        .await?)
}

/// Of this month, unless a time in another is given.
#[server(prefix = "/console", endpoint = "read_usage", input = Json)]
pub async fn read_usage(scope: Scope, month: Option<Timestamp>) -> Outcome<MonthOfUse> {
    let visitor = visitor(scope).await?;
    let (can, usage) = (visitor.across()?, visitor.engine.usage());
    let starts_at = month.unwrap_or(visitor.engine.now()).start_of_month();
    let months = UsageFilter {
        since: Some(Timestamp::default()),
        ..UsageFilter::default()
    };
    let days = UsageFilter {
        since: Some(starts_at),
        until: Some(Period::Month.start_of_next(starts_at)),
        period: Some(Period::Day),
    };
    Ok(MonthOfUse {
        starts_at,
        months: usage.totals(&can, &months).await?,
        days: usage.totals(&can, &days).await?,
        heaviest: usage.heaviest(&can, starts_at, HEAVIEST_SHOWN).await?,
    })
}
