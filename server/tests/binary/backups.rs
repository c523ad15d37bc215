//! Taking a backup, and going back to it.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::prelude::*;

#[tokio::test]
async fn a_backup_taken_under_load_is_restored_and_finishes_its_deliveries() {
    let server = Server::start(Kind::Sqlite).await;
    let receiver = Receiver::start().await;
    let (id, secret) = server
        .api
        .add_endpoint(json!({ "url": receiver.url, "rate_limit": 0.01 }))
        .await;
    let earlier = server.api.publish(200).await;
    receiver.wait_for(1).await;
    let site = server.site.clone();
    let (_, said) = tokio::join!(
        server.api.flood(4, 150),
        site.output(&["backup", "backup.db"])
    );
    assert!(said.contains("master key"), "{said}");
    assert!(
        site.complaint(&["backup", "backup.db"])
            .await
            .contains("exists")
    );
    server.end(Signal::SIGKILL).await;

    let restored = Site::new(Kind::Sqlite).await;
    fs::copy(
        site.store.folder().join("backup.db"),
        restored.store.folder().join("hookpost.db"),
    )
    .unwrap();
    assert_eq!(restored.store.sql("PRAGMA integrity_check").await, ["ok"]);
    let stored = restored.store.count("events").await;
    let looking = restored.serve_with(&["--no-deliver"]).await;
    looking
        .api
        .call(
            &format!("PATCH /webhooks/{id}"),
            json!({ "rate_limit": null }),
        )
        .await;
    looking.api.publish(1).await;
    assert_eq!(
        Reply::to(looking.api.request(&format!("POST /webhooks/{id}/test")))
            .await
            .status,
        409
    );
    looking.end(Signal::SIGTERM).await;
    assert_eq!(receiver.count(), 1);

    restored.serve().await.wait_until_nothing_is_owed().await;
    let arrived = receiver.event_ids();
    assert!(arrived.len() == stored + 1 && earlier.iter().all(|id| arrived.contains(id)));
    assert!(
        receiver
            .requests()
            .iter()
            .all(|request| request.is_standard_webhook_of(&secret))
    );
}

#[tokio::test]
async fn a_backup_put_beside_a_crashed_stores_log_is_refused_unharmed() {
    let server = Server::start(Kind::Sqlite).await;
    let site = server.site.clone();
    let folder = server.site.store.folder().to_owned();
    server.api.publish(10).await;
    site.output(&["backup", "backup.db"]).await;
    server.api.publish(30).await;
    server.end(Signal::SIGKILL).await;

    fs::copy(folder.join("backup.db"), folder.join("hookpost.db")).unwrap();
    for command in [
        &["serve"][..],
        &["backup", "again.db"],
        &["keys", "create", "--scope", "read"],
    ] {
        assert!(
            site.complaint(command)
                .await
                .contains("hookpost.db-wal is left from"),
            "{command:?}"
        );
    }
    fs::remove_file(folder.join("hookpost.db-wal")).unwrap();
    assert_eq!(
        site.serve()
            .await
            .api
            .get("/events")
            .await
            .as_array()
            .unwrap()
            .len(),
        10
    );
    assert_eq!(site.store.sql("PRAGMA integrity_check").await, ["ok"]);
}

#[tokio::test]
async fn a_backup_migrates_nothing_and_needs_no_key() {
    let site = Site::new(Kind::Sqlite).await;
    site.output(&["keys", "create", "--scope", "admin"]).await;
    // As if the binary had a migration that the store has yet to get.
    site.store.sql("DELETE FROM _sqlx_migrations").await;
    let restored = Site::new(Kind::Sqlite).await;
    let file = restored.store.folder().join("hookpost.db");
    site.with("MASTER_KEY", "")
        .output(&["backup", file.to_str().unwrap()])
        .await;

    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(
        (
            restored.store.count("api_keys").await,
            restored.store.count("_sqlx_migrations").await
        ),
        (1, 0)
    );
}

#[tokio::test]
async fn the_documented_steps_restore_postgres() {
    let (site, receiver) = (Site::new(Kind::Postgres).await, Receiver::start().await);
    let server = site.serve_with(&["--no-deliver"]).await;
    let (_, secret) = server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    server.api.publish(20).await;

    let restored = Site::new(Kind::Postgres).await;
    let steps = include_str!("../../../docs/maintenance.md")
        .lines()
        .filter(|line| line.starts_with("pg_"));
    let mut shell = tokio::process::Command::new("bash");
    shell
        .args(["-ec", &Vec::from_iter(steps).join("\n")])
        .current_dir(site.store.folder());
    assert!(
        shell
            .env("HOOKPOST_DATABASE_URL", &site.store.url)
            .env("NEW_DATABASE_URL", &restored.store.url)
            .status()
            .await
            .unwrap()
            .success()
    );
    restored.serve().await.wait_until_nothing_is_owed().await;
    assert_eq!(
        receiver
            .requests()
            .iter()
            .filter(|request| request.is_standard_webhook_of(&secret))
            .count(),
        20
    );
}
