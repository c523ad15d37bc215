//! Secrets in files, and a first start that needs no person.

use std::fs;

use crate::prelude::*;

on_both_stores!(variables_and_files_are_enough_for_a_first_start);

const KEY: &str = "hpk_0123456789abcdef0123456789abcdef";

fn with_file(site: &Site, name: &str, text: &str) -> Site {
    let path = site.store.folder().join(name);
    fs::write(&path, text).unwrap();
    site.with(&format!("{name}_FILE"), path.to_str().unwrap())
}

async fn variables_and_files_are_enough_for_a_first_start(kind: Kind) {
    let plain = Site::new(kind).await;
    let mut site = plain
        .with("DATABASE_URL", "")
        .with("OWNER_EMAIL", " Owner@Example.com");
    for (name, text) in [
        ("DATABASE_URL", &*plain.store.url),
        ("ADMIN_KEY", KEY),
        ("OWNER_PASSWORD", PASSWORD),
        (
            "POLICY",
            r#"{"policy": {"jitter": 0.5}, "event_types": [{"name": "order.paid"}]}"#,
        ),
    ] {
        site = with_file(&site, name, &format!("\u{feff}{text}\r\n"));
    }
    for _ in 0..2 {
        let server = site.serve_with_key(KEY.into(), &[]).await;
        assert_eq!(server.api.get("/policy").await["jitter"], 0.5);
        server.api.publish(1).await;
        server.api.sign_in("owner@example.com").await;
        assert!(!server.log().contains("not a setting") && !server.log().contains(KEY));
        server.end(Signal::SIGTERM).await;
    }
    assert_eq!(
        site.store
            .count("audit WHERE action <> 'user.sign_in'")
            .await,
        3,
        "the second start changed nothing"
    );
    assert!(!site.store.holds(KEY).await);

    let server = plain.serve_with_key(KEY.into(), &[]).await;
    assert_eq!(server.api.try_to_publish().await.unwrap().status, 401);
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_by_its_name_and_quotes_no_secret() {
    let site = Site::new(Kind::Sqlite).await;
    let unset = site.with("DATABASE_URL", "");
    for (site, words) in [
        (
            with_file(&site, "MASTER_KEY", "hush"),
            "HOOKPOST_MASTER_KEY_FILE are both set",
        ),
        (
            unset.with("DATABASE_URL_FILE", "hush"),
            "HOOKPOST_DATABASE_URL_FILE: cannot read",
        ),
        (
            with_file(&unset, "DATABASE_URL", "\n"),
            "HOOKPOST_DATABASE_URL_FILE: its file is empty",
        ),
        (
            with_file(&site, "ADMIN_KEY", "hpk_hush"),
            "HOOKPOST_ADMIN_KEY_FILE: use hpk_",
        ),
        (
            site.with("OWNER_PASSWORD", "hush"),
            "HOOKPOST_OWNER_PASSWORD: use 10",
        ),
        (
            site.with("OWNER_EMAIL", "owner@example.com"),
            "HOOKPOST_OWNER_PASSWORD, or neither",
        ),
        (
            with_file(&site, "POLICY", r#"{"policy": {"jitter": 7}}"#),
            "HOOKPOST_POLICY_FILE",
        ),
    ] {
        let complaint = site.complaint(&["serve"]).await;
        assert!(
            complaint.contains(words) && !complaint.contains("hush"),
            "{complaint}"
        );
    }
    assert!(!site.store.folder().join("hookpost.db").exists());
}
