//! The files in `examples/`.

use std::{path::Path, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::prelude::*;

/// Each reads one header, as a receiver built for another sender would: only its last signature.
fn verifies(profile: &str, request: &Received, secret: &str) -> bool {
    let last_v1 = |header| request.signed_by(header, secret).ends_with(&[true]);
    match profile {
        "eauth" => last_v1("elchi-signature") && request.header("elchi-event") == "order.paid",
        "skautik" => last_v1("skautik-signature"),
        "short-backoff" => request.header("x-signature") == request.hex_mac(secret, ""),
        _ => last_v1("hookpost-signature"),
    }
}

#[tokio::test]
async fn a_receiver_built_for_each_profile_verifies_it_also_through_an_overlap() {
    let server = Server::start(Kind::Sqlite).await;
    for profile in ["eauth", "skautik", "short-backoff", "hands-off"] {
        let (apply, receiver) = (
            ["apply", &format!("{EXAMPLES}/{profile}.json")],
            Receiver::start().await,
        );
        server.site.output(&apply).await;
        let changes = server.site.store.count("audit").await;
        server.site.output(&apply).await;
        assert_eq!(
            server.site.store.count("audit").await,
            changes,
            "applying {profile} again changes nothing"
        );

        let (id, secret) = server
            .api
            .add_endpoint(json!({ "url": receiver.url }))
            .await;
        for (sent, overlap) in [(1, 60), (2, 0), (3, 0)] {
            server.api.publish(1).await;
            receiver.wait_for(sent).await;
            server
                .api
                .call(
                    &format!("POST /webhooks/{id}/rotate"),
                    json!({ "overlap_seconds": overlap }),
                )
                .await;
        }
        let verified: Vec<_> = receiver
            .requests()
            .iter()
            .map(|request| verifies(profile, request, &secret))
            .collect();
        assert_eq!(verified, [true, true, false], "{profile}");
    }
}

#[tokio::test]
async fn each_example_receiver_passes_the_check_and_drops_duplicates_across_a_restart() {
    let (server, secret) = (
        Server::start(Kind::Sqlite).await,
        "whsec_c2hvcnQgZW5vdWdoIHRvIGNvcHk=",
    );
    server
        .api
        .call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    let rust = Path::new(env!("CARGO_BIN_EXE_hookpost")).with_file_name("examples/receiver");
    for (program, script) in [
        (Path::new("node"), "receiver.mjs"),
        (Path::new("python3"), "receiver.py"),
        (&rust, "receiver.rs"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let start = async || {
            let mut command = Command::new(program);
            command
                .arg(format!("{EXAMPLES}/receivers/{script}"))
                .current_dir(&folder)
                .stdout(Stdio::piped())
                .kill_on_drop(true);
            let mut child = command
                .envs([
                    ("PORT", "0"),
                    ("WEBHOOK_SECRET", secret),
                    ("PYTHONDONTWRITEBYTECODE", "1"),
                ])
                .spawn()
                .unwrap();
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            (lines.next_line().await.unwrap().unwrap(), lines, child)
        };
        let (url, _lines, first_run) = start().await;
        let (id, _) = server
            .api
            .add_endpoint(json!({ "url": url, "secret": secret }))
            .await;
        let report = server
            .api
            .call(&format!("POST /webhooks/{id}/check"), json!({}))
            .await;
        assert!(
            report["checks"]
                .as_array()
                .unwrap()
                .iter()
                .all(|check| check["passed"] == true),
            "{script}: {report:#}"
        );
        let test = async || {
            server
                .api
                .call(&format!("POST /webhooks/{id}/test"), json!({}))
                .await
        };
        let known = text(&test().await["id"]);
        drop(first_run);

        let (url, mut lines, _second_run) = start().await;
        server
            .api
            .call(&format!("PATCH /webhooks/{id}"), json!({ "url": url }))
            .await;
        server
            .api
            .call(
                &format!("POST /deliveries/{known}/replay"),
                json!({ "force": true }),
            )
            .await;
        server.wait_until_nothing_is_owed().await;
        assert_eq!(
            server
                .api
                .get(&format!("/deliveries/{known}/attempts"))
                .await[0]["response_code"],
            200
        );
        let new = text(&test().await["event_id"]);
        assert_eq!(
            lines.next_line().await.unwrap(),
            Some(format!("stored {new}")),
            "{script} stored the duplicate"
        );
    }
}
