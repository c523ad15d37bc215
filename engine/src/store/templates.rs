//! The versions of endpoints' templates. An attempt names the one that it used, so that its body can
//! be shown again without being stored.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use hookpost_model::{AppId, EndpointId, Template, Timestamp};

use super::endpoints::EndpointRow;
use crate::{
    db::Conn,
    shaping::{CompiledTemplate, Offloader, ParsedEvent},
};

pub(crate) struct TemplateVersion {
    pub id: i64,
    json: String,
    /// Compiled by the first attempt that needs it, rather than in a round.
    compiled: OnceLock<Option<Arc<CompiledTemplate>>>,
}

impl TemplateVersion {
    fn new(id: i64, json: String) -> Self {
        Self {
            id,
            json,
            compiled: OnceLock::new(),
        }
    }

    pub fn current(row: &EndpointRow) -> Option<Self> {
        Some(Self::new(
            row.template_id?,
            row.settings().text_of("template")?.into(),
        ))
    }

    pub async fn find(conn: Conn<'_>, id: i64) -> sqlx::Result<Option<Self>> {
        let found = sql!("SELECT template FROM templates WHERE id = $1", id)
            .column(conn)
            .await?
            .pop();
        Ok(found.map(|json| Self::new(id, json)))
    }

    /// The error says why there is no body.
    pub async fn render(
        &self,
        offloader: &Offloader,
        app: AppId,
        event: impl Fn() -> ParsedEvent + Send + 'static,
    ) -> Result<(Bytes, String), String> {
        let compile = || {
            let template: Template = serde_json::from_str(&self.json).ok()?;
            CompiledTemplate::compile(&template).ok().map(Arc::new)
        };
        let compiled = self.compiled.get_or_init(compile).clone();
        let compiled = compiled.ok_or("The stored template cannot be read. Save it again.")?;
        let content_type = compiled.content_type().to_owned();
        let body = offloader.render(app, compiled, event).await;
        Ok((body.map_err(|error| error.to_string())?, content_type))
    }
}

/// Records the template that a stored endpoint now has, if any, in place of its last.
pub(crate) async fn note_version(
    mut conn: Conn<'_>,
    endpoint: EndpointId,
    version: Option<TemplateVersion>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let retire =
        "UPDATE templates SET replaced_at = $2 WHERE endpoint_id = $1 AND replaced_at IS NULL";
    sql!(retire, endpoint, now).run(conn.again()).await?;
    if let Some(version) = version {
        let insert = "INSERT INTO templates (id, endpoint_id, template) VALUES ($1, $2, $3)";
        sql!(insert, version.id, endpoint, version.json)
            .run(conn)
            .await?;
    }
    Ok(())
}
