//! Reading across applications, over HTTP.

use serde_json::Value;

use crate::prelude::*;

on_both_stores!(an_unbound_key_reads_every_application_but_system);

async fn an_unbound_key_reads_every_application_but_system(kind: Kind) {
    let server = Site::new(kind).await.serve().await;
    let api = &server.api;
    let receiver = Receiver::start().await;
    let acme = json!({ "name": "Acme", "client_id": "acme", "trusted": true });
    let acme = api.call("POST /applications", acme).await["id"].take();
    let new = json!({ "url": receiver.url });
    let webhook = text(&api.call_in("acme", "POST /webhooks", new.clone()).await["webhook"]["id"]);
    let of_system = text(&api.call_in("system", "POST /webhooks", new).await["webhook"]["id"]);
    let event = json!({ "type": "a", "subject": "order-7", "data": {} });
    let event = text(&api.call_in("acme", "POST /events", event).await["id"]);
    server.wait_until_nothing_is_owed().await;

    let key = async |scope| {
        let new = json!({ "name": scope, "scope": scope, "application": "*" });
        text(&api.call("POST /keys", new).await["secret"])
    };
    let ask = async |key: &str, route: &str| {
        Reply::to(
            api.bare(route)
                .bearer_auth(key)
                .header("hookpost-application", "*"),
        )
        .await
    };
    let reader = key("read").await;
    let read = async |path: &str| -> Value {
        ask(&reader, &format!("GET /v1/api{path}")).await.json()["data"].take()
    };
    for list in [
        "/webhooks",
        "/events",
        "/deliveries",
        "/deliveries?subject=order-7&response_code=2xx",
    ] {
        let found = read(list).await;
        assert_eq!(
            (found.as_array().unwrap().len(), &found[0]["application_id"]),
            (1, &acme),
            "{list}"
        );
    }
    let delivery = text(&read(&format!("/events/{event}")).await["deliveries"][0]["id"]);
    assert_eq!(
        read(&format!("/deliveries/{delivery}/attempts")).await[0]["number"],
        1
    );
    assert_eq!(
        read(&format!("/webhooks/{webhook}/deliveries")).await[0]["subject"],
        "order-7"
    );
    assert_eq!(read("/stats").await["deliveries"]["delivered"], 1);
    assert_eq!(read("/applications?q=ACM").await[0]["id"], acme);

    let manager = key("manage").await;
    let scraper = key("metrics").await;
    for (key, route, status) in [
        (&reader, format!("GET /v1/api/webhooks/{of_system}"), 404),
        (&reader, "GET /v1/api/export".into(), 422),
        (&manager, format!("DELETE /v1/api/webhooks/{webhook}"), 422),
        (&scraper, "GET /v1/api/webhooks".into(), 403),
        (&scraper, "GET /metrics".into(), 200),
    ] {
        assert_eq!(ask(key, &route).await.status, status, "{route}");
    }
}
