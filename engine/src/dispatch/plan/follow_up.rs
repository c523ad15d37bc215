//! What follows from a round's alerts and healings. Few rounds have any, so its rows are read apart.

use hookpost_model::{AppId, EndpointId, Timestamp};

use super::{Plan, accept::Purpose};
use crate::{
    dispatch::{alerts::Alert, routing, snapshots::Snapshots},
    store::{
        lane::{Lane, LaneKey},
        mails::MailRow,
        recovery::RecoveryQueue,
        retry_now::RetryNow,
        tasks::{self, Task},
    },
};

#[derive(Default)]
pub(in crate::dispatch) struct FollowUp {
    /// That of `system`, whose events alerts are, and its lanes.
    pub snapshots: Snapshots,
    pub lanes: Vec<Lane>,
    /// About the endpoints that are well again.
    pub held_mails: Vec<MailRow>,
    /// One for each healed lane.
    pub recoveries: Vec<RecoveryQueue>,
    /// An id above that of every stored event.
    pub after_newest_event: i64,
}

impl Plan<'_> {
    pub fn has_alerts_to_publish(&self) -> bool {
        !self.planned.alerts.iter().all(Alert::is_about_system)
    }

    pub fn recovered(&self) -> Vec<EndpointId> {
        self.planned
            .alerts
            .iter()
            .filter_map(Alert::recovered)
            .collect()
    }

    pub fn healed(&self) -> &[(LaneKey, Timestamp)] {
        &self.planned.healed
    }

    /// `public_url` is for the links in mail, if any is sent.
    pub fn follow_up(&mut self, rows: FollowUp, public_url: Option<&str>) {
        let (now, ledger) = (self.context.now, &mut self.planned.ledger);
        for (&(lane, failing_since), mut recoveries) in
            self.planned.healed.iter().zip(rows.recoveries)
        {
            let retry_now = tasks::Plan::RetryNow(RetryNow::of_those_tried_before(now));
            recoveries.follow_healing(failing_since, rows.after_newest_event, now);
            ledger.tasks.extend([
                Task::of_endpoint(lane.app, lane.endpoint, retry_now).row(),
                recoveries.into_task().row(),
            ]);
        }
        if let Some(public_url) = public_url {
            ledger.mails.held = rows.held_mails;
            for alert in &self.planned.alerts {
                alert.mail(&mut ledger.mails, self.context.new_id(), public_url, now);
            }
        }
        self.lanes.open(rows.lanes, &rows.snapshots);
        if let Some(system) = rows.snapshots.get(&AppId::SYSTEM)
            && let Ok(settings) = &system.settings
        {
            let alerts = self
                .planned
                .alerts
                .iter()
                .filter(|alert| !alert.is_about_system());
            for event in Vec::from_iter(alerts.map(Alert::event)) {
                self.add_event(
                    settings,
                    &event,
                    &routing::route_alert(system, &event),
                    &Purpose::Ordinary,
                    None,
                );
            }
        }
    }
}
