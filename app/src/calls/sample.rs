//! The guided tour of `serve --dev`. Its events and failures are real ones.

use hookpost_model::EndpointId;

use super::prelude::*;

#[server(prefix = "/console", endpoint = "add_sample_endpoint", input = Json)]
pub async fn add_sample_endpoint(scope: Scope) -> Outcome<()> {
    let visitor = visitor(scope).await?;
    visitor.can::<can::Publish>().await?;
    let can = visitor.can().await?;
    let new = hookpost_model::NewEndpoint {
        url: Some(tour::receiver()?.url),
        description: Some("Sample receiver".into()),
        ..Default::default()
    };
    let added = visitor.engine.endpoints().create(&can, new).await?;
    Ok(tour::publish(&visitor, added.webhook.id, 3).await?)
}

#[server(prefix = "/console", endpoint = "simulate_outage", input = Json)]
pub async fn simulate_outage(scope: Scope, id: EndpointId, down: bool) -> Outcome<()> {
    let visitor = visitor(scope).await?;
    visitor.can::<can::Publish>().await?;
    let read = visitor.can().await?;
    let endpoint = visitor.engine.endpoints().get(&read, id).await?;
    let receiver = tour::receiver()?;
    if down && endpoint.url != receiver.url {
        let detail = "This endpoint's URL is no longer the sample receiver's.";
        return Err(hookpost_model::Problem::invalid("id", detail).into());
    }
    receiver.set_down(down);
    if down {
        let policy = visitor.engine.policy().in_effect(&read).await?;
        tour::publish(
            &visitor,
            id,
            policy.deactivate_after.clamp(1, tour::MOST_FAILURES),
        )
        .await?;
        tour::wait_until_off(&visitor.engine, &read, id).await?;
        tour::publish(&visitor, id, tour::MISSED_EVENTS).await?;
    }
    Ok(())
}

#[cfg(feature = "ssr")]
mod tour {
    use std::time::Duration;

    use hookpost_engine::{Can, Engine};
    use hookpost_model::{Code, NewEvent, Problem, Result};

    use super::*;
    use crate::{Host, SampleReceiver, server::Visitor};

    /// Bounds the tour under a policy that takes very many failures to switch an endpoint off.
    pub const MOST_FAILURES: u32 = 100;
    /// Published while the endpoint is off, so that there is something to catch up on.
    pub const MISSED_EVENTS: u32 = 12;
    const POLL_INTERVAL: Duration = Duration::from_millis(50);

    pub fn receiver() -> Result<SampleReceiver> {
        let sample = leptos::prelude::expect_context::<Host>().sample;
        sample.ok_or_else(|| {
            Problem::new(
                Code::NotFound,
                "The sample receiver runs only under serve --dev.",
            )
        })
    }

    /// To this endpoint alone: made-up orders must never reach a real receiver.
    pub async fn publish(visitor: &Visitor, id: EndpointId, count: u32) -> Result<()> {
        let first = visitor.engine.now().millis() % 90_000 + 10_000;
        let event = |(order, name): (i64, &str)| NewEvent {
            subject: Some(format!("order-{order}")),
            ..NewEvent::new(
                name,
                serde_json::json!({ "order": order, "total": "49.90", "currency": "EUR" }).into(),
            )
        };
        let names = ["order.created", "order.paid", "order.shipped"]
            .into_iter()
            .cycle();
        let events = (first..)
            .zip(names)
            .take(count as usize)
            .map(event)
            .collect();
        let can = visitor.can().await?;
        visitor.engine.events().publish_to(&can, id, events).await?;
        Ok(())
    }

    /// Gives up after a few seconds, since the policy may never switch it off.
    pub async fn wait_until_off(
        engine: &Engine,
        can: &Can<can::Read>,
        id: EndpointId,
    ) -> Result<()> {
        for _ in 0..100 {
            if !engine.endpoints().get(can, id).await?.active {
                break;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }
}
