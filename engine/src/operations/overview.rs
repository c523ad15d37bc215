use hookpost_model::{AlertKind, Paging, Permission, Result, StatsFilter, views::Overview};

use crate::{
    operations::{Can, can, nouns::Statistics},
    store::{log, stats, stats::Hours},
};

const ROWS_SHOWN: i64 = 10;

impl Statistics<'_> {
    pub async fn overview(self, can: &Can<can::Read>, range: &StatsFilter) -> Result<Overview> {
        let trouble = self
            .endpoints()
            .troubled(can, None, &Paging::first(ROWS_SHOWN))
            .await?;
        let mut alerts = log::recent_alerts(&self.db, can.app(), ROWS_SHOWN).await?;
        alerts.retain(|alert| {
            alert.kind != AlertKind::SourceFailing || can.caller().may(Permission::ManageSources)
        });
        Ok(Overview {
            stats: self.get(can, range).await?,
            backlog: stats::delivery_counts(&self.db, &[can.app().0], Hours::ALL)
                .await?
                .pending,
            troubled: trouble.page.data,
            troubled_count: trouble.deactivated + trouble.failing + trouble.behind,
            alerts,
        })
    }
}
