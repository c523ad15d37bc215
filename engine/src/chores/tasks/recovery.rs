//! Recovery: sending what an endpoint lost, or never had, oldest first and at a pace.

use hookpost_model::{AppId, Number, Problem, Result};

use crate::{
    chores::Chores,
    db::Conn,
    dispatch::Edit,
    pace::Pace,
    process::Process,
    store::{
        allowances::Allowance,
        applications,
        endpoints::StoredEndpoint,
        interest::Interest,
        queue,
        recovery::{FilterResults, Recoveries, RecoveryPlan, Search},
        tasks::{Plan, Task},
    },
};

/// The most that one step sends.
const STEP: i64 = 1000;
/// The fewest events that a step looks at, so that it gets past those that it does not cover.
const LEAST_WINDOW: i64 = 250;
/// A paced recovery may keep this much of its rate's worth waiting.
const QUEUED_SECONDS: f64 = 0.1;

impl Chores {
    /// Does what needs no lock. It gives nothing if a step would get nowhere.
    pub(super) async fn prepare_recovery(&self, task: &mut Task) -> Result<Option<FilterResults>> {
        let (Some(key), Plan::Recovery(recoveries)) = (task.lane(), &mut task.plan) else {
            return Ok(None);
        };
        let Some(plan) = recoveries.plans.first_mut() else {
            return Ok(Some(FilterResults::NoFilter));
        };
        let Process { db, offloader, .. } = &*self.process;
        let endpoint = StoredEndpoint::find(db.read(), key.app, key.endpoint).await?;
        let is_counted = plan.left.is_some();
        if !is_counted {
            *plan = Search::new(plan, &endpoint)
                .measure(db.read(), offloader)
                .await?;
        }
        let allowance = self
            .allowance(db.read(), &endpoint, plan, recoveries.paced_until_micros)
            .await?;
        if is_counted && allowance == 0 {
            return Ok(None);
        }
        if !Interest::of(&endpoint.row).has_filter() {
            return Ok(Some(FilterResults::NoFilter));
        }
        let search = Search::new(plan, &endpoint);
        let window = search
            .window(db.read(), plan.from_event, allowance.max(LEAST_WINDOW))
            .await?;
        Ok(Some(search.sift(db.read(), &window, offloader).await?))
    }

    /// What its rate allows, but no more than keeps the lane's queue short: new events wait behind
    /// that queue.
    async fn allowance(
        &self,
        mut conn: Conn<'_>,
        endpoint: &StoredEndpoint,
        plan: &RecoveryPlan,
        paced_until_micros: i64,
    ) -> Result<i64> {
        let StoredEndpoint { row, lane, .. } = endpoint;
        let now = self.process.now();
        let paced = Pace::of(plan.rate).allowance(paced_until_micros, now);
        if paced == 0 || !lane.is_on() {
            return Ok(0);
        }
        let settings = row.settings().read();
        let short_queue = match settings.rate_limit {
            Some(Number(limit)) => limit.ceil() as i64,
            None if plan.follows_healing() => settings.max_in_flight,
            None => settings
                .max_in_flight
                .max((plan.rate.0 * QUEUED_SECONDS) as i64),
        };
        let left = self
            .left_this_month(conn.again(), row.application_id)
            .await?;
        let due = queue::count_due(conn, row.id, now, STEP).await?;
        Ok(paced.min(left).min(short_queue.min(STEP) - due).max(0))
    }

    /// What is restarted counts as used, so a suspended application has nothing left.
    async fn left_this_month(&self, mut conn: Conn<'_>, app: AppId) -> Result<i64> {
        let app = applications::find(conn.again(), app).await?;
        let allowance = Allowance::find(conn, app.id, self.process.now()).await?;
        Ok(if app.suspended {
            0
        } else {
            allowance.left_this_month(app.limits)
        })
    }

    pub(super) async fn recover_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        mut recoveries: Recoveries,
        results: &FilterResults,
    ) -> Result<()> {
        if !recoveries.plans.is_empty() {
            self.step_first(edit, task, &mut recoveries, results)
                .await?;
        }
        recoveries.put_into(task);
        Ok(())
    }

    async fn step_first(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        Recoveries {
            plans,
            paced_until_micros,
        }: &mut Recoveries,
        results: &FilterResults,
    ) -> Result<()> {
        let plan = &mut plans[0];
        let key = task.lane().ok_or_else(|| Problem::not_found("endpoint"))?;
        let now = self.process.now();
        let mut endpoint = StoredEndpoint::find(edit.conn(), key.app, key.endpoint).await?;
        let allowance = self
            .allowance(edit.conn(), &endpoint, plan, *paced_until_micros)
            .await?;
        let search = Search::new(plan, &endpoint);
        let mut window = search
            .window(edit.conn(), plan.from_event, allowance.max(LEAST_WINDOW))
            .await?;
        window.apply(results);
        let first_left = window.covered.get(allowance as usize);
        let resume_at = first_left
            .map(|candidate| candidate.event_id.0)
            .or(window.next);
        window.covered.truncate(allowance as usize);

        let mut deliveries = Vec::new();
        let mut unsent = Vec::new();
        for candidate in window.covered {
            match candidate.delivery_id {
                Some(delivery) => deliveries.push(delivery),
                None => unsent.push(candidate.event_id),
            }
        }
        let left = self.left_this_month(edit.conn(), key.app).await?
            - (deliveries.len() + unsent.len()) as i64;
        let undecided = window.undecided.len() as i64;
        edit.add_undecided(&mut endpoint, window.undecided, left)
            .await?;
        let sent = edit
            .send_anew(&mut endpoint.lane, deliveries, unsent)
            .await?
            .len() as i64;
        if sent > 0 {
            *paced_until_micros = Pace::of(plan.rate).spend(*paced_until_micros, now, sent);
        }
        task.done += sent;
        match resume_at {
            Some(from_event) => {
                plan.from_event = from_event;
                // What it covers may have been replayed by hand, or lost, since it was counted.
                plan.left = plan.left.map(|left| (left - sent - undecided).max(0));
            }
            None => {
                plans.remove(0);
                *paced_until_micros = 0;
            }
        }
        Ok(())
    }
}
