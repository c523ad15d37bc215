//! Listing, following and replaying from the command line.

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::prelude::*;

on_both_stores!(
    failures_are_listed_replayed_and_caught_up,
    tail_prints_each_attempt_once
);

async fn rows(site: &Site, line: &str) -> Vec<Value> {
    let output = site
        .output(&Vec::from_iter(line.split(' ').chain(["--json"])))
        .await;
    output
        .lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect()
}

async fn failures_are_listed_replayed_and_caught_up(kind: Kind) {
    let (server, receiver) = (Server::start(kind).await, Receiver::start().await);
    let site = &server.site;
    receiver.answer(500);
    server
        .api
        .call(
            "PATCH /policy",
            json!({ "retry_waits": [], "deactivate_after": 0, "auto_recover_seconds": 0 }),
        )
        .await;
    let (endpoint, _) = server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    server.api.publish(300).await;
    server.wait_until_nothing_is_owed().await;

    let lost = rows(
        site,
        "deliveries list --status abandoned --response-code 5xx --since 2h",
    )
    .await;
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(lost.iter().map(|row| text(&row["id"]))).len(),
        300
    );
    assert_eq!(rows(site, "events list --limit 260").await.len(), 260);
    assert_eq!(rows(site, "events list --until 2h").await.len(), 0);
    assert_eq!(
        rows(site, "endpoints list --application *").await[0]["id"],
        endpoint
    );
    assert_eq!(rows(site, "applications list -q defa").await.len(), 1);

    receiver.answer(200);
    let first = text(&lost[0]["id"]);
    assert_eq!(
        rows(site, &format!("deliveries replay {first} {first}")).await,
        [json!({ "id": first, "replayed": true, "code": null })]
    );
    server.wait_until_nothing_is_owed().await;
    assert!(
        site.complaint(&["deliveries", "replay", &first])
            .await
            .contains("--force")
    );
    assert_eq!(
        rows(site, &format!("endpoints catch-up {endpoint} --dry-run")).await,
        [json!({ "count": 299 })]
    );
    let progress = site.output(&["endpoints", "catch-up", &endpoint]).await;
    assert!(
        progress.ends_with("299 of 299 that were lost."),
        "{progress}"
    );
    receiver.wait_for(600).await;
}

async fn tail_prints_each_attempt_once(kind: Kind) {
    let (server, receiver) = (Server::start(kind).await, Receiver::start().await);
    // On PostgreSQL another process makes the attempts.
    let watched = match kind {
        Kind::Sqlite => None,
        Kind::Postgres => Some(server.site.serve_with(&["--no-deliver"]).await),
    };
    server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    server.api.publish(1).await;
    server.wait_until_nothing_is_owed().await;

    let mut tail = watched
        .as_ref()
        .unwrap_or(&server)
        .site
        .command(&["tail", "--json"])
        .spawn()
        .unwrap();
    let mut remarks = BufReader::new(tail.stderr.take().unwrap()).lines();
    assert!(
        remarks
            .next_line()
            .await
            .unwrap()
            .unwrap()
            .starts_with("Following")
    );
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let mut unseen = std::collections::HashSet::<_>::from_iter(server.api.flood(8, 40).await);
    while !unseen.is_empty() {
        let line = tokio::time::timeout(PATIENCE, lines.next_line())
            .await
            .unwrap()
            .unwrap()
            .unwrap();
        let attempt: Value = serde_json::from_str(&line).unwrap();
        assert!(
            unseen.remove(&text(&attempt["event_id"])) && attempt["response_code"] == 200,
            "{attempt}"
        );
    }

    drop(lines);
    server.api.publish(1).await;
    assert!(
        tail.wait().await.unwrap().success(),
        "it ends quietly once nobody reads"
    );
}

#[tokio::test]
async fn strangers_text_cannot_steer_a_terminal() {
    let server = Server::start(Kind::Sqlite).await;
    let event = r#"{"type": "a", "subject": "x\u202ey", "data": {"note": "NOTE"}}"#
        .replace("NOTE", "\u{9b}2J");
    let id = text(
        &Reply::to(server.api.request("POST /events").body(event))
            .await
            .json()["data"]["id"],
    );
    for command in [
        &["events", "list"][..],
        &["events", "show", &id],
        &["events", "show", &id, "--json"],
    ] {
        let output = server.site.output(command).await;
        assert!(
            output.is_ascii() && output.contains(r"x\u202ey"),
            "{output}"
        );
    }
    assert_eq!(
        rows(&server.site, &format!("events show {id}")).await[0]["subject"],
        "x\u{202e}y"
    );
}

#[tokio::test]
async fn keys_and_users_are_listed_on_the_store_and_the_last_owner_stays() {
    let site = Site::new(Kind::Sqlite).await;
    assert!(site.complaint(&["keys", "list"]).await.contains("no store"));
    let key = site
        .output(&["keys", "create", "--scope", "read", "--name", "Reports"])
        .await;
    let keys = site.output(&["keys", "list"]).await;
    assert!(
        keys.starts_with("ID") && keys.contains("Reports") && !keys.contains(&key),
        "{keys}"
    );
    site.add_user("owner@example.com", "owner").await;
    site.add_user("dev@example.com", "member").await;
    site.output(&["users", "remove", "--email", " Dev@Example.com"])
        .await;
    assert!(
        site.complaint(&["users", "remove", "--email", "dev@example.com"])
            .await
            .contains("nobody")
    );
    assert!(
        site.complaint(&["users", "remove", "--email", "owner@example.com"])
            .await
            .contains("owner")
    );
    assert_eq!(rows(&site, "users list").await.len(), 1);
}

#[tokio::test]
async fn bash_completes_a_command() {
    let script = Site::new(Kind::Sqlite)
        .await
        .output(&["completions", "bash"])
        .await;
    let ask = r#"eval "$(cat)"; COMP_WORDS=(hookpost deliveries rep); COMP_CWORD=2; _hookpost hookpost rep deliveries; echo "${COMPREPLY[@]}""#;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let output = std::process::Command::new("bash")
        .args(["-c", ask])
        .stdin(file.reopen().unwrap())
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"replay\n");
}

#[tokio::test]
async fn one_broken_endpoint_opens_one_incident() {
    let (server, broken, pager) = (
        Server::start(Kind::Sqlite).await,
        Receiver::start().await,
        Receiver::start().await,
    );
    let mut recipe: Value =
        serde_json::from_str(&std::fs::read_to_string(format!("{EXAMPLES}/paging.json")).unwrap())
            .unwrap();
    recipe["url"] = pager.url.clone().into();
    server.api.call_in("system", "POST /webhooks", recipe).await;
    server
        .api
        .call("PATCH /policy", json!({ "retry_waits": [] }))
        .await;
    broken.answer(500);
    let (id, _) = server.api.add_endpoint(json!({ "url": broken.url })).await;
    server.api.publish(200).await;
    pager.wait_for(2).await;
    server.wait_until_nothing_is_owed().await;
    let pages = pager.requests();
    assert!(
        pages.len() <= 3 && pages.iter().all(|page| page.json()["dedup_key"] == id),
        "{} pages",
        pages.len()
    );

    let described = server
        .api
        .call_in("system", "GET /event-types", json!({}))
        .await;
    let failing = described
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == "endpoint.failing")
        .unwrap();
    assert!(failing["example"]["webhook_id"].is_string());
}
