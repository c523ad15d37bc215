use crate::store::events::has_subject;
use hookpost_model::{
    AppId, EventId, Paging, Result, StatsFilter, Timestamp,
    views::{Overview, RecentAlert},
};

use crate::operations::{Can, Engine, can, stats::Hours};

const ROWS_SHOWN: i64 = 10;

impl Engine {
    pub async fn overview(&self, can: &Can<can::Read>, since: Timestamp) -> Result<Overview> {
        let trouble = self.troubled(can, None, &Paging::first(ROWS_SHOWN)).await?;
        Ok(Overview {
            stats: self
                .stats(
                    can,
                    &StatsFilter {
                        since: Some(since),
                        ..StatsFilter::default()
                    },
                )
                .await?,
            backlog: self.delivery_counts(can.app().0, Hours::ALL).await?.pending,
            troubled: trouble.page.data,
            troubled_count: trouble.deactivated + trouble.failing + trouble.behind,
            alerts: self.recent_alerts(can.app(), ROWS_SHOWN).await?,
        })
    }

    async fn recent_alerts(&self, app: AppId, limit: i64) -> sqlx::Result<Vec<RecentAlert>> {
        let about = (app != AppId::SYSTEM).then(|| app.to_string());
        let index = about
            .as_ref()
            .map(|_| self.db.dialect().through("events_by_subject"))
            .unwrap_or_default();
        let select = sql!(
            format!("SELECT id, event_type, body FROM events e {index} WHERE application_id = $1"),
            AppId::SYSTEM
        );
        let newest = format!("ORDER BY {} DESC LIMIT ?", self.db.dialect().list_key("id"));
        let events = select
            .and(&has_subject(self.db.dialect(), "?"), about)
            .with(&newest, limit)
            .all(self.db.read())
            .await?;
        let read = |(id, name, body): (EventId, String, Vec<u8>)| {
            // The system application's policy may do without the envelope.
            let body: serde_json::Value = serde_json::from_slice(&body).ok()?;
            let data = serde::Deserialize::deserialize(body.get("data").unwrap_or(&body)).ok()?;
            Some(RecentAlert {
                id,
                kind: name.parse().ok()?,
                data,
            })
        };
        Ok(events.into_iter().filter_map(read).collect())
    }
}
