//! What sources have taken in and turned away. It is written once a second, so that no request
//! waits for it, and a flood of forgeries costs the store a bounded number of writes.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Mutex,
};

use hookpost_model::{FAILING_AT, HOUR, Result, SourceAlert, SourceId, Timestamp, limits};

use super::Chores;
use crate::{
    db::{Lock, Write},
    dispatch::{Alert, Audience, Publish},
    store::{
        applications::settings_of,
        refusals::{self, RefusalRow},
        sources,
        throttle::Throttle,
    },
    sync::lock,
};

/// Forgeries between real requests would otherwise raise one every second.
const ALERTS_AN_HOUR: i64 = 3;

#[derive(Default)]
pub(super) struct Receptions {
    unwritten: Mutex<BTreeMap<SourceId, Unwritten>>,
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Unwritten {
    received_at: Option<Timestamp>,
    /// The latest, oldest first.
    refusals: VecDeque<RefusalRow>,
    /// How many that had the signature's header have come since.
    in_a_row: i64,
    /// Whether those were ever enough for an alert by themselves.
    has_failed: bool,
}

impl Chores {
    pub fn note_received(&self, source: SourceId, at: Timestamp) {
        let mut all = lock(&self.receptions.unwritten);
        let unwritten = all.entry(source).or_default();
        unwritten.has_failed |= unwritten.in_a_row >= FAILING_AT;
        (unwritten.received_at, unwritten.in_a_row) = (Some(at), 0);
    }

    pub fn note_refused(&self, refusal: RefusalRow, counts: bool) {
        let mut all = lock(&self.receptions.unwritten);
        let unwritten = all.entry(refusal.source_id).or_default();
        unwritten.in_a_row += i64::from(counts);
        if unwritten.refusals.len() == limits::REFUSALS {
            unwritten.refusals.pop_front();
        }
        unwritten.refusals.push_back(refusal);
    }

    /// Whether it refuses more than is kept.
    pub fn is_flooded(&self, source: SourceId) -> bool {
        lock(&self.receptions.unwritten)
            .get(&source)
            .is_some_and(|unwritten| unwritten.refusals.len() == limits::REFUSALS)
    }

    pub async fn record_receptions(&self) -> Result<()> {
        let _turn = self.receptions.writing.lock().await;
        if lock(&self.receptions.unwritten).is_empty() {
            return Ok(());
        }
        // Taken only now, so that they wait out an outage of the store.
        let (mut tx, now) = (
            self.process.db.write(Lock::Receptions).await?,
            self.process.now(),
        );
        let all = std::mem::take(&mut *lock(&self.receptions.unwritten));
        sources::note_received(
            all.iter()
                .filter_map(|(source, unwritten)| Some((*source, unwritten.received_at?))),
        )
        .run(tx.conn())
        .await?;
        let mut failing = Vec::new();
        for (
            id,
            Unwritten {
                refusals,
                in_a_row,
                has_failed,
                ..
            },
        ) in all
        {
            let Some(code) = refusals.back().map(|refusal| refusal.code) else {
                continue;
            };
            let Some(source) = sources::count_refusals(tx.conn(), id, in_a_row).await? else {
                continue;
            };
            refusals::add(tx.conn(), id, refusals).await?;
            let is_news = has_failed
                || (source.refusals_in_a_row - in_a_row + 1..=source.refusals_in_a_row)
                    .contains(&FAILING_AT);
            if is_news
                && Throttle::new(format!("failing {id}"), ALERTS_AN_HOUR, HOUR)
                    .spend(tx.conn(), now)
                    .await
                    .is_ok()
            {
                let app = settings_of(tx.conn(), source.row.application_id).await?;
                let alert = Alert::of_source(
                    app.into(),
                    SourceAlert {
                        source_id: id,
                        source_name: source.row.name,
                        code,
                    },
                );
                Write::run_together(self.mail_of(&alert), tx.conn()).await?;
                failing.push(alert);
            }
        }
        tx.commit().await?;
        failing.iter().for_each(Alert::log);
        if !failing.is_empty() {
            let publish = Publish::new(
                hookpost_model::AppId::SYSTEM,
                failing.iter().map(Alert::event).collect(),
                Audience::Subscribers,
            );
            self.dispatcher.publish(publish).await?;
        }
        Ok(())
    }
}
