use hookpost_model::{views::Overview, *};

use crate::{Can, Engine, can};

const ROWS_SHOWN: i64 = 10;

impl Engine {
    /// Troubled endpoints come from every application that the caller may list, and otherwise from this one.
    pub async fn overview(&self, can: &Can<can::Read>, since: Timestamp) -> Result<Overview> {
        let backlog = "SELECT 1 FROM lanes l CROSS JOIN deliveries d WHERE l.application_id = $1
            AND l.next_due IS NOT NULL AND d.endpoint_id = l.endpoint_id AND d.due_at IS NOT NULL LIMIT $2";
        let backlog = sql!(backlog, can.app(), limits::COUNTED + 1).inside("SELECT count(*)");
        let troubled = "SELECT w.id, w.url, a.id AS application_id, a.name AS application_name,
                l.failures AS consecutive_failures, l.off_reason AS deactivated_reason
            FROM lanes l CROSS JOIN endpoints w CROSS JOIN applications a
            WHERE l.failing_since IS NOT NULL AND COALESCE(l.off_reason, '') <> 'manual' AND w.id = l.endpoint_id AND a.id = l.application_id";
        let unless = |permission, app| (!can.caller().may(permission)).then_some(app);
        let troubled = sql!(troubled)
            .and(
                "l.application_id = ?",
                unless(Permission::ListApplications, can.app()),
            )
            .and(
                "l.application_id <> ?",
                unless(Permission::Administer, AppId::SYSTEM),
            )
            .with("ORDER BY l.failures DESC LIMIT ?", ROWS_SHOWN);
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
            backlog: backlog.value(self.db.read()).await?,
            troubled: troubled.all(self.db.read()).await?,
            alerts: self.recent_alerts(can.app(), ROWS_SHOWN).await?,
        })
    }
}
