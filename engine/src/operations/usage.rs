//! What applications have used, and how that stands to their limits.

use crate::store::allowances::Allowance;
use hookpost_model::{
    Page, Paging, Period, Result, Timestamp, Usage, UsageCounts, UsageFilter, text,
    views::{NamedUsage, PlanUse, Restraint, Roster, RosterQuery},
};

use super::{Can, Readable, can, nouns::Metering};
use crate::store::{
    applications, endpoints,
    paging::Span,
    roster,
    usage::{self, Periods},
};

impl Metering<'_> {
    /// A row for each application and period that has any use.
    pub async fn list(
        self,
        can: &Readable,
        filter: &UsageFilter,
        paging: &Paging,
    ) -> Result<Page<Usage>> {
        let periods = Periods::of(filter, self.now());
        Ok(periods
            .page(self.db.read(), can.reach(), Span::of(paging)?)
            .await?)
    }

    /// For each period that has any use, oldest first.
    pub async fn totals(
        self,
        can: &Readable,
        filter: &UsageFilter,
    ) -> Result<Vec<(Timestamp, UsageCounts)>> {
        Ok(Periods::of(filter, self.now())
            .totals(self.db.read(), can.reach())
            .await?)
    }

    /// The applications with the most deliveries in the month that holds this time.
    pub async fn heaviest(
        self,
        can: &Readable,
        time: Timestamp,
        most: usize,
    ) -> Result<Vec<NamedUsage>> {
        let rows = Periods::month_of(time)
            .heaviest(self.db.read(), can.reach(), most)
            .await?;
        let apps = rows.iter().map(|usage| usage.application_id).collect();
        let mut names = applications::names_of(self.db.read(), apps).await?;
        let named = |usage: Usage| NamedUsage {
            name: names.remove(&usage.application_id),
            usage,
        };
        Ok(rows.into_iter().map(named).collect())
    }

    pub async fn against_limits(self, can: &Can<can::Read>) -> Result<PlanUse> {
        let app = applications::find(self.db.read(), can.app()).await?;
        Ok(PlanUse {
            suspended: app.suspended,
            limits: app.limits,
            usual_retention: self.config.retention,
            endpoints: endpoints::count(self.db.read(), app.id).await?,
            this_month: usage::in_month_of(self.db.read(), app.id, self.now()).await?,
            next_month: Period::Month.start_of_next(self.now()),
        })
    }

    pub async fn restraint(self, can: &Can<can::Read>) -> Result<Option<Restraint>> {
        let app = applications::find(self.db.read(), can.app()).await?;
        if app.suspended {
            return Ok(Some(Restraint::Suspended));
        }
        let Some(limit) = app.limits.deliveries_per_month else {
            return Ok(None);
        };
        let left = Allowance::find(self.db.read(), app.id, self.now())
            .await?
            .left_this_month(app.limits);
        Ok((left == 0).then(|| Restraint::MonthUsedUp {
            limit,
            until: Period::Month.start_of_next(self.now()),
        }))
    }

    pub async fn roster(self, can: &Readable, query: RosterQuery) -> Result<Roster> {
        let q = text::optional_line("q", query.q.as_deref())?.map(|q| q.to_lowercase());
        let reach = super::applications::listed_for(can.caller());
        Ok(roster::page(
            &self.db,
            reach.as_ref(),
            RosterQuery { q, ..query },
            self.now(),
        )
        .await?)
    }
}
