//! What an operator does and watches.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::prelude::*;

on_both_stores!(
    the_master_key_is_changed_beside_a_running_server,
    metrics_and_logs_tell_the_state_and_no_secret
);

#[tokio::test]
async fn the_data_folder_is_private_served_once_and_useless_without_its_key() {
    let site = Site::new(Kind::Sqlite)
        .await
        .with("DATABASE_URL", "")
        .with("MASTER_KEY", "");
    let server = site.serve().await;
    let data = site.store.folder().join("data");
    for file in fs::read_dir(&data).unwrap().map(Result::unwrap) {
        assert_eq!(
            file.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{file:?}"
        );
    }
    assert!(site.complaint(&["serve"]).await.contains("already running"));
    server.end(Signal::SIGTERM).await;

    assert!(
        site.with("MASTER_KEY", Store::MASTER_KEY)
            .complaint(&["serve"])
            .await
            .contains("another master key")
    );
    fs::write(data.join("master.key"), "").unwrap();
    assert!(
        site.complaint(&["serve"])
            .await
            .contains("Put the original back")
    );
    fs::remove_file(data.join("master.key")).unwrap();
    assert!(site.complaint(&["serve"]).await.contains("is missing"));
}

#[tokio::test]
async fn compact_shrinks_only_a_stopped_sqlite_store_and_keeps_its_events() {
    let site = Site::new(Kind::Sqlite).await;
    assert!(
        site.complaint(&["compact"])
            .await
            .contains("there is no store at")
    );
    let postgres = Site::new(Kind::Postgres).await;
    assert!(
        postgres
            .complaint(&["compact"])
            .await
            .contains("is for SQLite")
    );
    let server = site.serve().await;
    server.api.publish(3).await;
    assert!(
        site.complaint(&["compact"])
            .await
            .contains("already running")
    );
    server.end(Signal::SIGTERM).await;

    // As an older store is, after retention has deleted a lot.
    let wasted = 4 << 20;
    site.store.sql("PRAGMA auto_vacuum = none; VACUUM").await;
    let waste = format!("CREATE TABLE waste AS SELECT zeroblob({wasted}); DROP TABLE waste");
    site.store.sql(&waste).await;
    let file = site.store.folder().join("hookpost.db");
    let size = || fs::metadata(&file).unwrap().len();
    assert!(size() > wasted);

    let said = site.output(&["compact"]).await;
    assert!(
        said.contains(" MiB to ") && said.ends_with(" KiB."),
        "{said}"
    );
    assert!(size() < wasted / 4, "{}", size());
    assert_eq!(
        site.store
            .count("pragma_auto_vacuum WHERE auto_vacuum = 2")
            .await,
        1
    );
    let events = site.serve().await.api.get("/events").await;
    assert_eq!(events.as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn copy_moves_only_a_stopped_store() {
    let server = Server::start(Kind::Sqlite).await;
    let target = Site::new(Kind::Postgres).await;
    let site = server.site.clone();
    let event = server.api.publish(1).await.remove(0);
    assert!(
        site.complaint(&["copy", "--to", &target.store.url])
            .await
            .contains("stopped")
    );
    server.end(Signal::SIGTERM).await;
    assert!(
        target
            .complaint(&["copy", "--to", &target.store.url])
            .await
            .contains("Unset HOOKPOST_DATABASE_URL")
    );
    site.store.sql("CREATE TABLE _litestream_seq (id INTEGER PRIMARY KEY, seq INTEGER); INSERT INTO _litestream_seq VALUES (1, 7)").await;
    site.output(&["copy", "--to", &target.store.url]).await;
    assert!(
        target
            .with("MASTER_KEY", "")
            .complaint(&["serve"])
            .await
            .contains("copied from SQLite")
    );
    assert_eq!(
        target.serve().await.api.get("/events").await[0]["id"],
        event
    );
}

async fn the_master_key_is_changed_beside_a_running_server(kind: Kind) {
    let old = Server::start(kind).await;
    let receiver = Receiver::start().await;
    let (_, secret) = old.api.add_endpoint(json!({ "url": receiver.url })).await;
    let only_new = old.site.with(
        "MASTER_KEY",
        &old.site.output(&["master-key", "generate"]).await,
    );
    assert!(
        old.site
            .complaint(&["master-key", "rewrap"])
            .await
            .contains("HOOKPOST_MASTER_KEY_PREVIOUS")
    );
    let twice = old.site.with("MASTER_KEY_PREVIOUS", Store::MASTER_KEY);
    assert!(
        twice
            .complaint(&["master-key", "rewrap"])
            .await
            .contains("to the new key")
    );
    assert!(
        Site::new(kind)
            .await
            .complaint(&["master-key", "rewrap"])
            .await
            .contains("there is no store at")
    );
    old.end(Signal::SIGTERM).await;

    let both = only_new
        .with("MASTER_KEY_PREVIOUS", Store::MASTER_KEY)
        .serve()
        .await;
    assert!(
        both.site
            .output(&["master-key", "rewrap"])
            .await
            .contains("Re-encrypted 1 ")
    );
    both.end(Signal::SIGTERM).await;
    let new = only_new.serve().await;
    new.api.publish(1).await;
    receiver.wait_for(1).await;
    assert!(receiver.requests()[0].is_standard_webhook_of(&secret));
}

async fn metrics_and_logs_tell_the_state_and_no_secret(kind: Kind) {
    let server = Site::new(kind).await.with("LOG", "TRACE").serve().await;
    let receiver = Receiver::start().await;
    let api = &server.api;
    receiver.answer(500);
    api.call("PATCH /policy", json!({ "deactivate_after": 1 }))
        .await;
    let (_, secret) = api
        .add_endpoint(
            json!({ "url": format!("{}?token=hush", receiver.url), "headers": { "a": "hush" } }),
        )
        .await;
    api.call(
        "POST /events",
        json!({ "type": "a", "subject": "hush", "data": { "a": "hush" } }),
    )
    .await;
    api.get("/events?q=hush").await;

    let expected = [
        "hookpost_events_published_total 1",
        "hookpost_attempts_total{outcome=\"status\"} 1",
        "hookpost_attempt_duration_seconds_count 1",
        "hookpost_backlog_deliveries 1",
        "hookpost_oldest_due_seconds 0",
        "hookpost_endpoints_off{reason=\"failures\"} 1",
    ];
    eventually("the metrics show the failure", async || {
        let metrics = Reply::to(api.bare("GET /metrics").bearer_auth(&api.key))
            .await
            .text;
        expected
            .iter()
            .all(|line| metrics.lines().any(|sample| sample == *line))
    })
    .await;
    let bound = server
        .site
        .output(&["keys", "create", "--scope", "read"])
        .await;
    assert_eq!(
        Reply::to(api.bare("GET /metrics").bearer_auth(bound))
            .await
            .status,
        403
    );
    let refused = Reply::to(api.bare("GET /metrics")).await;
    assert_eq!(refused.status, 401);
    eventually("the refusal is logged by its id", async || {
        server.log().contains(refused.header("x-request-id"))
    })
    .await;
    let log = server.log();
    assert!(
        log.lines()
            .all(|line| serde_json::from_str::<Value>(line).is_ok())
    );
    assert_eq!(
        [&*secret, &api.key, "hush"].map(|private| log.contains(private)),
        [false; 3]
    );
}

#[tokio::test]
async fn the_age_of_the_oldest_due_delivery_grows_behind_a_rate_limit() {
    let server = Server::start(Kind::Sqlite).await;
    let receiver = Receiver::start().await;
    server
        .api
        .add_endpoint(json!({ "url": receiver.url, "rate_limit": 0.01 }))
        .await;
    server.api.publish(2).await;
    eventually("it is above zero", async || {
        let metrics = Reply::to(server.api.bare("GET /metrics").bearer_auth(&server.api.key))
            .await
            .text;
        metrics.lines().any(|line| {
            line.strip_prefix("hookpost_oldest_due_seconds ")
                .is_some_and(|age| age != "0")
        })
    })
    .await;
}

#[tokio::test]
async fn no_command_needs_a_writable_temporary_folder() {
    let source = Site::new(Kind::Sqlite)
        .await
        .with("SVIX_API", "true")
        .serve()
        .await;
    let mut site = Site::new(Kind::Sqlite).await;
    let folder = site.store.folder().display().to_string();
    // The store's folder stays writable, as a container's volume does.
    let read_only = format!(
        "mount --bind {folder} {folder} && for tmp in /tmp /var/tmp; do mount --rbind $tmp $tmp && mount -o remount,bind,ro $tmp; done \
        && ! mktemp -q && cd /proc && exec \"$@\""
    );
    site.wrapper = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        &read_only,
        "-",
    ]
    .map(String::from)
    .into();
    let site = site
        .with("DATA_DIR", &folder)
        .with_variable("SVIX_AUTH_TOKEN", &source.api.key);

    site.output(&["import", "svix", "--from", &source.api.url, "--dry-run"])
        .await;
    site.output(&["migrate"]).await;
    // More than SQLite keeps in memory.
    site.store
        .sql("CREATE TABLE ballast AS SELECT zeroblob(16 << 20)")
        .await;
    site.output(&["compact"]).await;
    site.output(&["backup", &format!("{folder}/backup.db")])
        .await;
}
