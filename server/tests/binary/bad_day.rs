//! What an operator is told about outages.

use crate::prelude::*;

#[tokio::test]
async fn the_log_tells_of_an_outage_by_origin() {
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
    assert!(!log.contains("hush"), "{log}");
}

#[tokio::test]
async fn apply_leaves_the_policy_files_fields_alone_and_refuses_other_values() {
    let site = Site::new(Kind::Sqlite).await;
    let server = site
        .with("POLICY_FILE", &format!("{EXAMPLES}/hands-off.json"))
        .serve()
        .await;
    let apply = async |profile: Value| {
        std::fs::write(
            site.store.folder().join("profile.json"),
            profile.to_string(),
        )
        .unwrap();
        server.site.run(&["apply", "profile.json"], b"").await
    };
    assert!(server.log().contains("jitter"), "{}", server.log());
    assert!(
        apply(json!({ "policy": { "timeout_seconds": 7 } }))
            .await
            .succeeded
    );
    let refused = apply(json!({ "policy": { "jitter": 0.9 } })).await;
    assert!(
        !refused.succeeded && refused.errors.contains("HOOKPOST_POLICY_FILE"),
        "{}",
        refused.errors
    );
    let policy = server.api.get("/policy").await;
    assert_eq!(
        [&policy["jitter"], &policy["timeout_seconds"]],
        [&json!(0.1), &json!(7)]
    );
}
