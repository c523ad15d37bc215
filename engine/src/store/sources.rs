use hookpost_model::{AppId, Problem, Result, Secret, SourceId, Timestamp};
use serde::{Deserialize, Serialize};

use super::paging::Span;
use crate::{
    db::{Batch, Conn, Query, Write},
    providers::{Provider, Receiver},
    vault::{Sealed, Vault},
};

table_row! {
    /// What its owner sets.
    #[derive(Clone, PartialEq, sqlx_macros::FromRow)]
    struct SourceRow in "sources" {
        pub id: SourceId,
        pub application_id: AppId,
        pub token: String,
        pub name: String,
        pub provider: String,
        pub type_prefix: String,
        pub options: String,
        pub active: bool,
        master_key_id: String,
        sealed: Vec<u8>,
    }
}

#[derive(sqlx_macros::FromRow)]
pub(crate) struct StoredSource {
    #[sqlx(flatten)]
    pub row: SourceRow,
    pub last_received_at: Option<Timestamp>,
    pub refusals_in_a_row: i64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SourceSecrets {
    pub current: Option<Secret>,
    /// Newest first, each with the end of its overlap.
    pub earlier: Vec<(Secret, Timestamp)>,
}

impl SourceRow {
    /// With every default. It still needs a name.
    pub fn blank(
        id: SourceId,
        application_id: AppId,
        token: String,
        provider: &Provider,
        vault: &Vault,
    ) -> Self {
        let Sealed {
            master_key_id,
            sealed,
        } = vault.seal(id.0, &SourceSecrets::default());
        Self {
            id,
            application_id,
            token,
            name: String::new(),
            provider: provider.name.into(),
            type_prefix: provider.name.into(),
            options: "{}".into(),
            active: true,
            master_key_id,
            sealed,
        }
    }

    pub fn options(&self) -> hookpost_model::SourceOptions {
        serde_json::from_str(&self.options).unwrap_or_default()
    }

    pub fn secrets(&self, vault: &Vault) -> Option<SourceSecrets> {
        vault.open(
            self.id.0,
            &Sealed {
                master_key_id: self.master_key_id.clone(),
                sealed: self.sealed.clone(),
            },
        )
    }

    pub fn seal(&mut self, vault: &Vault, secrets: &SourceSecrets) {
        Sealed {
            master_key_id: self.master_key_id,
            sealed: self.sealed,
        } = vault.seal(self.id.0, secrets);
    }

    /// The error names what cannot be read.
    pub fn receiver(&self, vault: &Vault) -> Result<Receiver, &'static str> {
        let secrets = self
            .secrets(vault)
            .ok_or("the source's secret, under this server's master key")?;
        Ok(Receiver {
            id: self.id,
            provider: Provider::named(&self.provider).map_err(|_| "the source's provider")?,
            type_prefix: self.type_prefix.clone(),
            options: serde_json::from_str(&self.options).map_err(|_| "the source's options")?,
            secret: secrets.current,
            earlier_secrets: secrets.earlier,
        })
    }
}

pub(crate) async fn find(conn: Conn<'_>, app: AppId, id: SourceId) -> Result<StoredSource> {
    let found = sql!(
        "SELECT * FROM sources WHERE id = $1 AND application_id + 0 = $2",
        id,
        app
    )
    .optional(conn)
    .await?;
    found.ok_or_else(|| Problem::not_found("source"))
}

pub(crate) async fn with_token(conn: Conn<'_>, token: &str) -> sqlx::Result<Option<SourceRow>> {
    sql!("SELECT * FROM sources WHERE token = $1", token)
        .optional(conn)
        .await
}

pub(crate) async fn page(
    conn: Conn<'_>,
    app: AppId,
    span: &Span,
) -> sqlx::Result<Vec<StoredSource>> {
    span.select(
        sql!("SELECT * FROM sources WHERE application_id = $1", app),
        "id",
    )
    .all(conn)
    .await
}

pub(crate) async fn of_applications(
    conn: Conn<'_>,
    apps: &[AppId],
) -> sqlx::Result<Vec<SourceRow>> {
    let select = format!(
        "SELECT * FROM sources WHERE {}",
        conn.dialect().in_batch("application_id")
    );
    Batch::of_ids(apps.iter().copied()).all(&select, conn).await
}

pub(crate) fn delete(id: SourceId) -> Query {
    sql!("DELETE FROM sources WHERE id = $1", id)
}

pub(crate) fn end_refusals_in_a_row(id: SourceId) -> Query {
    sql!("UPDATE sources SET refusals_in_a_row = 0 WHERE id = $1", id)
}

/// Each has taken in a request at that time, which ends its refusals in a row.
pub(crate) fn note_received(times: impl IntoIterator<Item = (SourceId, Timestamp)>) -> Write {
    Batch::of("id, received_at", times.into_iter().map(|(source, time)| row![source, time]))
        .writing("UPDATE sources SET last_received_at = batch.received_at, refusals_in_a_row = 0 FROM batch WHERE sources.id = batch.id")
}

/// Gives it as it is then, unless it is gone.
pub(crate) async fn count_refusals(
    conn: Conn<'_>,
    id: SourceId,
    count: i64,
) -> sqlx::Result<Option<StoredSource>> {
    sql!(
        "UPDATE sources SET refusals_in_a_row = refusals_in_a_row + $2 WHERE id = $1 RETURNING *",
        id,
        count
    )
    .optional(conn)
    .await
}
