use hookpost_model::{
    Event, EventId, NewSource, ProviderGuide, ReceivedRequest, Source, SourceChange, SourceId,
    SourceRefusal,
};
#[cfg(feature = "ssr")]
use hookpost_model::{EventFilter, Paging, Permission, limits};

use super::{EndpointLabel, prelude::*};

#[cfg(feature = "ssr")]
const EVENTS_SHOWN: i64 = 8;

/// A source's id and name.
pub type SourceLabel = (SourceId, String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceDetail {
    pub source: Source,
    pub guide: Option<ProviderGuide>,
    pub refusals: Vec<SourceRefusal>,
    /// The latest, unless many others have come since.
    pub events: Vec<Event>,
    /// The endpoints that pass its requests through.
    pub handlers: Vec<EndpointLabel>,
}

#[server(prefix = "/console", endpoint = "read_sources", input = Json)]
pub async fn read_sources(scope: Scope) -> Outcome<(Vec<Source>, Vec<ProviderGuide>)> {
    let (engine, can) = allowed(scope).await?;
    let sources = engine
        .sources()
        .list(&can, &Paging::first(limits::SOURCES as i64))
        .await?;
    Ok((sources.data, engine.sources().providers(&can)))
}

/// None for whoever may not know of them.
#[server(prefix = "/console", endpoint = "read_source_labels", input = Json)]
pub async fn read_source_labels(scope: Scope) -> Outcome<Vec<SourceLabel>> {
    let visitor = visitor(scope).await?;
    let app = visitor.can::<can::Read>().await?.app();
    if !visitor.caller.may(Permission::ManageSources) || !Permission::ManageSources.applies_to(app)
    {
        return Ok(Vec::new());
    }
    let sources = visitor
        .engine
        .sources()
        .list(
            &visitor.can().await?,
            &Paging::first(limits::SOURCES as i64),
        )
        .await?;
    Ok(sources
        .data
        .into_iter()
        .map(|source| (source.id, source.name))
        .collect())
}

#[server(prefix = "/console", endpoint = "read_source", input = Json)]
pub async fn read_source(scope: Scope, id: SourceId) -> Outcome<SourceDetail> {
    let visitor = visitor(scope).await?;
    let (engine, can, reading) = (
        &visitor.engine,
        visitor.can().await?,
        visitor.can::<can::Read>().await?,
    );
    let source = engine.sources().get(&can, id).await?;
    let own = EventFilter {
        source_id: Some(id),
        ..EventFilter::default()
    };
    let handlers = engine
        .endpoints()
        .all(&reading)
        .await?
        .into_iter()
        .filter(|endpoint| endpoint.passthrough.contains(&id));
    Ok(SourceDetail {
        guide: engine
            .sources()
            .providers(&can)
            .into_iter()
            .find(|guide| guide.name == source.provider),
        refusals: engine.sources().refusals(&can, id).await?,
        events: engine
            .events()
            .list(&reading, &own, &Paging::first(EVENTS_SHOWN))
            .await?
            .data,
        handlers: handlers
            .map(|endpoint| (endpoint.id, endpoint.url, endpoint.description))
            .collect(),
        source,
    })
}

#[server(prefix = "/console", endpoint = "add_source", input = Json)]
pub async fn add_source(scope: Scope, new: NewSource) -> Outcome<SourceId> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.sources().create(&can, new).await?.id)
}

#[server(prefix = "/console", endpoint = "change_source", input = Json)]
pub async fn change_source(scope: Scope, id: SourceId, change: SourceChange) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.sources().change(&can, id, change).await.map(drop)?)
}

#[server(prefix = "/console", endpoint = "delete_source", input = Json)]
pub async fn delete_source(scope: Scope, id: SourceId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.sources().delete(&can, id).await?)
}

#[server(prefix = "/console", endpoint = "read_received_request", input = Json)]
pub async fn read_received_request(scope: Scope, id: EventId) -> Outcome<ReceivedRequest> {
    let (engine, can) = allowed(scope).await?;
    let request = engine.events().request(&can, id).await?;
    Ok(ReceivedRequest {
        body: super::for_a_screen(&request.body),
        ..request
    })
}
