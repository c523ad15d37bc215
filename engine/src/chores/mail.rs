//! Sending the mail that alerts have queued.

use crate::{db::Write, dispatch::Alert, store::mails::Mails};
use std::time::Duration;

use hookpost_model::{AppId, DAY, HOUR, MINUTE, Result, time_of_id};

use super::Chores;
use crate::{
    db::{Lock, Row},
    dispatch::digest_letter,
    mailer::{Letter, Mailer, Unsent},
    store::{applications, applications::settings_of, mails::MailRow},
};

const GIVE_UP_AFTER: Duration = DAY.saturating_mul(3);
/// Longer than sending a mail can take, so that no other process sends it too.
const LEASE: Duration = MINUTE;
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = MINUTE.saturating_mul(15);
const BETWEEN_DIGESTS: Duration = HOUR;

impl Chores {
    /// What queues the mail of an alert that no round has raised.
    pub(super) fn mail_of(&self, alert: &Alert) -> Vec<Write> {
        let (process, mut mails) = (&self.process, Mails::default());
        if let Some(public_url) = process.config.url_for_mail() {
            alert.mail(&mut mails, process.new_id(), public_url, process.now());
        }
        mails.into_writes(process.db.dialect())
    }
    /// Tries each mail that is due.
    pub(super) async fn send_mail(&self) -> Result<()> {
        let Some(mailer) = &self.process.config.mailer else {
            return Ok(());
        };
        let _turn = self.mailing.lock().await;
        let due = "SELECT application_id FROM digests WHERE abandoned > 0 AND due_at <= $1";
        for app in sql!(due, self.process.now())
            .column(self.process.db.read())
            .await?
        {
            // One that fails holds up no other mail.
            self.queue_digest(app).await.ok();
        }
        while let Some(mail) = self.claim_mail().await? {
            let app = applications::find(self.process.db.read(), mail.application_id).await?;
            if app.alert_emails.contains(&mail.recipient) {
                self.send_one(mailer, mail).await?;
            } else {
                self.readdress(mail, &app.alert_emails).await?;
            }
        }
        Ok(())
    }

    /// A mail without a recipient becomes one for each address. One to an address that has since been
    /// removed goes to those that have no copy waiting.
    async fn readdress(&self, mail: MailRow, addresses: &[String]) -> sqlx::Result<()> {
        let process = &self.process;
        let mut tx = process.db.write(Lock::Mail).await?;
        let was_there = sql!("DELETE FROM mails WHERE id = $1", mail.id)
            .run(tx.conn())
            .await?
            > 0;
        if was_there {
            let copies =
                "SELECT recipient FROM mails WHERE application_id = $1 AND body = $2 AND $3";
            let served: Vec<String> = sql!(
                copies,
                mail.application_id,
                &mail.body,
                !mail.recipient.is_empty()
            )
            .column(tx.conn())
            .await?;
            let addresses = addresses.iter().filter(|address| !served.contains(address));
            let to = |recipient: &String| MailRow {
                id: process.new_id(),
                recipient: recipient.clone(),
                // Its place among the others, so that bad news still goes before good.
                due_at: mail
                    .held_until
                    .unwrap_or(time_of_id(mail.id))
                    .min(process.now()),
                ..mail.clone()
            };
            MailRow::insert(addresses.map(to)).run(tx.conn()).await?;
        }
        tx.commit().await
    }

    async fn send_one(&self, mailer: &Mailer, mail: MailRow) -> sqlx::Result<()> {
        let MailRow { id, tries, .. } = mail;
        let letter = Letter {
            subject: mail.subject,
            body: mail.body,
        };
        let is_done = match mailer.send(&mail.recipient, letter).await {
            Ok(()) => true,
            Err(Unsent::Refused(error)) => {
                tracing::error!(%error, "an alert mail was refused for good, and is dropped");
                true
            }
            Err(Unsent::Delayed(error)) => {
                tracing::warn!(%error, tries, "an alert mail failed");
                time_of_id(id) + GIVE_UP_AFTER < self.process.now()
            }
        };
        let record = if is_done {
            sql!("DELETE FROM mails WHERE id = $1", id)
        } else {
            let wait = LONGEST_WAIT.min(FIRST_WAIT * (1 << tries.min(10)));
            let postpone = "UPDATE mails SET due_at = $2, tries = tries + 1 WHERE id = $1";
            sql!(postpone, id, self.process.now() + wait)
        };
        let mut tx = self.process.db.write(Lock::Mail).await?;
        record.run(tx.conn()).await?;
        tx.commit().await
    }

    async fn claim_mail(&self) -> sqlx::Result<Option<MailRow>> {
        let db = &self.process.db;
        let now = self.process.now();
        if !sql!("SELECT 1 FROM mails WHERE due_at <= $1", now)
            .finds_a_row(db.read())
            .await?
        {
            return Ok(None);
        }
        let claim = "UPDATE mails SET due_at = $2
            WHERE id = (SELECT id FROM mails WHERE due_at <= $1 ORDER BY due_at, id LIMIT 1) RETURNING *";
        let mut tx = db.write(Lock::Mail).await?;
        let mail = sql!(claim, now, now + LEASE).optional(tx.conn()).await?;
        tx.commit().await?;
        Ok(mail)
    }

    async fn queue_digest(&self, app: AppId) -> Result<()> {
        let process = &self.process;
        let now = process.now();
        let mut tx = process.db.write(Lock::Mail).await?;
        let due = "SELECT abandoned, endpoint_id FROM digests WHERE application_id = $1 AND abandoned > 0 AND due_at <= $2";
        let Some((abandoned, endpoint)) = sql!(due, app, now).optional(tx.conn()).await? else {
            return Ok(());
        };
        let settings = settings_of(tx.conn(), app).await?;
        let letter = digest_letter(&settings, abandoned, endpoint, &process.config.public_url);
        MailRow::insert([MailRow::new(process.new_id(), app, letter, None, now)])
            .run(tx.conn())
            .await?;
        // What a round has counted meanwhile stays for the next digest.
        let reset =
            "UPDATE digests SET abandoned = abandoned - $2, due_at = $3 WHERE application_id = $1";
        sql!(reset, app, abandoned, now + BETWEEN_DIGESTS)
            .run(tx.conn())
            .await?;
        Ok(tx.commit().await?)
    }
}
