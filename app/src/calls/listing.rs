//! The log's rows.

#[cfg(feature = "ssr")]
use hookpost_engine::{Can, Engine};
#[cfg(feature = "ssr")]
use hookpost_model::{Code, EventFilter, EventId, Paging, Problem, Result, text};
use hookpost_model::{
    DeliveryFilter, DeliveryId, DeliveryStatus, EndpointId, Event, Page, views::LoggedDelivery,
};

use super::prelude::*;

/// An endpoint's id, URL and description.
pub type EndpointLabel = (EndpointId, String, String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum LogRow {
    Event(Event),
    Delivery(LoggedDelivery),
}

impl LogRow {
    pub fn id(&self) -> i64 {
        match self {
            Self::Event(event) => event.id.0,
            Self::Delivery(logged) => logged.delivery.id.0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogSearch {
    pub of_events: bool,
    pub filter: DeliveryFilter,
}

/// What a reading looks at again, of all that is on screen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub rows: Vec<i64>,
    /// The start of a page further down.
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogReading {
    pub search: LogSearch,
    pub page: Page<LogRow>,
    /// With the first page: rows whose subject is the very text sought. An index finds them however old they are.
    pub by_subject: Vec<LogRow>,
    pub watch: Watch,
    /// Those of the watched rows that still exist, as they are now.
    pub watched: Vec<LogRow>,
    /// The watched page.
    pub rechecked: Option<Page<LogRow>>,
}

#[server(prefix = "/console", endpoint = "read_log", input = Json)]
pub async fn read_log(
    scope: Scope,
    search: LogSearch,
    cursor: Option<String>,
    #[server(default)] watch: Watch,
) -> Outcome<LogReading> {
    let (engine, can) = allowed(scope).await?;
    let by_subject = match search.as_subject() {
        Some(search) if cursor.is_none() => search.page(&engine, &can, None).await?.data,
        _ => Vec::new(),
    };
    let rechecked = match watch.cursor.clone() {
        None => None,
        cursor => Some(search.page(&engine, &can, cursor).await?),
    };
    Ok(LogReading {
        page: search.page(&engine, &can, cursor).await?,
        watched: search.rows_among(&engine, &can, &watch.rows).await?,
        search,
        by_subject,
        watch,
        rechecked,
    })
}

/// One step through all the deliveries that match. It may find none and still have a cursor.
#[server(prefix = "/console", endpoint = "read_matching", input = Json)]
pub async fn read_matching(
    scope: Scope,
    filter: DeliveryFilter,
    cursor: Option<String>,
) -> Outcome<Page<(DeliveryId, DeliveryStatus)>> {
    let (engine, can) = allowed::<can::Read>(scope).await?;
    let paging = Paging {
        limit: Some(*hookpost_model::limits::PAGE.end()),
        cursor,
    };
    let page = engine.deliveries().list(&can, &filter, &paging).await?;
    Ok(page.map(|logged| (logged.delivery.id, logged.delivery.status)))
}

#[server(prefix = "/console", endpoint = "read_endpoint_labels", input = Json)]
pub async fn read_endpoint_labels(scope: Scope) -> Outcome<Vec<EndpointLabel>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().labels(&can).await?)
}

#[cfg(feature = "ssr")]
impl LogSearch {
    /// The same search with its text as the subject, where it could be one.
    fn as_subject(&self) -> Option<Self> {
        if self.filter.subject.is_some() {
            return None;
        }
        let mut search = self.clone();
        let sought = search.filter.q.take()?;
        search.filter.subject = Some(text::line("subject", &sought).ok()?);
        Some(search)
    }

    async fn page(
        &self,
        engine: &Engine,
        can: &Can<can::Read>,
        cursor: Option<String>,
    ) -> Result<Page<LogRow>> {
        let paging = Paging {
            limit: None,
            cursor,
        };
        if !self.of_events {
            let page = engine.deliveries().list(can, &self.filter, &paging).await;
            return Ok(page.map_err(blame_endpoint)?.map(LogRow::Delivery));
        }
        let page = engine
            .events()
            .list(can, &self.event_filter(), &paging)
            .await?;
        Ok(page.map(LogRow::Event))
    }

    pub fn event_filter(&self) -> EventFilter {
        let filter = self.filter.clone();
        EventFilter {
            event_type: filter.event_type,
            subject: filter.subject,
            source_id: filter.source_id,
            ignore_case: filter.ignore_case,
            since: filter.since,
            until: filter.until,
            q: filter.q,
        }
    }

    async fn rows_among(
        &self,
        engine: &Engine,
        can: &Can<can::Read>,
        ids: &[i64],
    ) -> Result<Vec<LogRow>> {
        if self.of_events {
            let ids: Vec<_> = ids.iter().copied().map(EventId).collect();
            let events = engine.events().among(can, &ids).await?;
            Ok(events.into_iter().map(LogRow::Event).collect())
        } else {
            let ids: Vec<_> = ids.iter().copied().map(DeliveryId).collect();
            let deliveries = engine.deliveries().among(can, &ids).await?;
            Ok(deliveries.into_iter().map(LogRow::Delivery).collect())
        }
    }
}

/// The endpoint is the one thing that a filter names and that may not exist.
#[cfg(feature = "ssr")]
fn blame_endpoint(problem: Problem) -> Problem {
    if problem.code != Code::NotFound {
        return problem;
    }
    let detail = "There is no such endpoint here. If it was deleted, its deliveries went with it.";
    Problem::new(Code::NotFound, detail).at("endpoint")
}
