//! What `serve` makes of its settings, and what it says when it cannot start.

use std::fs;

use crate::prelude::*;

#[tokio::test]
async fn serve_warns_of_a_misspelt_setting_a_new_store_and_not_delivering() {
    let site = Site::new(Kind::Sqlite)
        .await
        .with("RETENSION", "hush")
        .with("API_KEY", "for other commands");
    fs::write(site.store.folder().join("hookpost.db"), "").unwrap();
    let server = site.serve_with_key(String::new(), &["--no-deliver"]).await;
    eventually("it warns of not delivering", async || {
        server.log().contains("--no-deliver is on")
    })
    .await;
    let log = server.log();
    let said = [
        "HOOKPOST_RETENSION",
        "making a new store",
        "HOOKPOST_API_KEY",
        "hush",
    ]
    .map(|text| log.contains(text));
    assert_eq!(said, [true, true, false, false], "{log}");
}

#[tokio::test]
async fn a_store_that_does_not_open_is_named() {
    let site = Site::new(Kind::Sqlite).await;
    fs::write(site.store.folder().join("hookpost.db"), "not a database").unwrap();
    assert!(
        site.complaint(&["serve"])
            .await
            .contains("hookpost.db: cannot use the database")
    );
    assert!(
        site.with("DATA_DIR", "hookpost.db")
            .complaint(&["serve"])
            .await
            .contains("HOOKPOST_DATA_DIR:")
    );
}

#[tokio::test]
async fn serve_can_be_stopped_while_its_database_is_silent_and_logs_no_part_of_its_url() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "postgres://hookpost@{}/hookpost?sslpassword=hush",
        silent.local_addr().unwrap()
    );
    let site = Site::new(Kind::Sqlite).await.with("DATABASE_URL", &url);
    let serve = site.command(&["serve"]).spawn().unwrap();
    let _connection = tokio::time::timeout(PATIENCE, silent.accept())
        .await
        .unwrap();

    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(serve.id().unwrap() as i32),
        Signal::SIGTERM,
    )
    .unwrap();
    let said = String::from_utf8(serve.wait_with_output().await.unwrap().stderr).unwrap();
    assert!(
        said.contains("stopped before") && !said.contains("hush"),
        "{said}"
    );
}

#[tokio::test]
async fn the_settings_for_a_private_authority_and_for_mail_take_effect() {
    let authority = Authority::named("Tests");
    let receiver = Receiver::start().await;
    let mail = MailServer::start().await;
    let smtp_url = authority
        .front(mail.port, None)
        .await
        .replace("https", "smtps");
    let site = Site::new(Kind::Sqlite)
        .await
        .with("SMTP_URL", &smtp_url)
        .with("MAIL_FROM", "hookpost@example.com");
    fs::write(
        site.store.folder().join("roots.pem"),
        format!("\u{feff}{}", authority.pem().replace('\n', "\r\n")),
    )
    .unwrap();
    let server = site.with("CA_FILE", "roots.pem").serve().await;
    let change = json!({ "alert_emails": ["dev@example.com"], "policy": { "deactivate_after": 1, "alert_delay_seconds": 0 } });
    server.api.call("PATCH /applications/default", change).await;
    server
        .api
        .add_endpoint(json!({ "url": authority.front(receiver.port, None).await }))
        .await;
    receiver.answer(500);

    server.api.publish(1).await;
    receiver.wait_for(1).await;
    eventually("the alert is mailed", async || {
        mail.mails().concat().contains("To: dev@example.com")
    })
    .await;
}

#[tokio::test]
async fn a_fatal_error_is_one_line_in_the_format_of_the_log() {
    let site = Site::new(Kind::Sqlite).await;
    for (name, value) in [
        ("LOG", "loud"),
        ("MAX_IN_FLIGHT", "3"),
        ("MAX_IN_FLIGHT", "many"),
    ] {
        let site = site.with(name, value);
        let line: Value = serde_json::from_str(&site.complaint(&["serve"]).await).unwrap();
        let message = text(&line["message"]);
        assert_eq!(line["level"], "ERROR");
        assert!(
            message.starts_with(&format!("HOOKPOST_{name}: ")),
            "{message}"
        );

        let as_text = site.with("LOG_FORMAT", "text").complaint(&["serve"]).await;
        assert_eq!(as_text, format!("error: {message}"));
    }
}

#[tokio::test]
async fn the_ceiling_on_open_requests_is_lowered_to_fit_the_open_file_limit() {
    let mut site = Site::new(Kind::Sqlite).await;
    site.wrapper = vec!["prlimit".into(), "--nofile=64:400".into()];
    let fitting = site.with("MAX_IN_FLIGHT", "68").serve().await;
    assert!(!fitting.log().contains("lowered"), "{}", fitting.log());
    fitting.end(Signal::SIGTERM).await;

    let log = site.with("MAX_IN_FLIGHT", "69").serve().await.log();
    assert!(
        log.contains("HOOKPOST_MAX_IN_FLIGHT is lowered from 69 to 68"),
        "{log}"
    );
}

#[tokio::test]
async fn open_requests_stay_under_their_ceiling() {
    let site = Site::new(Kind::Sqlite).await.with("MAX_IN_FLIGHT", "4");
    let server = site.serve().await;
    let receiver = Receiver::start().await;
    receiver.answer(Answer::held(200));
    let api = &server.api;
    api.call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    for _ in 0..8 {
        api.add_endpoint(json!({ "url": receiver.url })).await;
    }
    api.publish(1).await;
    receiver.wait_for(1).await;
    // Each of these waits for a commit, in which the dispatcher could have claimed more.
    for _ in 0..10 {
        api.publish(1).await;
    }
    assert!(receiver.count() <= 4, "{}", receiver.count());

    receiver.answer(200);
    receiver.release();
    receiver.wait_for(88).await;
}
