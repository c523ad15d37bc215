//! Telling of the deliveries that retention has taken undelivered.

use hookpost_model::{AppId, Code, HOUR, NewEvent, Problem, Result};

use super::Chores;
use crate::{
    db::{Lock, Write},
    dispatch::{Alert, Audience, Publish},
    store::{
        applications::settings_of,
        endpoints::StoredEndpoint,
        expiries::{self, Expiry},
    },
};

impl Chores {
    /// Raises `delivery.expired`, at most once an hour for an endpoint.
    pub(super) async fn report_expiries(&self) -> Result<()> {
        let (db, now) = (&self.process.db, self.process.now());
        if !expiries::has_due(db.read(), now).await? {
            return Ok(());
        }
        let mut tx = db.write(Lock::Retention).await?;
        let due = expiries::begin_telling(tx.conn(), now, now + HOUR).await?;
        tx.commit().await?;
        let mut outcome = Ok(());
        for expiry in due {
            // One that fails holds up no other.
            outcome = outcome.and(self.report(&expiry).await);
        }
        outcome
    }

    async fn report(&self, expiry: &Expiry) -> Result<()> {
        let db = &self.process.db;
        let app = settings_of(db.read(), expiry.application_id).await?;
        let endpoint = StoredEndpoint::find(db.read(), app.id, expiry.endpoint_id).await?;
        let alert = Alert::of_expiry(app.into(), &endpoint, expiry.count);
        if !alert.is_about_system() {
            // The key makes it one event, however often a crash or another process has it raised.
            let event = NewEvent {
                idempotency_key: Some(format!("expired {} {}", expiry.endpoint_id, expiry.due_at)),
                ..alert.event()
            };
            let publish = Publish::new(AppId::SYSTEM, [event].into(), Audience::Subscribers);
            match self
                .dispatcher
                .publish(publish)
                .await
                .map_err(Problem::from)
            {
                Err(problem) if problem.code != Code::IdempotencyConflict => return Err(problem),
                _ => {}
            }
        }
        let mut tx = db.write(Lock::Retention).await?;
        if expiries::end_telling(tx.conn(), expiry).await? {
            Write::run_together(self.mail_of(&alert), tx.conn()).await?;
            alert.log();
        }
        Ok(tx.commit().await?)
    }
}
