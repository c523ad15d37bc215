//! Lists of events and deliveries. They descend by event, and deliveries within one by their own ids.

use hookpost_model::{
    AppId, DeliveryFilter, DeliveryStatus, EndpointId, Event, EventFilter, EventId, Page, Paging,
    Result,
    views::{LoggedDelivery, RecentAlert},
};

use crate::{
    db::{Db, Dialect, Query},
    store::{
        deliveries::{self, STATUS, of_event},
        events::{EVENT_COLUMNS, has_subject, seen_by},
        paging::{Cursor, Span},
        search::{EventSearch, Sight},
    },
};

/// What a delivery weighs in a window of events, beside the bytes of a payload.
const DELIVERY_WEIGHT: i64 = 4096;

/// The index that a list walks: the narrowest that its filter allows.
#[derive(Clone, Copy)]
enum Walk {
    Events,
    Endpoint(EndpointId),
    Application(AppId),
}

impl Walk {
    /// The event's id, as that index has it.
    fn key(self, dialect: Dialect, search: &EventSearch) -> String {
        match self {
            Self::Events => search.key(),
            Self::Endpoint(_) => "d.event_id".into(),
            Self::Application(_) => dialect.list_key("d.event_id"),
        }
    }

    /// The rows of the index, for [`Span::narrow`].
    fn rows(self, search: &EventSearch) -> Query {
        let weight = if search.text.is_some() {
            "(SELECT size FROM events WHERE id = d.event_id)"
        } else {
            "0"
        };
        let deliveries = sql!(format!(
            "SELECT d.event_id AS key, {weight} AS weight FROM deliveries d WHERE"
        ));
        match self {
            Self::Endpoint(endpoint) => deliveries.with("d.endpoint_id = ?", endpoint),
            Self::Application(app) => deliveries.with("d.application_id = ?", app),
            Self::Events => search.indexed(&format!(
                "e.id AS key, e.size + e.delivery_count * {DELIVERY_WEIGHT} AS weight"
            )),
        }
    }

    fn select(self, dialect: Dialect, search: &EventSearch) -> Query {
        match self {
            Self::Endpoint(endpoint) => {
                deliveries::logged(dialect).with("AND d.endpoint_id = ?", endpoint)
            }
            Self::Application(app) => {
                deliveries::logged(dialect).with("AND d.application_id = ?", app)
            }
            Self::Events => {
                let tables = format!(
                    "{} CROSS JOIN {}",
                    search.table(),
                    deliveries::of_each_event(dialect)
                );
                search.confine(
                    sql!(deliveries::logged_from(dialect, &tables))
                        .then("AND")
                        .then(&of_event(dialect)),
                )
            }
        }
    }
}

pub(crate) async fn deliveries(
    db: &Db,
    sight: &Sight,
    filter: &DeliveryFilter,
    paging: &Paging,
) -> Result<Page<LoggedDelivery>> {
    let DeliveryFilter {
        status,
        webhook_id,
        event_type,
        response_code,
        error,
        subject,
        source_id,
        since,
        until,
        q,
        test,
        ignore_case,
    } = filter.clone();
    let dialect = db.dialect();
    let search = EventSearch::new(
        db,
        sight,
        &EventFilter {
            event_type,
            subject,
            source_id,
            q,
            since,
            until,
            ignore_case,
        },
    )
    .await?;
    let walk = match (webhook_id, sight.reach.only()) {
        _ if search.event.is_some() || search.subject.is_some() => Walk::Events,
        (Some(endpoint), _) => Walk::Endpoint(endpoint),
        (None, Some(app)) => Walk::Application(app),
        (None, None) => Walk::Events,
    };
    let key = walk.key(dialect, &search);

    let mut span = Span::of(paging)?.between(since, until);
    let is_filtered = status.is_some()
        || response_code.is_some()
        || error.is_some()
        || test.is_some()
        || !search.is_empty();
    // An event may have no delivery.
    if is_filtered || matches!(walk, Walk::Events) {
        span.narrow(db, walk.rows(&search), &key).await?;
    }
    let has_status = status.map(|statuses| {
        let names = Vec::from_iter(statuses.iter().map(DeliveryStatus::as_str));
        format!("AND {STATUS} IN ('{}')", names.join("', '"))
    });
    let codes = response_code.map(|codes| codes.range());
    // The arithmetic and COALESCE keep these conditions from tempting a planner to another index.
    let select = search
        .apply(walk.select(dialect, &search))
        .then(&has_status.unwrap_or_default())
        .and(
            "COALESCE(a.response_code, -1) >= ?",
            codes.as_ref().map(|codes| *codes.start()),
        )
        .and(
            "COALESCE(a.response_code, -1) <= ?",
            codes.as_ref().map(|codes| *codes.end()),
        )
        .and("COALESCE(a.error, '') = ?", error)
        .and("d.test = ?", test)
        .and("d.id + 0 = ?", search.delivery)
        .and("d.endpoint_id + 0 = ?", webhook_id)
        .with("AND (d.event_id + 0 < ?", span.start.key)
        .with("OR d.id + 0 < ?)", span.start.tie);
    let order = match walk {
        // An endpoint has one delivery of an event.
        Walk::Endpoint(_) => format!("ORDER BY {key} DESC LIMIT ?"),
        _ => format!("ORDER BY {key} DESC, d.id DESC LIMIT ?"),
    };
    let found = span
        .confine(select, &key)
        .with(&order, span.limit + 1)
        .all(db.read())
        .await?;
    Ok(span.page(found, |LoggedDelivery { delivery, .. }| Cursor {
        key: delivery.event_id.0,
        tie: delivery.id.0,
    }))
}

pub(crate) async fn recent_alerts(
    db: &Db,
    app: AppId,
    limit: i64,
) -> sqlx::Result<Vec<RecentAlert>> {
    let about = (app != AppId::SYSTEM).then(|| app.to_string());
    let index = about
        .as_ref()
        .map(|_| db.dialect().through("events_by_subject"))
        .unwrap_or_default();
    let select = sql!(
        format!("SELECT id, event_type, body FROM events e {index} WHERE application_id = $1"),
        AppId::SYSTEM
    );
    let newest = format!("ORDER BY {} DESC LIMIT ?", db.dialect().list_key("id"));
    let events = select
        .and(&has_subject(db.dialect(), "?"), about)
        .with(&newest, limit)
        .all(db.read())
        .await?;
    let read = |(id, name, body): (EventId, String, Vec<u8>)| {
        // Earlier releases stored the envelope too.
        let body: serde_json::Value = serde_json::from_slice(&body).ok()?;
        let data = serde::Deserialize::deserialize(body.get("data").unwrap_or(&body)).ok()?;
        Some(RecentAlert {
            id,
            kind: name.parse().ok()?,
            data,
        })
    };
    Ok(events.into_iter().filter_map(read).collect())
}

pub(crate) async fn events(
    db: &Db,
    sight: &Sight,
    filter: &EventFilter,
    paging: &Paging,
) -> Result<Page<Event>> {
    let mut span = Span::of(paging)?.between(filter.since, filter.until);
    let search = EventSearch::new(db, sight, filter).await?;
    let key = search.key();
    if search.event.is_none() && (search.is_partial() || sight.is_a_customer) {
        let weight = if search.text.is_some() { "e.size" } else { "0" };
        span.narrow(
            db,
            search.indexed(&format!("e.id AS key, {weight} AS weight")),
            &key,
        )
        .await?;
    }
    let select = search
        .apply(search.indexed(EVENT_COLUMNS))
        .then(&seen_by(sight.is_a_customer, db.dialect()));
    let events = span.select(select, &key).all(db.read()).await?;
    Ok(span.page(events, |event: &Event| Cursor::below(event.id.0)))
}
