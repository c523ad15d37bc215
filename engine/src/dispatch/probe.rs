//! Healing: trying an endpoint that failures switched off.

use hookpost_model::{NewEvent, Trigger, event_type};
use serde_json::json;

use super::{
    Route,
    accept::{Acceptor, Purpose},
    claim::Claim,
    context::RoundContext,
    lanes::{Lanes, OpenLane},
    routing::RoutedEvent,
    send::{Job, lease_end},
};
use crate::{
    db::Conn,
    store::{applications::AppSettings, lane::LaneKey, ledger::Ledger, queue},
};

pub(crate) fn plain_test(app: &AppSettings) -> NewEvent {
    let message = match (&app.brand_name, app.has_brand) {
        (Some(name), _) => format!("This is a test from {name}."),
        (None, true) => "This is a test.".into(),
        (None, false) => "This is a test from Hookpost.".into(),
    };
    let data = json!({ "test": true, "message": message });
    NewEvent::new(event_type::TEST, data.into())
}

#[derive(Default)]
pub(super) struct Probes {
    /// Deliveries that the endpoints have yet to get.
    pub claims: Vec<Claim>,
    /// Tests, for endpoints that are owed nothing.
    pub tests: Vec<Job>,
}

pub(super) async fn probe(
    mut conn: Conn<'_>,
    context: &RoundContext<'_>,
    turns: &[LaneKey],
    lanes: &mut Lanes,
    ledger: &mut Ledger,
) -> sqlx::Result<Probes> {
    let mut probes = Probes::default();
    // What this round has recorded is not written yet, so such a lane waits for the next.
    let is_due = |open: &OpenLane| {
        let next_probe = open
            .route
            .as_ref()
            .and_then(|route| open.lane.next_probe(&route.app.policy));
        !open.had_outcome && next_probe.is_some_and(|time| time <= context.now)
    };
    for lane in lanes.in_order(turns, is_due) {
        let Some(open) = lanes.get(lane.endpoint) else {
            continue;
        };
        let Some(route) = open.route.clone() else {
            continue;
        };
        match queue::least_recently_tried(conn.again(), &open.lane, context.now).await? {
            Some(entry) => {
                let Some(claim) = Claim::new(context, open, &entry, Trigger::Probe, ledger) else {
                    continue;
                };
                count_probe(open, &route, context);
                probes.claims.push(claim);
            }
            None => {
                let Some(slot) = open.start_request(context.slots, 0, context.now) else {
                    continue;
                };
                count_probe(open, &route, context);
                let mut acceptor = Acceptor::new(context, lanes, ledger);
                acceptor.add(
                    &route.app,
                    &plain_test(&route.app),
                    &RoutedEvent::to([route.id]),
                    &Purpose::Probe(slot),
                    None,
                );
                probes.tests.extend(acceptor.jobs);
            }
        }
    }
    Ok(probes)
}

fn count_probe(open: &mut OpenLane, route: &Route, context: &RoundContext<'_>) {
    open.lane.probes += 1;
    // The outcome corrects this. If it never comes, the next probe waits out the lease.
    open.lane.probed_at = Some(lease_end(route, context.now));
}
