//! Mail goes through a table: queued with its alert, and sent by a chore.

use hookpost_model::{AppId, EndpointId, Timestamp};

use super::applications::AppSettings;
use crate::{
    db::{Batch, Conn, Row},
    ids::Ids,
    mailer::Letter,
};

table_row! {
    #[derive(sqlx::FromRow)]
    struct MailRow in "mails" {
        id: i64,
        application_id: AppId,
        recipient: String,
        subject: String,
        body: String,
        tries: i64,
        due_at: Timestamp,
        endpoint_id: Option<EndpointId>,
        held_until: Option<Timestamp>,
        is_first: bool,
    }
}

/// Keeps mail about an endpoint back, in case the endpoint is soon well again.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub endpoint: EndpointId,
    pub until: Timestamp,
    pub is_first: bool,
}

/// Queues the letter for each of the application's alert addresses.
pub(crate) async fn queue(
    conn: Conn<'_>,
    ids: &Ids,
    app: &AppSettings,
    letter: &Letter,
    hold: Option<Hold>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let held_until = hold.map(|hold| hold.until);
    let mail = |recipient: &String| MailRow {
        id: ids.make(now),
        application_id: app.id,
        recipient: recipient.clone(),
        subject: letter.subject.clone(),
        body: letter.body.clone(),
        tries: 0,
        due_at: held_until.unwrap_or(now),
        endpoint_id: hold.map(|hold| hold.endpoint),
        held_until,
        is_first: hold.is_some_and(|hold| hold.is_first),
    };
    MailRow::insert(app.alert_emails.iter().map(mail))
        .run(conn)
        .await
        .map(drop)
}

/// For an endpoint that is well again. Says whether its outage has thereby gone untold.
pub(crate) async fn drop_held(
    conn: Conn<'_>,
    endpoint: EndpointId,
    now: Timestamp,
) -> sqlx::Result<bool> {
    let delete = "DELETE FROM mails WHERE endpoint_id = $1 AND held_until > $2 RETURNING is_first";
    let dropped: Vec<bool> = sql!(delete, endpoint, now).column(conn).await?;
    Ok(dropped.contains(&true))
}

/// Counts abandoned deliveries, by application, towards the next digest.
pub(crate) async fn add_to_digests(
    conn: Conn<'_>,
    abandoned: impl IntoIterator<Item = (AppId, i64)>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let counts = abandoned
        .into_iter()
        .map(|(app, count)| row![app, count, now]);
    let upsert = "INSERT INTO digests (application_id, abandoned, due_at) SELECT * FROM batch WHERE TRUE
        ON CONFLICT (application_id) DO UPDATE SET abandoned = digests.abandoned + excluded.abandoned";
    Batch::of("application_id, abandoned, due_at", counts)
        .run(upsert, conn)
        .await
        .map(drop)
}
