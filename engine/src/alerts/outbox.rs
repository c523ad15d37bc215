//! Mail goes through a table: queued with its alert, and sent by a task of its own.

use std::{collections::BTreeMap, time::Duration};

use hookpost_model::{
    AlertKind, AppId, DAY, EndpointId, HOUR, MINUTE, Result, Timestamp, time_of_id,
};

use super::{
    Alert,
    letters::{self, Letter},
    mailer::Unsent,
};
use crate::{
    Engine,
    db::{Batch, Conn},
    dispatch::AppSettings,
};

const GIVE_UP_AFTER: Duration = DAY.saturating_mul(3);

#[derive(sqlx::FromRow)]
struct Mail {
    id: i64,
    recipient: String,
    subject: String,
    body: String,
    tries: i64,
}

/// Queues the mail of a round's alerts, and says whether there was any.
pub(crate) async fn queue_mail(
    engine: &Engine,
    mut conn: Conn<'_>,
    alerts: &[&Alert],
) -> sqlx::Result<bool> {
    let mut abandoned = BTreeMap::<AppId, i64>::new();
    let mut any = false;
    for alert in alerts {
        let app = &*alert.route.app;
        if engine.config.mailer.is_none() || app.alert_emails.is_empty() {
            continue;
        }
        any = true;
        let Some(letter) = letters::about(alert, &engine.config.public_url) else {
            *abandoned.entry(app.id).or_default() += 1;
            continue;
        };
        let endpoint = alert.route.id;
        let mut hold = None;
        if alert.kind != AlertKind::Recovered {
            let until = engine.now() + app.policy.alert_delay_seconds.as_duration();
            hold = Some(Hold {
                endpoint,
                until,
                is_first: alert.is_first_news(),
            });
        } else if drop_held_mail(conn.again(), endpoint, engine.now()).await? {
            continue;
        }
        engine.insert_mail(conn.again(), app, &letter, hold).await?;
    }
    let counts = abandoned
        .into_iter()
        .map(|(app, count)| row![app, count, engine.now()]);
    let upsert = "INSERT INTO digests (application_id, abandoned, due_at) SELECT * FROM batch WHERE TRUE
        ON CONFLICT (application_id) DO UPDATE SET abandoned = digests.abandoned + excluded.abandoned";
    Batch::of("application_id, abandoned, due_at", counts)
        .run(upsert, conn)
        .await?;
    Ok(any)
}

/// For an endpoint that is well again. Says whether its outage has thereby gone untold.
pub(crate) async fn drop_held_mail(
    conn: Conn<'_>,
    endpoint: EndpointId,
    now: Timestamp,
) -> sqlx::Result<bool> {
    let delete = "DELETE FROM mails WHERE endpoint_id = $1 AND held_until > $2 RETURNING is_first";
    let dropped: Vec<(bool,)> = sql!(delete, endpoint, now).all(conn).await?;
    Ok(dropped.contains(&(true,)))
}

/// Keeps mail about an endpoint back, in case the endpoint is soon well again.
#[derive(Clone, Copy)]
struct Hold {
    endpoint: EndpointId,
    until: Timestamp,
    is_first: bool,
}

impl Engine {
    async fn insert_mail(
        &self,
        conn: Conn<'_>,
        app: &AppSettings,
        letter: &Letter,
        hold: Option<Hold>,
    ) -> sqlx::Result<()> {
        let mut mails = Batch::new(
            "id, application_id, recipient, subject, body, due_at, endpoint_id, held_until, is_first",
        );
        let held_until = hold.map(|hold| hold.until);
        for recipient in app.alert_emails.iter() {
            mails.push(row![
                self.new_id(),
                app.id,
                recipient,
                &letter.subject,
                &letter.body,
                held_until.unwrap_or(self.now()),
                hold.map(|hold| hold.endpoint),
                held_until,
                hold.is_some_and(|hold| hold.is_first)
            ]);
        }
        mails.insert_into("mails", conn).await
    }

    /// Tries each mail that is due.
    pub(crate) async fn send_mail(&self) -> Result<()> {
        let Some(mailer) = &self.config.mailer else {
            return Ok(());
        };
        self.queue_digests().await?;
        while let Some(mail) = self.claim_mail().await? {
            let (id, tries) = (mail.id, mail.tries);
            let sent = mailer
                .send(
                    &mail.recipient,
                    Letter {
                        subject: mail.subject,
                        body: mail.body,
                    },
                )
                .await;
            let is_done = match sent {
                Ok(()) => true,
                Err(Unsent::Refused(error)) => {
                    tracing::error!(%error, "an alert mail was refused for good, and is dropped");
                    true
                }
                Err(Unsent::Delayed(error)) => {
                    tracing::warn!(%error, tries, "an alert mail failed");
                    time_of_id(id) + GIVE_UP_AFTER < self.now()
                }
            };
            let record = if is_done {
                sql!("DELETE FROM mails WHERE id = $1", id)
            } else {
                let wait = Duration::from_secs(5 << tries.min(10)).min(HOUR / 4);
                sql!(
                    "UPDATE mails SET due_at = $2, tries = tries + 1 WHERE id = $1",
                    id,
                    self.now() + wait
                )
            };
            let mut tx = self.db.write().await?;
            record.run(tx.conn()).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// Leases the next mail for longer than sending it can take, so that no other process sends it too.
    async fn claim_mail(&self) -> sqlx::Result<Option<Mail>> {
        if !sql!("SELECT 1 FROM mails WHERE due_at <= $1", self.now())
            .finds_a_row(self.db.read())
            .await?
        {
            return Ok(None);
        }
        let claim = "UPDATE mails SET due_at = $2
            WHERE id = (SELECT id FROM mails WHERE due_at <= $1 ORDER BY due_at, id LIMIT 1) RETURNING *";
        let mut tx = self.db.write().await?;
        let mail = sql!(claim, self.now(), self.now() + MINUTE)
            .optional(tx.conn())
            .await?;
        tx.commit().await?;
        Ok(mail)
    }

    async fn queue_digests(&self) -> sqlx::Result<()> {
        let now = self.now();
        let due = sql!(
            "SELECT application_id, abandoned FROM digests WHERE abandoned > 0 AND due_at <= $1",
            now
        );
        if !due.clone().finds_a_row(self.db.read()).await? {
            return Ok(());
        }
        let mut tx = self.db.write().await?;
        let counts: BTreeMap<AppId, i64> = due.all(tx.conn()).await?.into_iter().collect();
        let apps = AppSettings::load(tx.conn(), counts.clone().into_keys()).await?;
        for app in &apps {
            let letter = letters::digest(app, counts[&app.id], &self.config.public_url);
            self.insert_mail(tx.conn(), app, &letter, None).await?;
        }
        let reset =
            "UPDATE digests SET abandoned = 0, due_at = $2 WHERE abandoned > 0 AND due_at <= $1";
        sql!(reset, now, now + HOUR).run(tx.conn()).await?;
        tx.commit().await
    }
}
