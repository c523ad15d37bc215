#[cfg(feature = "ssr")]
use hookpost_engine::can;
use hookpost_model::{
    CheckReport, Delivery, Endpoint, EndpointChange, EndpointId, EndpointWithSecret, EventType,
    NewEndpoint, NewPreview, NewRecovery, Page, Preview, Rotation, Stats, Timestamp,
    views::{EndpointBoard, EndpointCard},
};
#[cfg(feature = "ssr")]
use hookpost_model::{DAY, DeliveryFilter, Paging, StatsFilter, TestRequest};

use super::prelude::*;

#[cfg(feature = "ssr")]
const DELIVERIES_A_PAGE: i64 = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EndpointDetail {
    pub card: EndpointCard,
    pub stats: Stats,
    pub deliveries: Page<Delivery>,
}

#[server(prefix = "/console", endpoint = "read_endpoints", input = Json)]
pub async fn read_endpoints(scope: Scope, page: i64) -> Outcome<EndpointBoard> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().board(&can, page).await?)
}

#[server(prefix = "/console", endpoint = "read_endpoint", input = Json)]
pub async fn read_endpoint(
    scope: Scope,
    id: EndpointId,
    cursor: Option<String>,
) -> Outcome<EndpointDetail> {
    let (engine, can) = allowed(scope).await?;
    let last_day = StatsFilter {
        webhook_id: Some(id),
        since: Some(engine.now() - DAY),
        until: None,
    };
    let own = DeliveryFilter {
        webhook_id: Some(id),
        ..DeliveryFilter::default()
    };
    let deliveries = engine
        .deliveries()
        .list(
            &can,
            &own,
            &Paging {
                limit: Some(DELIVERIES_A_PAGE),
                cursor,
            },
        )
        .await?;
    Ok(EndpointDetail {
        card: engine.endpoints().card(&can, id).await?,
        stats: engine.stats().get(&can, &last_day).await?,
        deliveries: deliveries.map(|logged| logged.delivery),
    })
}

/// The endpoint to edit, if any, and the catalogue to pick from.
#[server(prefix = "/console", endpoint = "read_endpoint_form", input = Json)]
pub async fn read_endpoint_form(
    scope: Scope,
    id: Option<EndpointId>,
) -> Outcome<(Option<Endpoint>, Vec<EventType>)> {
    let visitor = visitor(scope).await?;
    visitor.can::<can::Manage>().await?;
    visitor.caller.require_payloads()?;
    let endpoint = match id {
        Some(id) => Some(
            visitor
                .engine
                .endpoints()
                .get(&visitor.can::<can::Read>().await?.into(), id)
                .await?,
        ),
        None => None,
    };
    let mut catalogue = visitor
        .engine
        .catalogue()
        .of_application(&visitor.can().await?)
        .await?;
    for entry in &mut catalogue {
        entry.description = hookpost_engine::prose(&entry.description).summary;
    }
    Ok((endpoint, catalogue))
}

#[server(prefix = "/console", endpoint = "read_destination_offer", input = Json)]
pub async fn read_destination_offer(scope: Scope) -> Outcome<hookpost_model::DestinationOffer> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().destination_offer(&can))
}

#[server(prefix = "/console", endpoint = "read_destination_draft", input = Json)]
pub async fn read_destination_draft(
    scope: Scope,
    typed: hookpost_model::NewDestination,
) -> Outcome<hookpost_model::DestinationDraft> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().destination_draft(&can, &typed))
}

#[server(prefix = "/console", endpoint = "add_endpoint", input = Json)]
pub async fn add_endpoint(scope: Scope, new: NewEndpoint) -> Outcome<EndpointWithSecret> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().create(&can, new).await?)
}

#[server(prefix = "/console", endpoint = "change_endpoint", input = Json)]
pub async fn change_endpoint(scope: Scope, id: EndpointId, change: EndpointChange) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    let command = hookpost_engine::ChangeEndpoint {
        keeps_token_query: true,
        ..change.into()
    };
    engine.endpoints().change_as(&can, id, command).await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "read_preview", input = Json)]
pub async fn read_preview(scope: Scope, new: NewPreview) -> Outcome<Preview> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().preview(&can, new).await?)
}

#[server(prefix = "/console", endpoint = "delete_endpoint", input = Json)]
pub async fn delete_endpoint(scope: Scope, id: EndpointId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().delete(&can, id).await?)
}

#[server(prefix = "/console", endpoint = "rotate_secret", input = Json)]
pub async fn rotate_secret(
    scope: Scope,
    id: EndpointId,
    rotation: Rotation,
) -> Outcome<EndpointWithSecret> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().rotate_secret(&can, id, rotation).await?)
}

#[server(prefix = "/console", endpoint = "end_overlap", input = Json)]
pub async fn end_overlap(scope: Scope, id: EndpointId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().end_overlap(&can, id).await?)
}

/// With the detail of its error.
#[server(prefix = "/console", endpoint = "send_test", input = Json)]
pub async fn send_test(scope: Scope, id: EndpointId) -> Outcome<(Delivery, Option<String>)> {
    let visitor = visitor(scope).await?;
    let engine = &visitor.engine;
    let test = engine
        .endpoints()
        .send_test(&visitor.can().await?, id, TestRequest::default())
        .await?;
    let attempts = engine
        .deliveries()
        .story(&visitor.can().await?, test.id)
        .await?
        .attempts;
    Ok((
        test,
        attempts
            .into_iter()
            .next()
            .and_then(|attempt| attempt.error_detail),
    ))
}

#[server(prefix = "/console", endpoint = "check_receiver", input = Json)]
pub async fn check_receiver(scope: Scope, id: EndpointId) -> Outcome<CheckReport> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoints().check_receiver(&can, id).await?)
}

/// Gives the count, and the end of the range that was counted: asked for again with that, it sends no more.
#[server(prefix = "/console", endpoint = "recover", input = Json)]
pub async fn recover(
    scope: Scope,
    id: EndpointId,
    recovery: NewRecovery,
) -> Outcome<(i64, Timestamp)> {
    let (engine, can) = allowed(scope).await?;
    let now = engine.now().max(recovery.since.unwrap_or_default());
    let until = recovery.until.map_or(now, |until| until.min(now));
    let recovery = NewRecovery {
        until: Some(until),
        ..recovery
    };
    Ok((
        engine.recoveries().start(&can, id, recovery).await?.count,
        until,
    ))
}

#[server(prefix = "/console", endpoint = "catch_up", input = Json)]
pub async fn catch_up(scope: Scope, id: EndpointId) -> Outcome<i64> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .recoveries()
        .catch_up(&can, id, Default::default())
        .await?
        .count)
}

#[server(prefix = "/console", endpoint = "cancel_recovery", input = Json)]
pub async fn cancel_recovery(scope: Scope, id: EndpointId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.recoveries().cancel(&can, id).await?)
}

#[server(prefix = "/console", endpoint = "set_active", input = Json)]
pub async fn set_active(scope: Scope, id: EndpointId, active: bool) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine
        .endpoints()
        .change(
            &can,
            id,
            EndpointChange {
                active: Some(active),
                ..EndpointChange::default()
            },
        )
        .await?;
    Ok(())
}
