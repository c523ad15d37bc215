//! The files in `examples/`.

use std::{path::Path, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::prelude::*;

#[path = "../../../examples/receivers/verify_body.rs"]
mod verify_body;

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
    for profile in ["eauth", "skautik", "short-backoff", "hands-off", "svix"] {
        let apply = ["apply", &format!("{EXAMPLES}/{profile}.json")];
        let receiver = Receiver::start().await;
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
    let server = Server::start(Kind::Sqlite).await;
    let secret = "whsec_c2hvcnQgZW5vdWdoIHRvIGNvcHk=";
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

/// Programs that print what `verify_body.*` says of a secret, a signature and a body.
const BODY_VERIFIERS: [[&str; 3]; 2] = [
    [
        "node",
        "-e",
        "const [secret, signature, body] = process.argv.slice(1);
        import('./verify_body.mjs').then(({ verify }) =>
            console.log(String(verify(secret, { 'hookpost-signature': signature }, Buffer.from(body)))));",
    ],
    [
        "python3",
        "-Bc",
        "import sys, verify_body; _, secret, signature, body = sys.argv; \
        print(str(verify_body.verify(secret, {'hookpost-signature': signature}, body.encode())).lower())",
    ],
];

#[tokio::test]
async fn each_verifier_of_the_body_alone_accepts_the_right_secret_only() {
    let server = Server::start(Kind::Sqlite).await;
    let receiver = Receiver::start().await;
    server
        .api
        .call("PATCH /policy", json!({ "signature": "body" }))
        .await;
    let (_, secret) = server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    server.api.publish(1).await;
    receiver.wait_for(1).await;
    let request = &receiver.requests()[0];
    let signature = request.header("hookpost-signature");
    let body = str::from_utf8(&request.body).unwrap();

    for (secret, is_right) in [(secret.as_str(), true), ("another secret", false)] {
        let verified = verify_body::verify(secret, &request.headers, &request.body);
        assert_eq!(verified.is_some(), is_right);
        for [program, flag, script] in BODY_VERIFIERS {
            let output = Command::new(program)
                .args([flag, script, secret, signature, body])
                .current_dir(format!("{EXAMPLES}/receivers"))
                .output()
                .await
                .unwrap();
            assert_eq!(
                output.stdout,
                format!("{is_right}\n").as_bytes(),
                "{output:?}"
            );
        }
    }
}
