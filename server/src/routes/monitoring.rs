//! `/healthz`, `/readyz` and `/metrics`.

use std::time::Duration;

use axum::{Router, extract::State, http::header, response::IntoResponse, routing::get};
use hookpost_engine::{Engine, can};
use hookpost_model::{AttemptError, Code, DeactivatedReason, EgressFault, Problem};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::{
    api::{Allowed, refused_publishes},
    http::Reply,
};

const READY_PATIENCE: Duration = Duration::from_secs(3);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);
const BUCKETS: [f64; 11] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0,
];

pub fn router(engine: Engine) -> anyhow::Result<Router> {
    let recorder = PrometheusBuilder::new()
        .set_buckets(&BUCKETS)?
        .install_recorder()?;
    describe();
    let keeper = recorder.clone();
    // Samples pile up until they are folded into their buckets.
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            keeper.run_upkeep();
        }
    });
    Ok(Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(ready))
        .route(
            "/metrics",
            get(move |engine, can| render(engine, can, recorder)),
        )
        .with_state(engine))
}

async fn ready(State(engine): State<Engine>) -> Reply<&'static str> {
    let checked = tokio::time::timeout(READY_PATIENCE, engine.monitoring().check_ready()).await;
    checked.map_err(|_| Problem::new(Code::Unavailable, "The database is not answering."))??;
    Ok("ok")
}

fn describe() {
    describe_counter!(
        "hookpost_events_published_total",
        "Events that this process stored."
    );
    describe_counter!(
        "hookpost_publishes_refused_total",
        "Publishes that this process answered with 503, by reason."
    );
    describe_counter!(
        "hookpost_attempts_total",
        "Attempts that this process recorded, by outcome."
    );
    describe_counter!(
        "hookpost_deliveries_expired_total",
        "Deliveries that this process's retention took undelivered."
    );
    describe_gauge!(
        "hookpost_clock_skew_seconds",
        "How far this machine's clock is ahead of PostgreSQL's."
    );
    describe_histogram!(
        "hookpost_attempt_duration_seconds",
        "How long receivers took."
    );
    describe_gauge!(
        "hookpost_backlog_deliveries",
        "Deliveries that are owed an attempt."
    );
    describe_gauge!(
        "hookpost_oldest_due_seconds",
        "How long the longest-waiting delivery has been due."
    );
    describe_gauge!(
        "hookpost_endpoints_off",
        "Endpoints that are switched off, by reason."
    );
    describe_gauge!(
        "hookpost_egress_fault",
        "1 while this process cannot send to anybody, by cause."
    );
    describe_gauge!(
        "hookpost_unreadable_settings",
        "Applications and endpoints whose stored settings this process cannot read."
    );
    describe_gauge!(
        "hookpost_outbox_draining",
        "0 while this process cannot drain the outbox."
    );
    describe_gauge!(
        "hookpost_outbox_lag_seconds",
        "How long the outbox's next row has waited."
    );
    describe_gauge!(
        "hookpost_outbox_bad_rows",
        "Rows of the outbox that have an error."
    );
    // A series that first appears at 1 has no rate.
    counter!("hookpost_events_published_total").increment(0);
    counter!("hookpost_deliveries_expired_total").increment(0);
    for reason in [Code::Overloaded, Code::Unavailable] {
        refused_publishes(reason).increment(0);
    }
    for outcome in AttemptError::ALL
        .iter()
        .map(|error| error.as_str())
        .chain(["success"])
    {
        counter!("hookpost_attempts_total", "outcome" => outcome).increment(0);
    }
}

async fn render(
    State(engine): State<Engine>,
    can: Allowed<can::Monitor>,
    recorder: PrometheusHandle,
) -> Reply<impl IntoResponse> {
    let gauges = engine.monitoring().gauges(&can).await?;
    for &cause in EgressFault::ALL {
        let is_at_fault = engine.monitoring().egress_fault() == Some(cause);
        gauge!("hookpost_egress_fault", "cause" => cause.as_str()).set(u8::from(is_at_fault));
    }
    gauge!("hookpost_clock_skew_seconds").set(engine.config().clock.skew());
    gauge!("hookpost_backlog_deliveries").set(gauges.backlog as f64);
    gauge!("hookpost_oldest_due_seconds").set(gauges.oldest_due);
    gauge!("hookpost_unreadable_settings").set(gauges.unreadable as f64);
    if let Some(outbox) = gauges.outbox {
        gauge!("hookpost_outbox_draining").set(u8::from(outbox.fault.is_none()));
        gauge!("hookpost_outbox_lag_seconds").set(outbox.lag_millis as f64 / 1000.0);
        gauge!("hookpost_outbox_bad_rows").set(outbox.bad_rows as f64);
    }
    for reason in DeactivatedReason::ALL {
        let count = gauges
            .endpoints_off
            .iter()
            .find(|(counted, _)| counted == reason)
            .map_or(0, |(_, count)| *count);
        gauge!("hookpost_endpoints_off", "reason" => reason.as_str()).set(count as f64);
    }
    Ok((
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        recorder.render(),
    ))
}
