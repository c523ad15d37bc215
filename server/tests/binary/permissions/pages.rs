//! What whole pages and downloads show to a user who may not see everything.

use super::*;

on_both_stores!(no_page_total_or_download_shows_a_user_what_is_kept_from_them,);

async fn no_page_total_or_download_shows_a_user_what_is_kept_from_them(kind: Kind) {
    let stage = Stage::new(kind).await;
    let api = &stage.server.api;
    api.call("PATCH /policy", json!({ "retry_waits": [] }))
        .await;
    stage.receiver.answer(hookpost_testkit::Answer {
        body: "confidential".into(),
        ..500.into()
    });
    for (application, subject, count) in [("own", "ticket", 1), ("other", "ticket-of-a-rival", 2)] {
        api.call_in(
            application,
            "POST /webhooks",
            json!({ "url": stage.receiver.url, "description": subject }),
        )
        .await;
        let event = json!({ "type": "a", "subject": subject, "data": { "n": "confidential" } });
        api.call_in(
            application,
            "POST /events/batch",
            json!({ "events": vec![event; count] }),
        )
        .await;
    }
    stage.server.wait_until_nothing_is_owed().await;
    let delivery = &api.call_in("own", "GET /deliveries", json!({})).await[0];
    let download = |scope: Value, what: Value| {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("what", &json!([scope, what]).to_string())
            .finish();
        format!("{}?{query}", hookpost_app::DOWNLOAD_PATH)
    };
    let log_of = |application, filter| {
        download(
            json!({ "App": application }),
            json!({ "Log": { "of_events": false, "filter": filter } }),
        )
    };
    let mut paths = Vec::from(
        [
            "/applications",
            "/usage",
            "/find?q=ticket",
            "/apps/own/overview",
        ]
        .map(String::from),
    );
    paths.extend([
        format!("/apps/own/deliveries/{}", text(&delivery["id"])),
        format!("/apps/own/events/{}", text(&delivery["event_id"])),
        download(json!("Instance"), json!({ "Usage": {} })),
        log_of("own", json!({})),
    ]);
    let caller = |name| {
        stage
            .callers
            .iter()
            .find(|caller| caller.name == name)
            .unwrap()
    };
    let get = async |name, path: &str| {
        let request = api
            .bare(&format!("GET {path}"))
            .header("cookie", &*caller(name).credentials.borrow());
        Reply::to(request).await
    };
    for (name, traces) in [
        ("limited", &["rival", &*stage.other_id][..]),
        ("blind", &["confidential"]),
    ] {
        let mut seen_by_a_member = String::new();
        for path in &paths {
            let page = get(name, path).await;
            assert!(
                page.status == 200 && !traces.iter().any(|trace| page.text.contains(trace)),
                "{name}, {path}: {page:?}"
            );
            seen_by_a_member += &get("member", path).await.text;
        }
        assert!(
            traces.iter().all(|trace| seen_by_a_member.contains(trace)),
            "{traces:?}"
        );
    }
    let audit = download(json!("Instance"), json!({ "Audit": {} }));
    for (name, path, status) in [
        ("limited", log_of("other", json!({})), 404),
        ("nobody", log_of("own", json!({})), 401),
        ("member", audit.clone(), 403),
        ("owner", audit, 200),
    ] {
        assert_eq!(get(name, &path).await.status, status, "{name}, {path}");
    }
    for (name, lines) in [("blind", 1), ("member", 2)] {
        assert_eq!(
            get(name, &log_of("own", json!({ "q": "confidential" })))
                .await
                .text
                .lines()
                .count(),
            lines
        );
    }
    for (call, total, of_limited, of_member) in [
        ("read_traffic|{}", "/failed", 1, 3),
        ("read_home|{}", "/failing", 1, 2),
        ("read_usage|{}", "/months/0/1/events", 1, 3),
        (
            r#"read_roster|{"query": {"order": "name", "page": 1}}"#,
            "/total",
            1,
            3,
        ),
    ] {
        for (name, expected) in [("limited", of_limited), ("member", of_member)] {
            assert_eq!(
                stage
                    .send(caller(name), call, "own")
                    .await
                    .json()
                    .pointer(total),
                Some(&json!(expected)),
                "{name}, {call}"
            );
        }
    }
}
