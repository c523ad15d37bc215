//! The console as HTTP: origins, cookies, headers, and what its pages hold.

use hookpost_model::{DeliveryId, EventId};

use crate::prelude::*;

on_both_stores!(
    the_portal_holds_no_trace_of_another_application,
    only_owners_and_admin_keys_reach_system
);

async fn page(api: &Api, path: &str, cookie: &str) -> Reply {
    Reply::to(
        api.bare(&format!("GET {path}"))
            .header("cookie", cookie)
            .header("accept", "text/html"),
    )
    .await
}

#[tokio::test]
async fn a_change_from_another_origin_is_refused() {
    let server = Server::start(Kind::Sqlite).await;
    server.site.add_user("owner@example.com", "owner").await;
    let api = &server.api;
    let cookie = server.api.sign_in("owner@example.com").await;
    let sibling = format!("{}1", api.url);
    for (origin, status) in [
        (None, 403),
        (Some("null"), 403),
        (Some("https://example.com"), 403),
        (Some(&sibling), 403),
        (Some(&api.url), 200),
    ] {
        assert_eq!(server.site.store.count("applications").await, 2);
        let arguments = json!({ "scope": { "App": "default" }, "name": "New" });
        let request = api
            .bare("POST /console/create_application")
            .header("cookie", &cookie)
            .body(arguments.to_string());
        let request = origin
            .into_iter()
            .fold(request, |request, origin| request.header("origin", origin));
        assert_eq!(Reply::to(request).await.status, status, "{origin:?}");
    }
}

#[tokio::test]
async fn behind_https_the_origin_is_the_public_url_and_cookies_are_secure() {
    let server = Site::new(Kind::Sqlite)
        .await
        .with("PUBLIC_URL", " HTTPS://Hooks.Example.com/ ")
        .serve()
        .await;
    server.site.add_user("owner@example.com", "owner").await;
    let arguments = json!({ "email": "owner@example.com", "password": PASSWORD }).to_string();
    let sign_in = async |origin: &str| {
        Reply::to(
            server
                .api
                .bare("POST /console/sign_in")
                .header("origin", origin)
                .body(arguments.clone()),
        )
        .await
    };

    assert_eq!(sign_in(&server.api.url).await.status, 403);
    let reply = sign_in("https://hooks.example.com").await;
    let cookie = reply.header("set-cookie");
    assert!(
        cookie.starts_with("__Host-")
            && cookie.contains("; HttpOnly; SameSite=Lax; Secure; Path=/;"),
        "{cookie}"
    );
}

#[tokio::test]
async fn pages_have_a_fresh_nonce_and_no_file_of_the_working_folder_is_served() {
    let server = Site::new(Kind::Sqlite)
        .await
        .with("DATABASE_URL", "")
        .with("MASTER_KEY", "")
        .serve()
        .await;
    let first = page(&server.api, "/sign-in", "").await;
    let second = page(&server.api, "/sign-in", "").await;
    let policy = first.header("content-security-policy");
    assert!(
        policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe-inline"),
        "{policy}"
    );
    assert_ne!(policy, second.header("content-security-policy"));

    assert!(server.site.store.folder().join("data/master.key").exists());
    for path in [
        "/data/master.key",
        "/data/hookpost.db",
        "/pkg/..%2Fdata%2Fmaster.key",
    ] {
        assert_eq!(page(&server.api, path, "").await.status, 404, "{path}");
    }
    for path in ["/apps/a%0Ab", "/apps/..%2F..%2Fdocs%3F"] {
        assert!(
            page(&server.api, path, "")
                .await
                .header("location")
                .starts_with("/apps/app_/"),
            "{path}"
        );
    }
    assert!(
        page(&server.api, "/docs/", "")
            .await
            .header("content-security-policy")
            .contains("frame-ancestors 'none'")
    );
    let stranger = page(&server.api, "/apps/default/log", "").await;
    assert_eq!(
        (stranger.status, stranger.header("location")),
        (302, "/sign-in?next=%2Fapps%2Fdefault%2Flog")
    );
}

async fn the_portal_holds_no_trace_of_another_application(kind: Kind) {
    let server = Server::start(kind).await;
    let receiver = Receiver::start().await;
    let api = &server.api;
    let mut made = Vec::new();
    receiver.answer(500);
    for name in ["acme", "rival"] {
        let new = json!({ "name": name, "client_id": name, "trusted": true, "policy": { "retry_waits": [], "deactivate_after": 1 } });
        let app = api.call("POST /applications", new).await;
        let webhook = api
            .call_in(
                name,
                "POST /webhooks",
                json!({ "url": format!("{}{name}", receiver.url) }),
            )
            .await;
        let event = api
            .call_in(
                name,
                "POST /events",
                json!({ "type": "a", "subject": name, "data": {} }),
            )
            .await;
        let deliveries = api.call_in(name, "GET /deliveries", json!({})).await;
        made.push(
            [&app, &webhook["webhook"], &event, &deliveries[0]].map(|thing| text(&thing["id"])),
        );
    }
    server.wait_until_nothing_is_owed().await;
    let [_, webhook, event, delivery] = &made[0];
    let theirs = &made[1];
    let cookie = api.enter_portal("acme", false).await;

    let own = format!(
        "endpoints endpoints/new endpoints/{webhook} endpoints/{webhook}/edit events/{event} deliveries/{delivery} \
        log log?view=events overview event-types settings find find?q=127.0.0.1 find?q=acme"
    );
    let closed = "send settings/policy";
    for (screens, status) in [(&*own, 200), (closed, 403)] {
        for screen in screens.split(' ') {
            let reply = page(api, &format!("/portal/{screen}"), &cookie).await;
            assert_eq!(
                (reply.status, reply.text.contains("acme")),
                (status, true),
                "{screen}"
            );
            let mut traces = theirs.iter().map(String::as_str).chain([
                "rival",
                "/apps/",
                "app_0000000000001",
                "app_0000000000002",
            ]);
            assert_eq!(
                traces.find(|trace| reply.text.contains(trace)),
                None,
                "{screen}"
            );
        }
    }
    let stale_tab = json!({ "scope": { "Portal": theirs[0] }, "addresses": ["dev@example.com"] });
    assert_eq!(
        Reply::to(
            api.server_function("set_alert_addresses", &stale_tab)
                .header("cookie", &cookie)
        )
        .await
        .status,
        403
    );
    let deliveries = [delivery, &theirs[3]].map(|id| id.parse::<DeliveryId>().unwrap().0);
    let events = [event, &theirs[2]].map(|id| id.parse::<EventId>().unwrap().0);
    for (of_events, rows, id_at, own) in [
        (false, deliveries, "/Delivery/delivery/id", delivery),
        (true, events, "/Event/id", event),
    ] {
        let search = json!({ "of_events": of_events, "filter": {} });
        let watching =
            json!({ "scope": { "Portal": null }, "search": search, "watch": { "rows": rows } });
        let request = api.server_function("read_log", &watching);
        let reading = Reply::to(request.header("cookie", &cookie)).await.json();
        let watched = reading["watched"].as_array().unwrap().iter();
        let ids = watched.map(|row| text(row.pointer(id_at).unwrap()));
        assert_eq!(Vec::from_iter(ids), [own.as_str()]);
    }
}

async fn only_owners_and_admin_keys_reach_system(kind: Kind) {
    let server = Server::start(kind).await;
    for (role, status) in [("member", 403), ("owner", 200)] {
        let email = format!("{role}@example.com");
        server.site.add_user(&email, role).await;
        let cookie = server.api.sign_in(&email).await;
        assert_eq!(
            page(&server.api, "/apps/system/log", &cookie).await.status,
            status
        );
        let list = page(&server.api, "/applications", &cookie).await;
        assert_eq!(list.text.contains("app_0000000000002"), role == "owner");
    }
    let key = server
        .site
        .output(&["keys", "create", "--scope", "read", "--application", "*"])
        .await;
    let unbound = Api {
        key,
        ..server.api.clone()
    };
    assert_eq!(Reply::to(unbound.request("GET /events")).await.status, 422);
    assert_eq!(
        Reply::to(
            unbound
                .request("GET /events")
                .header("hookpost-application", "system")
        )
        .await
        .status,
        403
    );
    let publish = server
        .api
        .request("POST /events")
        .header("hookpost-application", "system");
    assert_eq!(
        Reply::to(publish.body(r#"{"type": "a", "data": {}}"#))
            .await
            .status,
        403
    );
}

#[tokio::test]
async fn every_one_of_many_page_loads_ends() {
    let server = Server::start(Kind::Sqlite).await;
    server.site.add_user("owner@example.com", "owner").await;
    let cookie = server.api.sign_in("owner@example.com").await;
    let visitor = async |screen: &str| {
        for _ in 0..250 {
            let page = Reply::to(
                server
                    .api
                    .bare(&format!("GET {screen}"))
                    .header("cookie", &cookie),
            )
            .await;
            assert!(
                page.status == 200 && page.text.contains("Sign out"),
                "{page:?}"
            );
        }
    };
    tokio::join!(visitor("/apps/default/log"), visitor("/settings/audit"));
    assert!(!server.log().contains("panicked"), "{}", server.log());
}

#[tokio::test]
async fn the_banner_is_shown_also_in_the_application_whose_policy_cannot_be_read() {
    let site = Site::new(Kind::Sqlite).await;
    site.add_user("ada@example.com", "owner").await;
    let key = site.output(&["keys", "create", "--scope", "admin"]).await;
    site.store
        .sql("UPDATE applications SET policy = 'not JSON' WHERE id = 1")
        .await;
    let server = site.serve_with_key(key, &[]).await;
    assert_eq!(server.api.try_to_publish().await.unwrap().status, 503);

    let cookie = server.api.sign_in("ada@example.com").await;
    let page = server
        .api
        .bare("GET /apps/default/endpoints")
        .header("cookie", cookie);
    assert!(
        Reply::to(page)
            .await
            .text
            .contains("Some deliveries are waiting.")
    );
}
