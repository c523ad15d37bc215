//! Lists that are read in either direction from a known row.

use hookpost_model::{AppId, Delivery, EndpointId, Event, EventId, Timestamp, first_id_at};

use crate::{
    db::{Conn, Query},
    store::{applications::ApplicationRow, deliveries::logged, events::EVENT_COLUMNS},
};

/// Some rows that follow each other in the order of their ids.
#[derive(Clone, Copy)]
pub struct Window {
    /// The id beyond which it begins.
    pub beyond: Option<i64>,
    pub is_ascending: bool,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub rows: usize,
}

impl Window {
    pub const MOST_ROWS: usize = 1000;

    pub(crate) fn end_of(self, events: &[EventId]) -> Option<EventId> {
        events
            .last()
            .copied()
            .filter(|_| events.len() >= self.rows.min(Self::MOST_ROWS))
    }

    fn of(self, query: Query, key: &str) -> Query {
        let mut above = self.since.map_or(0, first_id_at) - 1;
        let mut below = self.until.map_or(i64::MAX, first_id_at);
        match self.beyond {
            Some(id) if self.is_ascending => above = above.max(id),
            Some(id) => below = below.min(id),
            None => {}
        }
        let direction = if self.is_ascending { "ASC" } else { "DESC" };
        query
            .with(&format!("AND {key} > ?"), above)
            .with(&format!("AND {key} < ?"), below)
            .with(
                &format!("ORDER BY {key} {direction} LIMIT ?"),
                self.rows.min(Self::MOST_ROWS) as i64,
            )
    }
}

/// `default` and `system` are no customers.
pub(crate) async fn customers(conn: Conn<'_>, window: Window) -> sqlx::Result<Vec<ApplicationRow>> {
    window
        .of(
            sql!("SELECT * FROM applications WHERE id > $1", AppId::SYSTEM),
            "id",
        )
        .all(conn)
        .await
}

pub(crate) async fn events(conn: Conn<'_>, app: AppId, window: Window) -> sqlx::Result<Vec<Event>> {
    let select = sql!(
        format!("SELECT {EVENT_COLUMNS} FROM events e WHERE e.application_id = $1"),
        app
    );
    window
        .of(select, &conn.dialect().list_key("e.id"))
        .all(conn)
        .await
}

pub(crate) async fn deliveries(
    conn: Conn<'_>,
    endpoint: EndpointId,
    window: Window,
) -> sqlx::Result<Vec<Delivery>> {
    window
        .of(
            logged(conn.dialect()).with("AND d.endpoint_id = ?", endpoint),
            "d.event_id",
        )
        .all(conn)
        .await
}
