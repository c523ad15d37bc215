//! What an operator is told about outages.

use crate::prelude::*;

#[tokio::test]
async fn the_log_tells_of_an_outage_by_origin_and_of_healing_being_off() {
    let server = Server::start(Kind::Sqlite).await;
    let receiver = Receiver::start().await;
    let policy = json!({ "auto_recover_seconds": 0.2, "deactivate_after": 1 });
    server.api.call("PATCH /policy", policy).await;
    let url = format!("{}services/hush", receiver.url);
    let (id, _) = server.api.add_endpoint(json!({ "url": url })).await;
    let has_logged = async |news| eventually(news, async || server.log().contains(news)).await;

    receiver.answer(503);
    server.api.publish(1).await;
    has_logged("an endpoint was switched off").await;
    server.api.publish(3).await;
    receiver.answer(200);
    has_logged("a recovery has ended").await;
    has_logged("an endpoint is well again").await;

    let log = server.log();
    assert_eq!(log.matches(&id).count(), 3, "{log}");
    assert_eq!(log.matches("healing is off").count(), 1, "{log}");
    assert!(!log.contains("hush"), "{log}");
}

#[tokio::test]
async fn apply_warns_when_its_file_turns_healing_off() {
    let server = Server::start(Kind::Sqlite).await;
    let apply = async |profile: Value| {
        std::fs::write(
            server.site.store.folder().join("profile.json"),
            profile.to_string(),
        )
        .unwrap();
        let ran = server.site.run(&["apply", "profile.json"], b"").await;
        assert!(ran.succeeded, "{}", ran.errors);
        ran.errors
    };
    assert_eq!(
        apply(json!({ "policy": { "auto_recover_seconds": 5 } })).await,
        ""
    );
    assert_eq!(
        apply(json!({ "event_types": [{ "name": "orders/create" }] })).await,
        ""
    );
    assert_eq!(
        server.api.get("/event-types").await[0]["name"],
        "orders/create"
    );
    assert!(
        apply(json!({ "policy": { "jitter": 0.1 } }))
            .await
            .contains("healing is off")
    );
}
