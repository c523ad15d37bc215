//! Mail goes through a table: queued with its alert, and sent by a chore.

use hookpost_model::{AppId, EndpointId, Timestamp};

use crate::{
    db::{Batch, Conn, Row},
    ids::Ids,
    mailer::Letter,
};

table_row! {
    #[derive(Clone, sqlx::FromRow)]
    struct MailRow in "mails" {
        id: i64,
        application_id: AppId,
        /// Empty until it is due. It then becomes one mail for each of the application's addresses.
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

/// Queues the letter for the alert addresses that the application has when it is sent.
pub(crate) async fn queue(
    conn: Conn<'_>,
    ids: &Ids,
    app: AppId,
    letter: &Letter,
    hold: Option<Hold>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let held_until = hold.map(|hold| hold.until);
    let mail = MailRow {
        id: ids.make(now),
        application_id: app,
        recipient: String::new(),
        subject: letter.subject.clone(),
        body: letter.body.clone(),
        tries: 0,
        due_at: held_until.unwrap_or(now),
        endpoint_id: hold.map(|hold| hold.endpoint),
        held_until,
        is_first: hold.is_some_and(|hold| hold.is_first),
    };
    MailRow::insert([mail]).run(conn).await.map(drop)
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

/// Counts abandoned deliveries towards each application's next digest, with the endpoint of the last.
/// One that had none to tell waits until `due_at` at least.
pub(crate) async fn add_to_digests(
    conn: Conn<'_>,
    abandoned: impl IntoIterator<Item = (AppId, (i64, EndpointId))>,
    due_at: Timestamp,
) -> sqlx::Result<()> {
    let counts = abandoned
        .into_iter()
        .map(|(app, (count, endpoint))| row![app, count, endpoint, due_at]);
    let upsert = "INSERT INTO digests (application_id, abandoned, endpoint_id, due_at) SELECT * FROM batch WHERE TRUE
        ON CONFLICT (application_id) DO UPDATE SET abandoned = digests.abandoned + excluded.abandoned,
            endpoint_id = excluded.endpoint_id,
            due_at = CASE WHEN digests.abandoned = 0 AND digests.due_at < excluded.due_at
                THEN excluded.due_at ELSE digests.due_at END";
    Batch::of("application_id, abandoned, endpoint_id, due_at", counts)
        .run(upsert, conn)
        .await
        .map(drop)
}
