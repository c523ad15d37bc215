//! `sslmode` and `sslrootcert`, against a PostgreSQL that takes nothing but TLS.

use std::{fs, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::prelude::*;

const WITH_POSTGRES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/with-postgres");

#[tokio::test]
async fn each_mode_checks_what_the_docs_say() {
    let site = Site::new(Kind::Sqlite).await;
    let folder = site.store.folder();
    let authority = Authority::named("Database");
    let (certificate, key) = authority.issue_to_host("127.0.0.1");
    for (name, pem) in [
        ("server.crt", certificate),
        ("server.key", key),
        ("right.pem", authority.pem()),
        ("wrong.pem", Authority::named("Another").pem()),
    ] {
        fs::write(folder.join(name), pem).unwrap();
    }
    // It runs until its input is closed, as it also is when the test fails.
    let mut postgres = Command::new(WITH_POSTGRES)
        .args(["sh", "-c", "echo $TEST_POSTGRES_URL; cat"])
        .env("TLS_FILES", folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(postgres.stdout.take().unwrap()).lines();
    let url = output.next_line().await.unwrap().unwrap();
    let through = |host: &str, query: &str| {
        site.with(
            "DATABASE_URL",
            &format!("{}?{query}", url.replace("127.0.0.1", host)),
        )
    };

    let server = through("127.0.0.1", "sslmode=verify-full&sslrootcert=right.pem")
        .serve()
        .await;
    let receiver = Receiver::start().await;
    server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    server.api.publish(1).await;
    receiver.wait_for(1).await;
    server.end(Signal::SIGTERM).await;

    for (host, query, refusal) in [
        (
            "127.0.0.1",
            "sslmode=verify-full&sslrootcert=wrong.pem",
            "UnknownIssuer",
        ),
        ("127.0.0.1", "sslmode=verify-full", "UnknownIssuer"),
        (
            "127.0.0.1",
            "sslmode=verify-ca&sslrootcert=wrong.pem",
            "UnknownIssuer",
        ),
        (
            "localhost",
            "sslmode=verify-full&sslrootcert=right.pem",
            "not valid for name",
        ),
        (
            "127.0.0.1",
            "sslmode=require&sslrootcert=wrong.pem",
            "UnknownIssuer",
        ),
        (
            "127.0.0.1",
            "sslmode=require&channel_binding=require",
            "cannot be honoured",
        ),
        ("127.0.0.1", "sslmode=disable", "no encryption"),
    ] {
        // That the machine trusts the right authority counts only where no root is named.
        let trusted = if query.contains("sslrootcert") {
            "right.pem"
        } else {
            "wrong.pem"
        };
        let complaint = through(host, query)
            .with_variable("SSL_CERT_FILE", trusted)
            .complaint(&["serve"])
            .await;
        assert!(complaint.contains(refusal), "{query}: {complaint}");
    }
    for (host, query) in [
        ("localhost", "sslmode=verify-ca&sslrootcert=right.pem"),
        ("127.0.0.1", "sslmode=verify-full"),
    ] {
        let site = through(host, query).with_variable("SSL_CERT_FILE", "right.pem");
        site.output(&["migrate"]).await;
    }
    postgres.wait().await.unwrap();
}
