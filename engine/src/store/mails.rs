//! Mail goes through a table: queued with its alert, and sent by a chore.

use std::collections::BTreeMap;

use hookpost_model::{AppId, EndpointId, Timestamp};

use crate::{
    db::{Batch, Conn, Dialect, Row, Write},
    mailer::Letter,
};

table_row! {
    #[derive(Clone, sqlx_macros::FromRow)]
    struct MailRow in "mails" {
        pub id: i64,
        pub application_id: AppId,
        /// Empty until it is due. It then becomes one mail for each of the application's addresses.
        pub recipient: String,
        pub subject: String,
        pub body: String,
        pub tries: i64,
        pub due_at: Timestamp,
        pub endpoint_id: Option<EndpointId>,
        pub held_until: Option<Timestamp>,
        pub is_first: bool,
    }
}

/// Keeps mail about an endpoint back, in case the endpoint is soon well again.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub endpoint: EndpointId,
    pub until: Timestamp,
    pub is_first: bool,
}

impl MailRow {
    /// For the alert addresses that the application has when it is sent.
    pub fn new(id: i64, app: AppId, letter: Letter, hold: Option<Hold>, now: Timestamp) -> Self {
        let held_until = hold.map(|hold| hold.until);
        Self {
            id,
            application_id: app,
            recipient: String::new(),
            subject: letter.subject,
            body: letter.body,
            tries: 0,
            due_at: held_until.unwrap_or(now),
            endpoint_id: hold.map(|hold| hold.endpoint),
            held_until,
            is_first: hold.is_some_and(|hold| hold.is_first),
        }
    }
}

/// The mail about these endpoints that is still kept back.
pub(crate) async fn held(
    conn: Conn<'_>,
    endpoints: Vec<EndpointId>,
    now: Timestamp,
) -> sqlx::Result<Vec<MailRow>> {
    let select = format!(
        "SELECT * FROM mails WHERE {}",
        conn.dialect().in_batch("endpoint_id")
    );
    let mut mails: Vec<MailRow> = Batch::of_ids(endpoints).all(&select, conn).await?;
    mails.retain(|mail| mail.held_until > Some(now));
    Ok(mails)
}

/// For an endpoint that somebody has switched on, or moved.
pub(crate) async fn drop_held(
    conn: Conn<'_>,
    endpoint: EndpointId,
    now: Timestamp,
) -> sqlx::Result<()> {
    let delete = "DELETE FROM mails WHERE endpoint_id = $1 AND held_until > $2";
    sql!(delete, endpoint, now).run(conn).await.map(drop)
}

/// What one transaction will write about mail.
#[derive(Default)]
pub(crate) struct Mails {
    /// Stored ones that may be dropped.
    pub held: Vec<MailRow>,
    pub new: Vec<MailRow>,
    dropped: Vec<i64>,
    /// How many deliveries were abandoned, the endpoint of the last, and when the digest may go.
    digests: BTreeMap<AppId, (i64, EndpointId, Timestamp)>,
}

impl Mails {
    /// For an endpoint that is well again. Says whether its outage has thereby gone untold.
    pub fn drop_held(&mut self, endpoint: EndpointId, now: Timestamp) -> bool {
        let is_held =
            |mail: &mut MailRow| mail.endpoint_id == Some(endpoint) && mail.held_until > Some(now);
        let mut dropped = Vec::from_iter(self.held.extract_if(.., is_held));
        self.dropped.extend(dropped.iter().map(|mail| mail.id));
        dropped.extend(self.new.extract_if(.., is_held));
        dropped.iter().any(|mail| mail.is_first)
    }

    /// Counts an abandoned delivery. A digest that had none to tell waits until `due_at` at least.
    pub fn add_to_digest(&mut self, app: AppId, endpoint: EndpointId, due_at: Timestamp) {
        let count = self.digests.get(&app).map_or(0, |(count, ..)| *count);
        self.digests.insert(app, (count + 1, endpoint, due_at));
    }

    pub fn into_writes(self, dialect: Dialect) -> Vec<Write> {
        if self.new.is_empty() && self.dropped.is_empty() && self.digests.is_empty() {
            return Vec::new();
        }
        let counts = self
            .digests
            .into_iter()
            .map(|(app, (count, endpoint, due_at))| row![app, count, endpoint, due_at]);
        let add_to_digests = "INSERT INTO digests (application_id, abandoned, endpoint_id, due_at) SELECT * FROM batch WHERE TRUE
            ON CONFLICT (application_id) DO UPDATE SET abandoned = digests.abandoned + excluded.abandoned,
            endpoint_id = excluded.endpoint_id,
            due_at = CASE WHEN digests.abandoned = 0 AND digests.due_at < excluded.due_at THEN excluded.due_at ELSE digests.due_at END";
        vec![
            MailRow::insert(self.new),
            Batch::of_ids(self.dropped).writing(format!(
                "DELETE FROM mails WHERE {}",
                dialect.in_batch("id")
            )),
            Batch::of("application_id, abandoned, endpoint_id, due_at", counts)
                .writing(add_to_digests),
        ]
    }
}
