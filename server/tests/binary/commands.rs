use std::fs;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::prelude::*;

#[tokio::test]
async fn help_changes_only_on_purpose_and_every_command_has_an_example() {
    let site = Site::new(Kind::Sqlite).await;
    let mut all = String::new();
    let commands = ",serve,send,apply,listen,outbox,outbox schema,keys,keys create,keys revoke,users,users create,users reset-password,\
        import,import svix,backup,compact,copy,master-key,master-key generate,master-key rewrap";
    for command in commands.split(',') {
        let arguments: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        let help = String::from_utf8(
            site.command(&arguments)
                .env_clear()
                .output()
                .await
                .unwrap()
                .stdout,
        )
        .unwrap();
        assert!(help.contains("Example:"), "{command}");
        all += &format!("$ hookpost {}\n{help}\n", arguments.join(" "));
    }
    insta::assert_snapshot!("help", all);
}

#[tokio::test]
async fn a_wrong_setting_is_named_and_never_quoted_if_it_is_secret() {
    let site = Site::new(Kind::Sqlite).await;
    let names = "DATABASE_URL MASTER_KEY MASTER_KEY_PREVIOUS PROXY_URL SMTP_URL \
        LISTEN PUBLIC_URL TRUSTED_PROXIES RETENTION ALLOW_NETWORKS ALLOW_HTTP CA_FILE LOG LOG_FORMAT";
    for (place, name) in names.split(' ').enumerate() {
        let complaint = site.with(name, "hush hush").complaint(&["serve"]).await;
        assert!(
            complaint.contains(&format!("HOOKPOST_{name}:")),
            "{complaint}"
        );
        assert!(place >= 5 || !complaint.contains("hush"), "{complaint}");
    }
    for ambiguous in ["6M", "1M 15d", "1M15d"] {
        assert!(
            site.with("RETENTION", ambiguous)
                .complaint(&["serve"])
                .await
                .contains("minutes or months")
        );
    }
    assert!(
        site.with("LISTEN", "0.0.0.0:0")
            .complaint(&["serve", "--dev"])
            .await
            .contains("loopback")
    );
    assert!(
        site.with("PUBLIC_URL", "https://example.com/hooks")
            .complaint(&["serve"])
            .await
            .contains("sub-path")
    );
}

#[tokio::test]
async fn send_takes_an_argument_a_file_or_standard_input() {
    let server = Server::start(Kind::Sqlite).await;
    let saved = "\u{feff} {\"a\": 1.10,\r\n \"b\": \"é\"}\r\n";
    fs::write(server.site.store.folder().join("data.json"), saved).unwrap();
    for source in [saved, "@data.json", "-"] {
        let id = server
            .site
            .run(
                &["send", "order.paid", source, "--application", "default\r"],
                saved.as_bytes(),
            )
            .await
            .out;
        let body = text(&server.api.get(&format!("/events/{id}")).await["body"]);
        assert!(
            body.ends_with("\"data\":{\"a\": 1.10,\r\n \"b\": \"é\"}}"),
            "{body}"
        );
    }
    server
        .site
        .with("URL", &format!("{}/v1/api/", server.api.url))
        .output(&["send", "a"])
        .await;
    server
        .site
        .with("API_KEY", &format!("\u{feff}{}\r", server.api.key))
        .output(&["send", "a"])
        .await;
    let prefixed = server
        .site
        .with("API_KEY", &format!("Bearer {}", server.api.key));
    assert!(
        prefixed
            .complaint(&["send", "a"])
            .await
            .contains("the key alone")
    );
    assert!(
        server
            .site
            .complaint(&["send", "a", "data.json"])
            .await
            .contains("@data.json")
    );
    assert!(
        server
            .site
            .complaint(&["send", "a", "{"])
            .await
            .contains("not JSON")
    );
    assert!(
        server
            .site
            .with("API_KEY", "hpk_wrong")
            .complaint(&["send", "a"])
            .await
            .contains("unknown")
    );
}

#[tokio::test]
async fn apply_reads_a_file_however_it_was_saved_and_a_broken_one_changes_nothing() {
    let server = Server::start(Kind::Sqlite).await;
    let path = server.site.store.folder().join("profile.json");
    let saved =
        |jitter: f64| format!("\u{feff}{{\r\n\"policy\": {{\"jitter\": {jitter}}}\r\n}}\r\n");
    let encodings = [
        (0.1, saved(0.1).into_bytes()),
        (
            0.2,
            saved(0.2)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        (
            0.3,
            saved(0.3)
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect(),
        ),
    ];
    for (jitter, bytes) in encodings {
        fs::write(&path, bytes).unwrap();
        assert!(
            server
                .site
                .output(&["apply", "profile.json"])
                .await
                .contains(&format!("-> {jitter}\n"))
        );
        assert_eq!(server.api.get("/policy").await["jitter"], jitter);
    }
    // A file without a policy leaves it alone.
    fs::write(&path, r#"{"event_types": []}"#).unwrap();
    server.site.output(&["apply", "profile.json"]).await;
    let broken = [
        ("{\r\n\"policy\": {},\r\n  oops}", "line 3, column 3"),
        (
            r#"{"policy": {}, "event_types": [{"name": "a"}, {"name": "b c"}]}"#,
            "event_types[1].name",
        ),
    ];
    for (content, place) in broken {
        fs::write(&path, content).unwrap();
        let complaint = server.site.complaint(&["apply", "profile.json"]).await;
        assert!(complaint.contains(place), "{complaint}");
    }
    assert_eq!(
        (
            server.api.get("/policy").await["jitter"].take(),
            server.api.get("/event-types").await
        ),
        (json!(0.3), json!([]))
    );
}

#[tokio::test]
async fn listen_prints_and_verifies_what_it_gets() {
    let server = Server::start(Kind::Sqlite).await;
    let secret = "a secret of some length";
    let mut listener = server
        .site
        .command(&[
            "listen", "--port", "0", "--secret", secret, "--status", "202",
        ])
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(listener.stdout.take().unwrap()).lines();
    let url = lines
        .next_line()
        .await
        .unwrap()
        .unwrap()
        .replace("Listening on ", "");
    for (secret, verdict) in [
        (secret, "signature valid, answered 202"),
        ("another secret altogether", "signature wrong, answered 400"),
    ] {
        let (id, _) = server
            .api
            .add_endpoint(json!({ "url": url, "secret": secret }))
            .await;
        server
            .api
            .call(&format!("POST /webhooks/{id}/test"), json!({}))
            .await;
        let mut next = async || lines.next_line().await.unwrap().unwrap();
        let printed = [next().await, next().await, next().await];
        assert!(
            printed[0].ends_with(verdict) && printed[1].contains(r#""type":"webhook.test""#),
            "{printed:?}"
        );
    }
}

#[tokio::test]
async fn a_password_is_reset_from_a_file_with_a_byte_order_mark_and_crlf() {
    let server = Server::start(Kind::Sqlite).await;
    let account = ["--email", "Dev@Example.com", "--password-stdin"];
    assert!(
        server
            .site
            .run(
                &[&["users", "create", "--role", "Owner"], &account[..]].concat(),
                b"the first password"
            )
            .await
            .succeeded
    );
    let saved = format!("\u{feff}{PASSWORD}\r\n");
    assert!(
        server
            .site
            .run(
                &[&["users", "reset-password"], &account[..]].concat(),
                saved.as_bytes()
            )
            .await
            .succeeded
    );
    assert!(
        server
            .api
            .sign_in("dev@example.com")
            .await
            .starts_with("hookpost_session=")
    );
}
