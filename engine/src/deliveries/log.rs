//! Lists of deliveries.

use hookpost_model::{views::LoggedDelivery, *};

use super::{DELIVERY, LOGGED_COLUMNS};
use crate::{
    Can, Engine, can,
    db::{Db, Query},
    events::{EventSearch, OF_EVENT},
    paging::{Cursor, Span},
};

/// The index that a list walks: the narrowest that its filter allows.
#[derive(Clone, Copy)]
enum Walk {
    Events,
    Endpoint(EndpointId),
    Application,
}

impl Walk {
    fn key(self, db: &Db) -> String {
        match self {
            Self::Events => db.list_key("e.id"),
            Self::Endpoint(_) => "d.event_id".into(),
            Self::Application => db.list_key("d.id"),
        }
    }

    /// The rows of the index, for [`Span::narrow`].
    fn rows(self, db: &Db, app: AppId, search: &EventSearch) -> Query {
        let weight = if search.text.is_some() {
            "(SELECT size FROM events WHERE id = d.event_id)"
        } else {
            "0"
        };
        let deliveries = sql!(format!(
            "SELECT {} AS key, {weight} AS weight FROM deliveries d WHERE",
            self.key(db)
        ));
        match self {
            Self::Endpoint(endpoint) => deliveries.with("d.endpoint_id = ?", endpoint),
            Self::Application => deliveries.with("d.application_id = ?", app),
            Self::Events => sql!(format!(
                "SELECT e.id AS key, e.size + e.delivery_count * 4096 AS weight FROM {} WHERE",
                search.table(db)
            ))
            .with("e.application_id = ?", app)
            .and("e.subject = ?", search.subject.as_ref())
            .and("e.id = ?", search.event),
        }
    }

    fn select(self, app: AppId, events: &str) -> Query {
        match self {
            Self::Endpoint(endpoint) => sql!(DELIVERY).with("AND d.endpoint_id = ?", endpoint),
            Self::Application => sql!(DELIVERY).with("AND d.application_id = ?", app),
            Self::Events => {
                let tables = format!(
                    "{events} CROSS JOIN deliveries d CROSS JOIN endpoints w CROSS JOIN lanes l"
                );
                let joined =
                    format!("{OF_EVENT} AND w.id = d.endpoint_id AND l.endpoint_id = w.id");
                sql!(
                    format!(
                        "SELECT {LOGGED_COLUMNS} FROM {tables} WHERE {joined} AND e.application_id = $1"
                    ),
                    app
                )
            }
        }
    }

    fn cursor(self, delivery: &Delivery) -> Cursor {
        match self {
            Self::Events => Cursor {
                key: delivery.event_id.0,
                tie: delivery.id.0,
            },
            Self::Endpoint(_) => Cursor::below(delivery.event_id.0),
            Self::Application => Cursor::below(delivery.id.0),
        }
    }
}

impl Engine {
    pub async fn deliveries(
        &self,
        can: &Can<can::Read>,
        filter: &DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<LoggedDelivery>> {
        let DeliveryFilter {
            status,
            webhook_id,
            event_type,
            response_code,
            subject,
            since,
            until,
            q,
        } = filter.clone();
        let app = can.app();
        if let Some(endpoint) = webhook_id {
            self.endpoint(can, endpoint).await?;
        }
        let search = self
            .event_search(
                app,
                &EventFilter {
                    event_type,
                    subject,
                    q,
                    since,
                    until,
                },
            )
            .await?;
        let walk = match webhook_id {
            _ if search.event.is_some() || search.subject.is_some() => Walk::Events,
            Some(endpoint) => Walk::Endpoint(endpoint),
            None => Walk::Application,
        };
        let key = walk.key(&self.db);

        // An event's id can be a millisecond older than its last delivery's.
        let a_little_before = since.map(|since| since - std::time::Duration::from_millis(1));
        let mut span = Span::of(paging)?.between(a_little_before, until);
        if status.is_some() || response_code.is_some() || !search.is_empty() {
            span.narrow(&self.db, walk.rows(&self.db, app, &search), &key)
                .await?;
        }
        // The arithmetic keeps these conditions from tempting a planner to another index.
        let select = search
            .apply(self, walk.select(app, &search.table(&self.db)))
            .and("d.status = ?", status)
            .and("d.response_code = ?", response_code)
            .and("d.id + 0 = ?", search.delivery)
            .and("d.endpoint_id + 0 = ?", webhook_id)
            .and("d.id + 0 >= ?", since.map(first_id_at))
            .and("d.id + 0 < ?", until.map(first_id_at));
        let select = match walk {
            Walk::Events => span
                .confine(
                    select
                        .with("AND (e.id < ?", span.start.key)
                        .with("OR d.id < ?)", span.start.tie),
                    &key,
                )
                .with(
                    &format!("ORDER BY {key} DESC, d.id DESC LIMIT ?"),
                    span.limit + 1,
                ),
            _ => span.select(select, &key),
        };
        Ok(span.page(
            select.all(self.db.read()).await?,
            |logged: &LoggedDelivery| walk.cursor(&logged.delivery),
        ))
    }
}
