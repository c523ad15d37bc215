use hookpost_model::{
    AppId, AuditEntry, AuditFilter, Changes, DeliveryId, EndpointId, EventId, KeyId, Page, Paging,
    Result, Timestamp, UserId, first_id_at, text,
};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::{
    db::{Conn, Db, Value},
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
    } else if let Ok(id) = target.parse::<hookpost_model::SourceId>() {
        sql!("SELECT name FROM sources WHERE id = $1", id)
    } else if let Ok(id) = target.parse::<UserId>() {
        sql!(
            "SELECT email FROM users WHERE id = $1 UNION SELECT email FROM tokens WHERE invitee_id = $1",
            id
        )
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

/// The id and the changes of the newest such entry that was made since then.
pub(crate) async fn latest(
    conn: Conn<'_>,
    action: &str,
    target: &str,
    since: Timestamp,
) -> sqlx::Result<Option<(i64, Changes)>> {
    let key = conn.dialect().list_key("id");
    let select = format!(
        "SELECT id, changes FROM audit WHERE action = $1 AND {key} >= $2 AND target_id = $3 ORDER BY {key} DESC LIMIT 1"
    );
    sql!(select, action, first_id_at(since), target)
        .optional(conn)
        .await
}

/// `app` is the one that the filter names.
pub(crate) async fn list(
    db: &Db,
    app: Option<AppId>,
    filter: &AuditFilter,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    let dialect = db.dialect();
    let mut span = Span::of(paging)?.between(filter.since, filter.until);
    let actor =
        text::optional_line("actor", filter.actor.as_deref())?.map(|actor| actor.to_lowercase());
    let action = text::optional_line("action", filter.action.as_deref())?
        .map(|action| action.to_lowercase());
    let prefix = action
        .as_deref()
        .and_then(|pattern| pattern.strip_suffix('*'));
    let action = action.as_ref().filter(|_| prefix.is_none());
    // The first of these that is given picks the index. The others pass over rows that it yields.
    let conditions = [
        app.map(|app| ("application_id", Value::from(app))),
        actor.map(|actor| ("actor", actor.into())),
        action.map(|action| ("action", action.into())),
    ];
    let mut conditions = conditions.into_iter().flatten();
    let indexed = conditions.next();
    let others = Vec::from_iter(conditions);
    let key = if indexed.is_some() {
        dialect.list_key("id")
    } else {
        "id".into()
    };
    let select = |columns: &str| {
        let select = sql!(format!("SELECT {columns} FROM audit"));
        match (indexed.clone(), filter.portal) {
            (Some((column, value)), _) => select.with(&format!("WHERE {column} = ?"), value),
            (None, Some(true)) => select
                .then(&dialect.through("audit_of_portal"))
                .then("WHERE portal"),
            (None, _) => select.then("WHERE TRUE"),
        }
    };
    if filter.portal.is_some() || prefix.is_some() || !others.is_empty() {
        span.narrow(db, select("id AS key, 0 AS weight"), &key)
            .await?;
    }
    let columns = "*, target_id AS target, id >> 21 AS created_at,
            COALESCE((SELECT name FROM applications WHERE id = application_id), application_name_then) AS application_name";
    let starts_so = format!("substr(action, 1, {}) = ?", prefix.map_or(0, str::len));
    let select = select(columns)
        .and("portal = ?", filter.portal)
        .and(&starts_so, prefix);
    let select = others.into_iter().fold(select, |select, (column, value)| {
        select.with(&format!("AND {column} || '' = ?"), value)
    });
    let entries = span.select(select, &key).all(db.read()).await?;
    Ok(span.page(entries, |entry: &AuditEntry| Cursor::below(entry.id.0)))
}
