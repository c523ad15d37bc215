//! The importer, against a second Hookpost that serves this API.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use tokio::{net::TcpListener, sync::Notify};

use super::{Stage, each};
use crate::prelude::*;

on_both_stores!(an_import_that_is_killed_halfway_goes_on_and_repeats_nothing);

/// One more than the importer's page.
const MANY: usize = 101;

/// An empty store that serves the API too.
async fn target(kind: Kind) -> Stage {
    let server = Site::new(kind).await.with("SVIX_API", "true").serve().await;
    Stage {
        server,
        receiver: Receiver::start().await,
    }
}

async fn import(target: &Stage, source: &Stage, flags: &[&str]) -> String {
    let Api { url, key, .. } = &source.server.api;
    let arguments = [&["import", "svix", "--from", url, "--token", key], flags].concat();
    target.server.site.output(&arguments).await
}

/// Passes requests on. It answers the first with 503, and the last that it takes never.
async fn stalling_after(requests: usize, source: Api, stalled: Arc<Notify>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/api/v1/", listener.local_addr().unwrap());
    let seen = Arc::new(AtomicUsize::new(0));
    let pass_on = async move |uri: Uri, headers: HeaderMap| match seen.fetch_add(1, Relaxed) {
        0 => (StatusCode::SERVICE_UNAVAILABLE, String::new()),
        count if count < requests => {
            let reply = Reply::to(source.bare(&format!("GET {uri}")).headers(headers)).await;
            (StatusCode::from_u16(reply.status).unwrap(), reply.text)
        }
        _ => {
            stalled.notify_one();
            std::future::pending().await
        }
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
    url
}

async fn an_import_that_is_killed_halfway_goes_on_and_repeats_nothing(kind: Kind) {
    let source = Stage::new(Kind::Sqlite).await;
    for number in 0..MANY {
        let schemas = json!({ "1": { "type": "object" }, "2": { "title": format!("{number}") } });
        let listed = json!({ "name": format!("t{number}"), "description": "", "schemas": schemas, "archived": number == 7 });
        source.ok("POST /event-type", listed).await;
        source.ok("POST /app", json!({ "name": "Another", "uid": format!("a{number}"), "metadata": { "k": "v" }, "throttleRate": 3 })).await;
        // Nothing is ever published to these.
        let headers = if number == 0 {
            json!({ "authorization": "hush" })
        } else {
            json!({ "x-shop": "7" })
        };
        let endpoint = json!({
            "url": format!("https://receiver.test/{number}"), "uid": format!("e{number}"), "description": "Billing",
            "eventTypes": ["t0"], "channels": ["eu"], "metadata": { "k": "v" }, "throttleRate": 9, "headers": headers,
        });
        source.ok("POST /app/acme/endpoint", endpoint).await;
    }
    let target = target(kind).await;
    let store = &target.server.site.store;
    let stalled = Arc::new(Notify::new());
    let from = stalling_after(MANY, source.server.api.clone(), stalled.clone()).await;
    let site = target
        .server
        .site
        .with_variable("SVIX_AUTH_TOKEN", &source.server.api.key);
    let mut first_run = site
        .command(&["import", "svix", "--from", &from])
        .spawn()
        .unwrap();
    tokio::time::timeout(PATIENCE, stalled.notified())
        .await
        .unwrap();
    first_run.kill().await.unwrap();
    let halfway = store.count("endpoints").await;
    assert!((1..MANY).contains(&halfway), "{halfway}");

    let report = import(&target, &source, &[]).await;
    assert!(
        report.contains(&format!(
            "Endpoints: {} copied, {halfway} already here",
            MANY - halfway
        )),
        "{report}"
    );
    assert!(
        report.ends_with("paused. Its header authorization is hidden. Set it again."),
        "{report}"
    );
    for (list, fields) in [
        (
            "/event-type?with_content=true&include_archived=true&",
            "name schemas archived",
        ),
        ("/app?", "uid name metadata throttleRate"),
        (
            "/app/acme/endpoint?",
            "uid url description eventTypes channels metadata throttleRate",
        ),
    ] {
        let list = format!("{list}limit=250");
        let (theirs, ours) = (source.get(&list).await, target.get(&list).await);
        for field in fields.split(' ') {
            assert_eq!(
                each(&ours, field),
                each(&theirs, field),
                "{field} in {list}"
            );
        }
    }
    let (app, endpoint) = (
        source.get("/app/acme").await,
        source.get("/app/acme/endpoint/e1").await,
    );
    let by_their_ids = format!(
        "/app/{}/endpoint/{}",
        text(&app["id"]),
        text(&endpoint["id"])
    );
    assert_ne!(target.get(&by_their_ids).await["id"], endpoint["id"]);
    for path in [
        format!("{by_their_ids}/secret"),
        format!("{by_their_ids}/headers"),
    ] {
        assert_eq!(target.get(&path).await, source.get(&path).await);
    }
    assert_eq!(store.count("lanes WHERE off_reason IS NOT NULL").await, 1);

    target
        .ok(
            &format!("PATCH {by_their_ids}"),
            json!({ "channels": null, "uid": null }),
        )
        .await;
    let changes = store.count("audit").await;
    let report = import(&target, &source, &[]).await;
    assert!(
        report.contains(&format!("Endpoints: 0 copied, {MANY} already here")),
        "{report}"
    );
    assert_eq!(report.matches("no longer the same").count(), 1, "{report}");
    assert_eq!(store.count("audit").await, changes);
}

#[tokio::test]
async fn what_cannot_be_carried_over_is_listed_also_by_a_dry_run() {
    let (source, target) = (Stage::new(Kind::Sqlite).await, target(Kind::Sqlite).await);
    source.add_endpoint("loopback").await;
    source
        .ours("POST /webhooks", json!({ "url": "https://receiver.test/" }))
        .await;
    source
        .ok("POST /app", json!({ "name": "Early", "uid": "early" }))
        .await;
    source
        .ok(
            "POST /app/early/endpoint",
            json!({ "url": "https://receiver.test/" }),
        )
        .await;
    target
        .ok(
            "POST /app",
            json!({ "name": "Made after the switch", "uid": "early" }),
        )
        .await;

    target
        .ok(
            "POST /app/early/endpoint",
            json!({ "url": "https://receiver.test/" }),
        )
        .await;
    source
        .ok("POST /app", json!({ "name": "Unrelated", "uid": "ours" }))
        .await;
    target
        .server
        .api
        .call("PUT /applications/ours", json!({ "name": "Ours" }))
        .await;

    let changes = target.server.site.store.count("audit").await;
    let foreseen = import(&target, &source, &["--dry-run"]).await;
    assert_eq!(target.server.site.store.count("audit").await, changes);
    let report = import(&target, &source, &[]).await;
    assert_eq!(foreseen.replace("to copy", "copied"), report);
    for words in [
        "Endpoints: 2 copied, 0 already here, 1 left out",
        "left out. url:",
        "Its secret is hidden",
        "has the same URL",
        "(Unrelated): left out",
        "gets its id and endpoints",
    ] {
        assert!(report.contains(words), "{report}");
    }
    assert_eq!(
        each(&target.get("/app").await, "name"),
        ["Made after the switch", "Ours", "Acme"]
    );
    assert_eq!(
        each(&target.get("/app/acme/endpoint").await, "disabled"),
        [true]
    );

    // Once it is trusted, its receiver goes on with the secret that it has.
    target
        .ours("PATCH /applications/acme", json!({ "trusted": true }))
        .await;
    import(&target, &source, &[]).await;
    target.publish(json!({})).await;
    let secret = text(&source.get("/app/acme/endpoint/loopback/secret").await["key"]);
    assert!(
        source.last_request().is_standard_webhook_of(&secret)
            && !source.last_request().header("svix-id").is_empty()
    );

    let wrong = [
        "import",
        "svix",
        "--from",
        &source.server.api.url,
        "--token",
        "hush",
    ];
    let complaint = target.server.site.complaint(&wrong).await;
    assert!(
        complaint.contains("Is --token right?") && !complaint.contains("hush"),
        "{complaint}"
    );
}

/// Answers that a Hookpost would never give.
#[tokio::test]
async fn what_only_svix_allows_is_mended_or_arrives_paused() {
    let source = Receiver::start().await;
    source.answer_by(|request| {
        let list = |rows: Value| json!({ "data": rows, "iterator": null, "done": true });
        let body = match request.path.split('?').next().unwrap().rsplit('/').next().unwrap() {
            "event-type" => list(json!([
                { "name": "a.b", "description": "x".repeat(1001), "schemas": { "1": { "$ref": "other.json" } } },
                { "name": "A.b", "description": "" },
            ])),
            "app" => list(json!([{ "id": "app_2x1Nd", "uid": null, "name": "Acme\u{1b}[2J\n" }])),
            "endpoint" => list(json!([{ "id": "ep_2x1Ne", "url": "https://receiver.test", "description": "", "filterTypes": ["a.b"] }])),
            "oauth-config" => json!({ "clientId": "theirs" }),
            "mtls-config" | "ca" => json!({}),
            "destination" => list(json!([{ "id": "dest_1" }])),
            "secret" => json!({ "key": "whpk_AAAA" }),
            "headers" => json!({ "headers": { "Host": "a", "x-tenant": "7" }, "sensitive": [] }),
            _ => json!({ "code": "function handler() {}", "enabled": true }),
        };
        Answer { body: body.to_string().into(), ..200.into() }
    });
    let arguments = ["import", "svix", "--from", &source.url, "--token", "any"];
    let untouched = Site::new(Kind::Sqlite).await;
    let foreseen = untouched
        .output(&[&arguments[..], &["--dry-run"]].concat())
        .await;
    assert!(!untouched.store.folder().join("hookpost.db").exists());

    let target = target(Kind::Sqlite).await;
    let report = target.server.site.output(&arguments).await;
    assert_eq!(foreseen.replace("to copy", "copied"), report);
    for words in [
        "has no schema",
        "A.b: left out",
        "in any letter case",
        "Ed25519",
        "It uses OAuth",
        "Other kinds of destination: 1",
        "\"Host\" is set by",
        "transformation",
    ] {
        assert!(
            report.contains(words) && !report.contains('\u{1b}'),
            "{words}: {report}"
        );
    }
    let endpoint = "/app/app_2x1Nd/endpoint/ep_2x1Ne";
    assert_eq!(target.get(endpoint).await["disabled"], true);
    assert_eq!(
        target.get(&format!("{endpoint}/headers")).await["headers"],
        json!({ "x-tenant": "7" })
    );
    assert_eq!(each(&target.get("/event-type").await, "name"), ["a.b"]);
}

#[tokio::test]
async fn a_rerun_brings_nothing_deleted_back_and_reports_what_changed_there() {
    let (source, target) = (Stage::new(Kind::Sqlite).await, target(Kind::Sqlite).await);
    for uid in ["deleted-here", "deleted-there", "rotated"] {
        source
            .ok(
                "POST /app/acme/endpoint",
                json!({ "url": format!("https://receiver.test/{uid}"), "uid": uid }),
            )
            .await;
    }
    source
        .ok("POST /app", json!({ "name": "Left", "uid": "left" }))
        .await;
    import(&target, &source, &[]).await;
    target
        .ok("DELETE /app/acme/endpoint/deleted-here", json!({}))
        .await;
    target.ok("DELETE /app/left", json!({})).await;
    source
        .ok("DELETE /app/acme/endpoint/deleted-there", json!({}))
        .await;
    source
        .ok("POST /app/acme/endpoint/rotated/secret/rotate", json!({}))
        .await;

    let report = import(&target, &source, &[]).await;
    for (words, times) in [
        ("It was deleted here", 2),
        ("its deletion there", 1),
        ("has been rotated", 1),
    ] {
        assert_eq!(report.matches(words).count(), times, "{words}: {report}");
    }
    assert_eq!(each(&target.get("/app").await, "name"), ["Acme"]);
    assert_eq!(target.server.site.store.count("endpoints").await, 2);
}
