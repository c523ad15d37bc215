use hookpost_model::{
    AppId, AuditEntry, AuditFilter, DeliveryId, EndpointId, EventId, KeyId, Page, Paging, Result,
    UserId, text,
};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::{
    db::{Conn, Db},
    store::paging::{Cursor, Span},
};

table_row! {
    /// A task may hold one until it has something to say.
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct AuditRow in "audit" {
        pub id: i64,
        pub actor: String,
        pub actor_name: String,
        pub action: String,
        pub target_id: String,
        pub application_id: Option<AppId>,
        pub target_name: Option<String>,
        pub application_name_then: Option<String>,
        pub changes: Option<String>,
        pub portal: bool,
    }
}

/// What a person would call the target. The log outlives erasures, so it names no subject.
pub(crate) async fn name_of(conn: Conn<'_>, target: String) -> sqlx::Result<Option<String>> {
    let select = if let Ok(id) = target.parse::<EndpointId>() {
        let select = sql!("SELECT description, url FROM endpoints WHERE id = $1", id);
        return Ok(select.optional(conn).await?.map(endpoint_name));
    } else if let Ok(id) = target.parse::<AppId>() {
        sql!("SELECT name FROM applications WHERE id = $1", id)
    } else if let Ok(id) = target.parse::<KeyId>() {
        sql!("SELECT name FROM api_keys WHERE id = $1", id)
    } else if let Ok(id) = target.parse::<UserId>() {
        sql!("SELECT email FROM users WHERE id = $1", id)
    } else if let Ok(id) = target.parse::<EventId>() {
        sql!("SELECT event_type FROM events WHERE id = $1", id)
    } else if let Ok(id) = target.parse::<DeliveryId>() {
        sql!(
            "SELECT event_type FROM events WHERE id = (SELECT event_id FROM deliveries WHERE id = $1)",
            id
        )
    } else {
        return Ok(Some(target));
    };
    Ok(select.column(conn).await?.pop())
}

/// Without a description, its origin: a path or a query often holds a token.
fn endpoint_name((description, url): (String, String)) -> String {
    match Url::parse(&url) {
        Ok(url) if description.is_empty() => url[..Position::AfterPort].into(),
        _ => description,
    }
}

pub(crate) async fn list(
    db: &Db,

    filter: &AuditFilter,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    let dialect = db.dialect();
    let mut span = Span::of(paging)?.between(filter.since, filter.until);
    let actor =
        text::optional_line("actor", filter.actor.as_deref())?.map(|actor| actor.to_lowercase());
    let key = if actor.is_some() {
        dialect.list_key("id")
    } else {
        "id".into()
    };
    let select = |columns: &str| {
        let rows = match (&actor, filter.portal) {
            (None, Some(true)) => {
                format!("{} WHERE portal", dialect.through("audit_of_portal"))
            }
            _ => "WHERE TRUE".into(),
        };
        sql!(format!("SELECT {columns} FROM audit {rows}")).and("actor = ?", actor.as_ref())
    };
    if filter.portal.is_some() {
        span.narrow(db, select("id AS key, 0 AS weight"), &key)
            .await?;
    }
    let columns = "*, target_id AS target, id >> 21 AS created_at,
            COALESCE((SELECT name FROM applications WHERE id = application_id), application_name_then) AS application_name";
    let select = select(columns).and("portal = ?", filter.portal);
    let entries = span.select(select, &key).all(db.read()).await?;
    Ok(span.page(entries, |entry: &AuditEntry| Cursor::below(entry.id.0)))
}
