use hookpost_model::{Paging, Result, StatsFilter, Timestamp, views::Overview};

use crate::{
    operations::{Can, can, nouns::Statistics},
    store::{log, stats, stats::Hours},
};

const ROWS_SHOWN: i64 = 10;

impl Statistics<'_> {
    pub async fn overview(self, can: &Can<can::Read>, since: Timestamp) -> Result<Overview> {
        let trouble = self
            .endpoints()
            .troubled(can, None, &Paging::first(ROWS_SHOWN))
            .await?;
        Ok(Overview {
            stats: self
                .get(
                    can,
                    &StatsFilter {
                        since: Some(since),
                        ..StatsFilter::default()
                    },
                )
                .await?,
            backlog: stats::delivery_counts(&self.db, can.app().0, Hours::ALL)
                .await?
                .pending,
            troubled: trouble.page.data,
            troubled_count: trouble.deactivated + trouble.failing + trouble.behind,
            alerts: log::recent_alerts(&self.db, can.app(), ROWS_SHOWN).await?,
        })
    }
}
