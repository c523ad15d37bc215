//! A publish's trace, at the receiver and at a collector.

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{KeyValue, any_value},
    trace::v1::{Span, status::StatusCode},
};
use prost::Message;

use crate::prelude::*;

on_both_stores!(each_attempt_is_a_span_under_its_publish);

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER: &str = "b7ad6b7169203331";

async fn publish(api: &Api, application: &str, traceparent: &str) -> String {
    let request = api
        .request("POST /events")
        .header("hookpost-application", application)
        .header("traceparent", traceparent);
    let reply = Reply::to(
        request.body(r#"{"type": "order.paid", "subject": "hush", "data": {"card": "hush"}}"#),
    )
    .await;
    text(&reply.json()["data"]["id"])
}

fn exports(collector: &Receiver) -> Vec<ExportTraceServiceRequest> {
    let decode = |request: Received| {
        assert_eq!(
            (&*request.path, request.header("x-key")),
            ("/v1/traces", "7")
        );
        ExportTraceServiceRequest::decode(request.body).unwrap()
    };
    collector.requests().into_iter().map(decode).collect()
}

fn spans(collector: &Receiver) -> Vec<Span> {
    let resources = exports(collector)
        .into_iter()
        .flat_map(|export| export.resource_spans);
    let scopes = resources.flat_map(|resource| resource.scope_spans);
    let mut spans = Vec::from_iter(scopes.flat_map(|scope| scope.spans));
    spans.sort_by_key(|span| span.start_time_unix_nano);
    spans
}

fn attribute(attributes: &[KeyValue], name: &str) -> String {
    let found = attributes.iter().find(|attribute| attribute.key == name);
    match found.and_then(|found| found.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => text,
        Some(any_value::Value::IntValue(number)) => number.to_string(),
        other => panic!("{name} is {other:?}"),
    }
}

async fn exporting_to(collector: &Receiver, kind: Kind) -> Site {
    Site::new(kind)
        .await
        .with_variable("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .with_variable("OTEL_EXPORTER_OTLP_HEADERS", "x-key=7")
}

async fn each_attempt_is_a_span_under_its_publish(kind: Kind) {
    let (collector, receiver) = (Receiver::start().await, Receiver::start().await);
    let server = exporting_to(&collector, kind).await.serve().await;
    let api = &server.api;
    api.call("PATCH /policy", json!({ "retry_waits": [0] }))
        .await;
    let (_, secret) = api
        .add_endpoint(json!({ "url": format!("{}hush?hush", receiver.url) }))
        .await;
    receiver.answer_by(|request| {
        if request.header("hookpost-attempt") == "1" {
            500
        } else {
            200
        }
    });
    let event = publish(api, "default", &format!("00-{TRACE}-{CALLER}-01")).await;
    receiver.wait_for(2).await;
    publish(api, "default", &format!("00-{TRACE}-{CALLER}-00")).await;
    receiver.wait_for(4).await;
    server.end(Signal::SIGTERM).await;

    let [publish, first, second] = &spans(&collector)[..] else {
        panic!("only the sampled event has spans: {:?}", spans(&collector));
    };
    assert_eq!(
        (&*publish.name, hex::encode(&publish.parent_span_id)),
        ("publish", CALLER.into())
    );
    for span in [publish, first, second] {
        assert_eq!(hex::encode(&span.trace_id), TRACE);
        assert_eq!(attribute(&span.attributes, "hookpost.event.id"), event);
    }
    let outcomes = [("500", StatusCode::Error), ("200", StatusCode::Unset)];
    for ((span, request), (code, status)) in [first, second]
        .iter()
        .zip(receiver.requests())
        .zip(outcomes)
    {
        assert_eq!(span.parent_span_id, publish.span_id);
        assert_eq!(
            request.header("traceparent"),
            format!("00-{TRACE}-{}-01", hex::encode(&span.span_id))
        );
        assert_eq!(
            attribute(&span.attributes, "hookpost.delivery.id"),
            request.header("hookpost-delivery")
        );
        assert_eq!(
            attribute(&span.attributes, "http.response.status_code"),
            code
        );
        assert_eq!(span.status.clone().unwrap_or_default().code(), status);
    }
    let exports = exports(&collector);
    let resource = exports[0].resource_spans[0].resource.as_ref().unwrap();
    assert_eq!(attribute(&resource.attributes, "service.name"), "hookpost");
    let everything = format!("{exports:?}");
    assert!(!everything.contains("hush") && !everything.contains(&secret));
}

#[tokio::test]
async fn without_a_collector_a_valid_trace_still_reaches_trusted_receivers() {
    let receiver = Receiver::start().await;
    let server = Site::new(Kind::Sqlite).await.serve().await;
    let api = &server.api;
    let traceparent = format!("00-{TRACE}-{CALLER}-01");
    let sent_on = async |application: &str, traceparent: &str| {
        let event = publish(api, application, traceparent).await;
        server.wait_until_nothing_is_owed().await;
        let delivery = api
            .call_in(application, &format!("GET /events/{event}"), json!({}))
            .await["deliveries"][0]["id"]
            .take();
        let attempts = api
            .call_in(
                application,
                &format!("GET /deliveries/{}/attempts", text(&delivery)),
                json!({}),
            )
            .await;
        attempts[0]["request_headers"]["traceparent"].clone()
    };
    let (endpoint, _) = api.add_endpoint(json!({ "url": receiver.url })).await;
    assert_eq!(sent_on("default", &traceparent).await, traceparent);
    assert_eq!(sent_on("default", "no trace").await, Value::Null);
    api.call(
        &format!("PATCH /webhooks/{endpoint}"),
        json!({ "headers": { "TraceParent": "own" } }),
    )
    .await;
    assert_eq!(sent_on("default", &traceparent).await, "[hidden]");
    let arrived = Vec::from_iter(
        receiver
            .requests()
            .iter()
            .map(|request| request.header("traceparent").to_owned()),
    );
    assert_eq!(arrived, [&traceparent, "", "own"]);

    // Its request is blocked, but the log has the headers that were made for it.
    api.call(
        "PUT /applications/acme",
        json!({ "name": "Acme", "trusted": true }),
    )
    .await;
    api.call("PATCH /policy", json!({ "retry_waits": [] }))
        .await;
    api.call_in("acme", "POST /webhooks", json!({ "url": receiver.url }))
        .await;
    assert_eq!(sent_on("acme", &traceparent).await, traceparent);
    api.call("PATCH /applications/acme", json!({ "trusted": false }))
        .await;
    assert_eq!(sent_on("acme", &traceparent).await, Value::Null);
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_events_nor_a_shutdown() {
    let (collector, receiver) = (Receiver::start().await, Receiver::start().await);
    collector.answer(Answer::held(200));
    let site = exporting_to(&collector, Kind::Sqlite)
        .await
        .with_variable("OTEL_BSP_MAX_QUEUE_SIZE", "8");
    let server = site.serve().await;
    server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    server.api.publish(20).await;
    collector.wait_for(1).await;
    assert_eq!(server.api.flood(4, 25).await.len(), 100);
    receiver.wait_for(120).await;
    server.end(Signal::SIGTERM).await;
}

#[tokio::test]
async fn a_variable_that_cannot_be_honoured_is_named_and_the_server_starts() {
    let site = exporting_to(&Receiver::start().await, Kind::Sqlite).await;
    for (name, value, advice) in [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318", "use a URL"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "use http/protobuf"),
        (
            "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT",
            "5s",
            "use a number of milliseconds",
        ),
        ("OTEL_TRACES_SAMPLER", "sometimes", "use always_on or"),
        (
            "OTEL_TRACES_SAMPLER",
            "ALWAYS_OFF",
            "write it as always_off",
        ),
        ("OTEL_TRACES_SAMPLER_ARG", "10%", "use a number from 0 to 1"),
    ] {
        let complaint = site.with_variable(name, value).serve().await.log();
        assert!(
            complaint.contains(&format!(
                "no traces are exported, because of {name}: {advice}"
            )),
            "{complaint}"
        );
    }
}
