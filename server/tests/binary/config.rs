//! Configuration in git: `config`, `apply`, and the catalogue as OpenAPI.

use crate::prelude::*;

const YAML: &str = "\u{feff}policy:\r
  jitter: 0 # The default, and meant to stay.\r
  retry_waits: [5, 60]\r
branding: { name: Shop, public_docs: true }\r
event_types:\r
  - name: order.paid\r
    description: Paid **in full**\r
    schema: { type: object, properties: { total: { $ref: '#/$defs/money' } }, $defs: { money: { type: number } } }\r
    example: { total: 5, country: NO }\r
  - { name: staff.hired, internal: true }\r
";

fn saved(server: &Server, name: &str, text: &str) -> String {
    let path = server.site.store.folder().join(name);
    std::fs::write(&path, text).unwrap();
    path.display().to_string()
}

async fn apply(server: &Server, text: &str, flags: &[&str]) -> String {
    server
        .site
        .output(&[&["apply", &saved(server, "file", text)], flags].concat())
        .await
}

#[tokio::test]
async fn what_config_prints_changes_nothing_here_and_sets_up_another_instance() {
    let (server, other) = (
        Server::start(Kind::Sqlite).await,
        Server::start(Kind::Sqlite).await,
    );
    let empty = server.site.output(&["config"]).await;
    let plan = apply(&server, YAML, &["--dry-run"]).await;
    assert!(
        plan.contains("+ event type order.paid")
            && plan.contains("~ branding.name")
            && plan.contains("-> [5,60]"),
        "{plan}"
    );
    assert_eq!(server.site.output(&["config"]).await, empty);

    apply(&server, YAML, &[]).await;
    let (printed, audited) = (
        server.site.output(&["config"]).await,
        server.site.store.count("audit").await,
    );
    assert_eq!(
        serde_json::from_str::<Value>(&printed).unwrap()["policy"],
        json!({ "jitter": 0, "retry_waits": [5, 60] })
    );
    assert_eq!(
        apply(&server, &printed, &["--prune"]).await,
        "Nothing to change."
    );
    assert_eq!(server.site.store.count("audit").await, audited);

    apply(&other, r#"{"policy": {"envelope": false}, "branding": {"support_url": "https://example.com"}, "event_types": [{"name": "stray"}]}"#, &[]).await;
    assert!(
        !apply(&other, &printed, &["--dry-run"])
            .await
            .contains("stray")
    );
    assert!(
        apply(&other, &printed, &["--prune"])
            .await
            .contains("- event type stray")
    );
    assert_eq!(other.site.output(&["config"]).await, printed);
}

#[tokio::test]
async fn with_json_each_line_is_an_object() {
    let server = Server::start(Kind::Sqlite).await;
    let objects = |printed: String| -> Vec<Value> {
        printed
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    assert_eq!(
        objects(apply(&server, "event_types: [{name: a}]", &["--json"]).await),
        [json!({ "change": "+ event type a", "applied": true })]
    );
    let config = objects(server.site.output(&["config", "--json"]).await);
    assert_eq!(config[0]["event_types"][0]["name"], "a");
    let sent = objects(server.site.output(&["send", "a", "--json"]).await);
    assert_eq!(sent[0]["type"], "a");
}

#[tokio::test]
async fn a_file_with_a_fault_changes_nothing() {
    let server = Server::start(Kind::Sqlite).await;
    let before = server.site.output(&["config"]).await;
    for (rest, flags, cause) in [
        (
            "event_types: [{name: a}, {name: A}]",
            &[][..],
            "listed twice",
        ),
        (
            "branding: {logo: 'data:image/svg+xml,<p><svg'}",
            &[],
            "branding.logo",
        ),
        ("event_type: []", &[], "event_type"),
        ("policy: {}", &[], "duplicate"),
        ("", &["--prune"], "delete them all"),
    ] {
        let file = saved(
            &server,
            "broken.yaml",
            &format!("policy: {{jitter: 0.5}}\n{rest}"),
        );
        let complaint = server
            .site
            .complaint(&[&["apply", &file], flags].concat())
            .await;
        assert!(complaint.contains(cause), "{complaint}");
    }
    assert_eq!(server.site.output(&["config"]).await, before);
}

#[tokio::test]
async fn the_public_catalogue_goes_out_as_openapi_and_comes_back_the_same() {
    let server = Server::start(Kind::Sqlite).await;
    let fetch = async || Reply::to(server.api.bare("GET /docs/events/openapi.json")).await;
    assert_eq!(fetch().await.status, 404);
    apply(&server, YAML, &[]).await;
    let document = fetch().await;
    let body = &document.json()["webhooks"]["order.paid"]["post"]["requestBody"]["content"]["application/json"];
    assert_eq!(
        body["example"]["data"],
        json!({ "total": 5, "country": "NO" })
    );
    assert!(!document.text.contains("staff.hired"));
    assert_eq!(
        apply(&server, &document.text, &["--prune"]).await,
        "Nothing to change."
    );
    apply(&server, "event_types: [{name: later}]", &[]).await;
    assert!(fetch().await.text.contains("later"));
}

#[tokio::test]
async fn svixs_route_imports_the_same_and_archives_the_rest() {
    let server = Site::new(Kind::Sqlite)
        .await
        .with("SVIX_API", "true")
        .serve()
        .await;
    apply(&server, "event_types: [{name: old}]", &[]).await;
    let svix = async |route: &str, body: Value| {
        Reply::to(
            server
                .api
                .bare(route)
                .bearer_auth(&server.api.key)
                .body(body.to_string()),
        )
        .await
    };
    let import = async |body| svix("POST /api/v1/event-type/import/openapi", body).await;
    let spec =
        "openapi: 3.0.0\nx-webhooks: {new: {post: {summary: New, x-svix-group-name: Orders}}}";
    assert_eq!(import(json!({})).await.status, 400);
    assert_eq!(
        import(json!({ "specRaw": spec, "dryRun": true }))
            .await
            .json()["data"]["to_modify"][0]["name"],
        "new"
    );
    assert_eq!(server.site.store.count("event_types").await, 1);
    assert_eq!(
        import(json!({ "specRaw": spec, "replaceAll": true }))
            .await
            .json()["data"]["modified"],
        json!(["new"])
    );
    let listed = svix("GET /api/v1/event-type", json!({})).await.json()["data"].take();
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[0]["groupName"]),
        (1, &json!("Orders"))
    );
}

#[tokio::test]
async fn a_start_sets_only_those_fields_of_the_brand_that_its_file_names() {
    let server = Server::start(Kind::Sqlite).await;
    server
        .api
        .call("PATCH /branding", json!({ "public_docs": true }))
        .await;
    let site = server.site.with(
        "POLICY_FILE",
        &saved(&server, "start.yaml", "branding: {name: Shop}"),
    );
    server.end(Signal::SIGTERM).await;
    let branding = site.serve().await.api.get("/branding").await;
    assert_eq!(
        (&branding["name"], &branding["public_docs"]),
        (&json!("Shop"), &json!(true))
    );
}
