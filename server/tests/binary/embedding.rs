//! Frames, the logo and the outbox, as seen over HTTP.

use crate::prelude::*;

const LINKS: &str = "POST /applications/default/portal-links";

async fn ancestors(api: &Api, path: &str) -> String {
    let page = Reply::to(api.bare(&format!("GET {path}"))).await;
    let (_, ancestors) = page
        .header("content-security-policy")
        .split_once("frame-ancestors ")
        .unwrap();
    ancestors.into()
}

#[tokio::test]
async fn only_the_portal_may_be_framed_and_only_by_the_listed_origins() {
    let site = Site::new(Kind::Sqlite).await;
    for wrong in [
        "shop.example",
        "https://shop.example/x",
        "https://a;script-src",
    ] {
        let complaint = site
            .with("PORTAL_ORIGINS", wrong)
            .complaint(&["serve"])
            .await;
        assert!(complaint.contains("HOOKPOST_PORTAL_ORIGINS"), "{complaint}");
    }
    let server = site
        .with(
            "PORTAL_ORIGINS",
            " HTTPS://Shop.example/, https://*.shop.example:8443",
        )
        .serve()
        .await;
    let api = &server.api;
    for path in ["/portal/log", "/portal/embed/x", "/portal/frame/x/log"] {
        assert_eq!(
            ancestors(api, path).await,
            "https://shop.example https://*.shop.example:8443"
        );
    }
    for path in ["/apps/portal/log", "/sign-in", "/portals", "/docs/events"] {
        assert_eq!(ancestors(api, path).await, "'none'");
    }

    // A link that was meant for a person is not used up by a GET.
    let token = api.portal_token("default", false).await;
    assert_eq!(
        Reply::to(api.bare(&format!("GET /portal/embed/{token}")))
            .await
            .status,
        410
    );
    assert_eq!(
        Reply::to(api.bare(&format!("GET /portal/enter/{token}")))
            .await
            .status,
        200
    );
}

#[tokio::test]
async fn a_link_for_a_frame_that_could_not_work_is_refused_with_the_setting() {
    let site = Site::new(Kind::Sqlite).await;
    let over_http = site
        .with("PORTAL_ORIGINS", "https://shop.example")
        .with("PUBLIC_URL", "http://hooks.example");
    for (site, setting) in [(site, "PORTAL_ORIGINS"), (over_http, "PUBLIC_URL")] {
        let server = site.serve().await;
        let reply = Reply::to(server.api.request(LINKS).body(r#"{"embed": true}"#)).await;
        assert!(
            reply.status == 422 && reply.text.contains(setting),
            "{reply:?}"
        );
        server.end(Signal::SIGTERM).await;
    }
}

#[tokio::test]
async fn a_logo_cannot_be_opened_as_a_page() {
    let server = Server::start(Kind::Sqlite).await;
    server
        .api
        .call(
            "PATCH /branding",
            json!({ "logo": "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>" }),
        )
        .await;
    let logo = Reply::to(server.api.bare("GET /brand/logo")).await;
    assert_eq!(
        (
            logo.header("content-type"),
            logo.header("content-disposition")
        ),
        ("image/svg+xml", "attachment")
    );
    assert!(
        logo.header("content-security-policy")
            .starts_with("sandbox;")
    );
}

#[tokio::test]
async fn the_outbox_survives_kills_and_shows_its_bad_rows() {
    let shop = Store::new(Kind::Postgres).await;
    let site = Site::new(Kind::Sqlite).await.with("OUTBOX_URL", &shop.url);
    shop.sql(&site.output(&["outbox", "schema"]).await).await;
    shop.sql(
        "INSERT INTO hookpost_outbox (application, type, data) VALUES ('<nobody>', 'a', '{}');
        INSERT INTO hookpost_outbox (type, subject, data) SELECT 'a', n, '{}' FROM generate_series(1, 8000) n",
    ).await;
    let looking = site.serve_with(&["--no-deliver"]).await;
    looking.end(Signal::SIGTERM).await;
    assert_eq!(site.store.count("events").await, 0);

    for stored in [0, 2000] {
        let server = site.serve().await;
        eventually("more is stored", async || {
            site.store.count("events").await > stored
        })
        .await;
        server.end(Signal::SIGKILL).await;
    }
    let server = site.serve().await;
    eventually("only the bad row is left", async || {
        shop.count("hookpost_outbox").await == 1
    })
    .await;
    let subjects = site
        .store
        .sql("SELECT subject FROM events ORDER BY id")
        .await;
    assert_eq!(subjects, Vec::from_iter((1..=8000).map(|n| n.to_string())));

    let api = &server.api;
    let is_counted = async || {
        let metrics = Reply::to(api.bare("GET /metrics").bearer_auth(&api.key)).await;
        metrics.text.contains("hookpost_outbox_bad_rows 1\n")
    };
    eventually("it is counted", is_counted).await;
    site.add_user("owner@example.com", "owner").await;
    let cookie = api.sign_in("owner@example.com").await;
    let home = Reply::to(api.bare("GET /home").header("cookie", cookie))
        .await
        .text;
    assert!(home.contains("1 row cannot be published") && home.contains("&lt;nobody&gt;"));
}
