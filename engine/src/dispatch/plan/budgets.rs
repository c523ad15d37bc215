//! The limits of a round's applications, while it spends them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hookpost_model::{AppId, Timestamp};

use crate::{
    dispatch::{Alert, snapshots::Snapshots},
    store::{
        allowances::{self, Allowance},
        applications::AppSettings,
        ledger::Ledger,
    },
};

/// An application that has used up its pace gets no turn sooner. Its burst covers the gap.
const LEAST_REST: Duration = Duration::from_millis(50);

struct Budget {
    app: Arc<AppSettings>,
    stored: Option<Allowance>,
    current: Allowance,
}

/// Only the applications with a pace or a monthly limit have one.
#[derive(Default)]
pub(super) struct Budgets(BTreeMap<AppId, Budget>);

impl Budgets {
    pub fn open(stored: &[Allowance], snapshots: &Snapshots, now: Timestamp) -> Self {
        let stored = BTreeMap::from_iter(stored.iter().map(|row| (row.application_id, *row)));
        let apps = snapshots
            .values()
            .filter_map(|snapshot| snapshot.settings.as_ref().ok());
        let open = |app: &Arc<AppSettings>| {
            let stored = stored.get(&app.id).copied();
            let current = stored.unwrap_or(Allowance::unused(app.id)).at(now);
            (
                app.id,
                Budget {
                    app: app.clone(),
                    stored,
                    current,
                },
            )
        };
        Self(
            apps.filter(|app| allowances::is_needed_for(app.limits))
                .map(open)
                .collect(),
        )
    }

    /// Whether one more delivery fits into its month, beside those in the ledger.
    pub fn has_quota(&self, app: AppId, ledger: &Ledger) -> bool {
        self.0.get(&app).is_none_or(|budget| {
            budget.current.left_this_month(budget.app.limits) > ledger.meter.deliveries_of(app)
        })
    }

    pub fn is_paced(&self, app: AppId) -> bool {
        self.0
            .get(&app)
            .is_some_and(|budget| budget.app.limits.deliveries_per_second.is_some())
    }

    /// How many requests may start then.
    pub fn left_at(&self, app: AppId, time: Timestamp) -> usize {
        self.0.get(&app).map_or(usize::MAX, |budget| {
            budget.current.left_at(budget.app.limits, time)
        })
    }

    /// None if one may start now.
    pub fn next_free(&self, app: AppId, now: Timestamp) -> Option<Timestamp> {
        let budget = self.0.get(&app)?;
        let next_free = budget
            .current
            .next_free(budget.app.limits)
            .filter(|time| *time > now)?;
        Some(next_free.max(now + LEAST_REST))
    }

    pub fn count_request(&mut self, app: AppId, now: Timestamp) {
        if let Some(budget) = self.0.get_mut(&app) {
            budget.current.count_request(budget.app.limits, now);
        }
    }

    /// Charges the ledger's deliveries, puts what has changed into it, and gives the alerts that follow.
    pub fn charge(&mut self, ledger: &mut Ledger) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for Budget {
            app,
            stored,
            current,
        } in self.0.values_mut()
        {
            current.used += ledger.meter.deliveries_of(app.id);
            if !app.suspended {
                let kinds = current.tell(app.limits);
                alerts.extend(kinds.map(|kind| Alert::of_quota(kind, app.clone(), current)));
            }
            ledger
                .allowances
                .extend(Some(*current).filter(|current| Some(*current) != *stored));
        }
        alerts
    }
}
