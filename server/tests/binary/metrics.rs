//! The metrics that tell of refused publishes and of settings that cannot be read.

use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::prelude::*;

on_both_stores!(an_unreadable_policy_and_the_publishes_that_it_stops_are_counted);

const OVERLOADED: &str = r#"hookpost_publishes_refused_total{reason="overloaded"}"#;
const UNAVAILABLE: &str = r#"hookpost_publishes_refused_total{reason="unavailable"}"#;
const UNREADABLE: &str = "hookpost_unreadable_settings";

async fn sample(api: &Api, series: &str) -> usize {
    let metrics = Reply::to(api.bare("GET /metrics").bearer_auth(&api.key))
        .await
        .text;
    let value = metrics.lines().find_map(|line| line.strip_prefix(series));
    value.expect(series).trim().parse().unwrap()
}

async fn an_unreadable_policy_and_the_publishes_that_it_stops_are_counted(kind: Kind) {
    let site = Site::new(kind).await;
    let key = site.output(&["keys", "create", "--scope", "admin"]).await;
    site.store
        .sql("UPDATE applications SET policy = 'not JSON' WHERE id = 1")
        .await;
    let server = site.serve_with_key(key, &[]).await;
    let api = &server.api;
    assert_eq!(sample(api, UNAVAILABLE).await, 0);

    assert_eq!(api.try_to_publish().await.unwrap().status, 503);
    let batch = json!({ "events": [{ "type": "order.paid", "data": {} }] });
    let batch = api.request("POST /events/batch").body(batch.to_string());
    assert_eq!(Reply::to(batch).await.status, 503);
    assert_eq!(Reply::to(api.bare("POST /v1/api/events")).await.status, 401);
    assert_eq!(sample(api, UNAVAILABLE).await, 2);
    assert_eq!(sample(api, OVERLOADED).await, 0);
    assert_eq!(sample(api, UNREADABLE).await, 1);

    api.call("PATCH /applications/default", json!({ "policy": null }))
        .await;
    api.publish(1).await;
    assert_eq!(sample(api, UNREADABLE).await, 0);
}

#[tokio::test]
async fn a_publish_that_finds_no_room_is_counted_as_overloaded() {
    let server = Server::start(Kind::Sqlite).await;
    let api = &server.api;
    let head = format!(
        "POST /v1/api/events/batch HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n",
        api.key,
        8 << 20
    );
    let mut stalled = Vec::new();
    for _ in 0..8 {
        let address = api.url.trim_start_matches("http://");
        let mut upload = TcpStream::connect(address).await.unwrap();
        upload.write_all(head.as_bytes()).await.unwrap();
        stalled.push(upload);
    }
    eventually("one is refused", async || sample(api, OVERLOADED).await > 0).await;
    assert_eq!(sample(api, UNAVAILABLE).await, 0);
}
