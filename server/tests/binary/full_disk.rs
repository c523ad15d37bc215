//! A SQLite store on a small disk of its own, which a mount namespace gives any user.

use std::process::Stdio;

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::prelude::*;

#[tokio::test]
async fn it_starts_erases_and_comes_back_by_itself() {
    let site = Site::new(Kind::Sqlite).await;
    let folder = site.store.folder().display().to_string();
    let mount = format!("mount -t tmpfs -o size=24m none {folder} && echo mounted && cat");
    let mut disk = Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", &mount])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let said = BufReader::new(disk.stdout.take().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap();
    assert_eq!(
        said.as_deref(),
        Some("mounted"),
        "this test needs user namespaces"
    );
    let mut site = site;
    site.wrapper = [
        "nsenter",
        "--user",
        "--mount",
        "--preserve-credentials",
        "--target",
    ]
    .map(String::from)
    .into();
    site.wrapper.push(disk.id().unwrap().to_string());

    let server = site.serve().await;
    let event = json!({ "type": "a", "subject": "ada", "data": { "text": "x".repeat(200_000) } })
        .to_string();
    let publish = async |api: &Api| {
        Reply::to(api.request("POST /events").body(event.clone()))
            .await
            .status
    };
    let readiness = async |api: &Api| Reply::to(api.bare("GET /readyz")).await.status;
    let mut stored = 0;
    while stored < 200 && publish(&server.api).await == 202 {
        stored += 1;
    }
    assert_eq!(
        (publish(&server.api).await, readiness(&server.api).await),
        (503, 503)
    );
    let key = server.api.key.clone();
    server.end(Signal::SIGKILL).await;

    let server = site.serve_with_key(key, &[]).await;
    let erased = server
        .api
        .call("DELETE /events?subject=ada", json!({}))
        .await;
    assert!(
        erased["deleted"].as_i64() >= Some(stored),
        "{erased} of {stored}"
    );
    eventually("it has room again", async || {
        readiness(&server.api).await == 200
    })
    .await;
    assert_eq!(publish(&server.api).await, 202);
}
