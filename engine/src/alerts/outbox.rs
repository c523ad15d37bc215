//! Mail goes through a table: queued with its alert, and sent by a task of its own.

use std::{collections::BTreeMap, time::Duration};

use hookpost_model::{AppId, DAY, HOUR, MINUTE, Result, time_of_id};

use super::{
    Alert,
    letters::{self, Letter},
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
    alerts: &[Alert],
) -> sqlx::Result<bool> {
    let (mut mails, mut abandoned) = (Vec::new(), BTreeMap::<AppId, i64>::new());
    for alert in alerts
        .iter()
        .filter(|alert| engine.config.mailer.is_some() && !alert.app.alert_emails.is_empty())
    {
        match letters::about(alert, &engine.config.public_url) {
            Some(letter) => mails.push((&*alert.app, letter)),
            None => *abandoned.entry(alert.app.id).or_default() += 1,
        }
    }
    let any = !mails.is_empty() || !abandoned.is_empty();
    engine.insert_mails(conn.again(), mails).await?;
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

impl Engine {
    async fn insert_mails(
        &self,
        conn: Conn<'_>,
        letters: Vec<(&AppSettings, Letter)>,
    ) -> sqlx::Result<()> {
        let mut mails = Batch::new("id, application_id, recipient, subject, body, due_at");
        for (app, Letter { subject, body }) in letters {
            for recipient in app.alert_emails.iter() {
                mails.push(row![
                    self.new_id(),
                    app.id,
                    recipient,
                    &subject,
                    &body,
                    self.now()
                ]);
            }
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
            let sent =
                sent.inspect_err(|error| tracing::warn!(%error, tries, "an alert mail failed"));
            let record = if sent.is_ok() || time_of_id(id) + GIVE_UP_AFTER < self.now() {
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
        let letters = apps
            .iter()
            .map(|app| {
                (
                    app,
                    letters::digest(app, counts[&app.id], &self.config.public_url),
                )
            })
            .collect();
        self.insert_mails(tx.conn(), letters).await?;
        let reset =
            "UPDATE digests SET abandoned = 0, due_at = $2 WHERE abandoned > 0 AND due_at <= $1";
        sql!(reset, now, now + HOUR).run(tx.conn()).await?;
        tx.commit().await
    }
}
