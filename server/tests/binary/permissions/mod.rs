//! Every route and every server function, called as every kind of caller.

mod table;

use std::collections::BTreeSet;

use table::{ANYONE, FUNCTIONS, ROUTES, UNAUDITED, USERS};

use crate::prelude::*;

on_both_stores!(each_caller_may_do_its_own_work_in_its_own_application_and_no_more);

struct Caller {
    name: &'static str,
    header: &'static str,
    credentials: String,
}

struct Stage {
    server: Server,
    receiver: Receiver,
    callers: Vec<Caller>,
}

impl Stage {
    async fn new(kind: Kind) -> Self {
        let site = Site::new(kind)
            .await
            .with("PORTAL_ORIGINS", "https://shop.example");
        let server = site.serve_with(&["--dev"]).await;
        server
            .api
            .call("PATCH /branding", json!({ "public_docs": true }))
            .await;
        for name in ["own", "other"] {
            server
                .api
                .call(
                    "POST /applications",
                    json!({ "name": name, "client_id": name, "trusted": true }),
                )
                .await;
        }
        for role in USERS.split(' ') {
            server
                .site
                .add_user(&format!("{role}@example.com"), role)
                .await;
        }
        let mut stage = Self {
            server,
            receiver: Receiver::start().await,
            callers: Vec::new(),
        };
        stage.let_everyone_in().await;
        stage
    }

    async fn let_everyone_in(&mut self) {
        let api = &self.server.api;
        self.callers.clear();
        for name in ANYONE.split(' ') {
            let (header, credentials) = match name {
                "nobody" => ("cookie", String::new()),
                "viewer" | "member" | "owner" => {
                    ("cookie", api.sign_in(&format!("{name}@example.com")).await)
                }
                "portal-read" | "portal-manage" => (
                    "cookie",
                    api.enter_portal("own", name == "portal-read").await,
                ),
                _ => {
                    let scope = name.trim_start_matches("unbound-");
                    let application = if is_bound(name) { "own" } else { "*" };
                    let made = api
                        .call(
                            "POST /keys",
                            json!({ "name": name, "scope": scope, "application": application }),
                        )
                        .await;
                    ("authorization", format!("Bearer {}", text(&made["secret"])))
                }
            };
            self.callers.push(Caller {
                name,
                header,
                credentials,
            });
        }
    }

    /// Puts in the ids of things that are made for this call, in the application named.
    async fn fill(&self, template: &str, application: &str) -> String {
        let api = &self.server.api;
        let unique = format!("x{:x}", rand::random::<u32>());
        let call = async |route: &str, body| api.call_in(application, route, body).await;
        let mut filled = template
            .replace("$url", &self.receiver.url)
            .replace("$password", PASSWORD);
        // An endpoint that has had no delivery.
        if template.contains("$stranger") {
            let new = json!({ "url": self.receiver.url, "events": [unique] });
            let made = call("POST /webhooks", new).await;
            filled = filled.replace("$stranger", &text(&made["webhook"]["id"]));
        }
        // An ordered endpoint keeps its deliveries pending while it is off.
        if template.contains("$pending") {
            let new = json!({ "url": self.receiver.url, "events": [unique], "ordered": true, "active": false });
            call("POST /webhooks", new).await;
            call("POST /events", json!({ "type": unique, "data": {} })).await;
            let pending = call(
                &format!("GET /deliveries?type={unique}&status=pending"),
                json!({}),
            )
            .await;
            let off = pending
                .as_array()
                .unwrap()
                .iter()
                .find(|delivery| delivery["attempts"] == 0);
            filled = filled.replace("$pending", &text(&off.unwrap()["id"]));
        }
        // `$sent` is a delivery in a list, where another application's is skipped and not refused.
        if names_an_applications_thing(template) || template.contains("$sent") {
            let made = call(
                "POST /webhooks",
                json!({ "url": self.receiver.url, "events": [unique], "template": { "body": "{}" } }),
            )
            .await;
            let webhook = text(&made["webhook"]["id"]);
            call(&format!("POST /webhooks/{webhook}/recover"), json!({})).await;
            let test = call(&format!("POST /webhooks/{webhook}/test"), json!({})).await;
            filled = filled
                .replace("$webhook", &webhook)
                .replace("$event", &text(&test["event_id"]))
                .replace("$sent", &text(&test["id"]))
                .replace("$delivery", &text(&test["id"]));
        }
        for name in [
            "$app",
            "$key",
            "$type",
            "$user",
            "$link",
            "$frame",
            "$invitation",
        ]
        .into_iter()
        .filter(|name| template.contains(name))
        {
            let value = match name {
                "$app" => text(&call("POST /applications", json!({ "name": unique })).await["id"]),
                "$key" => text(
                    &call("POST /keys", json!({ "name": unique, "scope": "admin" })).await["key"]["id"],
                ),
                "$type" => text(
                    &call(
                        &format!("PUT /event-types/{unique}"),
                        json!({ "description": "" }),
                    )
                    .await["name"],
                ),
                "$user" => {
                    self.server
                        .site
                        .add_user(&format!("{unique}@example.com"), "viewer")
                        .await
                }
                "$link" => api.portal_token(application, true).await,
                "$frame" => {
                    let link = call(
                        "POST /applications/own/portal-links",
                        json!({ "embed": true }),
                    )
                    .await;
                    text(&link["url"]).rsplit('/').next().unwrap().into()
                }
                _ => {
                    let owner = self
                        .callers
                        .iter()
                        .find(|caller| caller.name == "owner")
                        .unwrap();
                    let invite =
                        format!(r#"invite|{{"email": "{unique}@example.com", "role": "viewer"}}"#);
                    text(&self.send(owner, &invite, application).await.json()["url"])
                        .rsplit('/')
                        .next()
                        .unwrap()
                        .into()
                }
            };
            filled = filled.replace(name, &value);
        }
        filled
    }

    /// `call` is a route or a function, a `|`, and the body.
    async fn send(&self, caller: &Caller, call: &str, application: &str) -> Reply {
        let api = &self.server.api;
        let (target, body) = call.split_once('|').unwrap();
        let request = if target.contains(' ') {
            api.bare(&target.replacen(' ', " /v1/api", 1))
                .header("hookpost-application", application)
                .body(body.to_owned())
        } else {
            let mut arguments: Value = serde_json::from_str(body).unwrap();
            let is_portal = caller.name.starts_with("portal") && application == "own";
            arguments["scope"] = if is_portal {
                json!({ "Portal": null })
            } else {
                json!({ "App": application })
            };
            api.server_function(target, &arguments)
        };
        Reply::to(request.header(caller.header, &caller.credentials)).await
    }

    /// The whole store once it is at rest, but for what changes by itself: when keys were used, when lanes
    /// wake, and where counts are kept.
    async fn state(&self) -> BTreeSet<String> {
        let store = &self.server.site.store;
        self.server.wait_until_nothing_is_owed().await;
        eventually("stored tasks end", async || {
            store.count("tasks WHERE running").await == 0
        })
        .await;
        let is_steady = |row: &String| {
            !["api_keys", "lanes", "throttles", "tallies", "hourly_"]
                .iter()
                .any(|table| row.starts_with(table))
        };
        let steady_parts = "SELECT 'key ' || id FROM api_keys
            UNION ALL SELECT 'lane ' || endpoint_id || ' ' || epoch || ' ' || failures FROM lanes";
        store
            .dump()
            .await
            .into_iter()
            .filter(is_steady)
            .chain(store.sql(steady_parts).await)
            .collect()
    }

    async fn check(&self, (target, allowed, body): (&str, &str, &str)) {
        let template = format!("{target}|{body}");
        let is_allowed = |caller: &&Caller| allowed.split(' ').any(|name| name == caller.name);
        let own = self.fill(&template, "own").await;
        let foreign = self.fill(&template, "other").await;
        let is_about_the_instance = ["/event-types", "/applications"]
            .iter()
            .any(|path| target.contains(path));

        let before = self.state().await;
        for caller in &self.callers {
            let expect = async |call: &str, application, statuses: &[u16]| {
                let reply = self.send(caller, call, application).await;
                assert!(
                    statuses.contains(&reply.status),
                    "{} in {application}, {call}: {reply:?}",
                    caller.name
                );
            };
            if !is_allowed(&caller) {
                expect(&own, "own", &[401, 403]).await;
                expect(&foreign, "own", &[401, 403]).await;
            } else if names_an_applications_thing(&template) {
                expect(&foreign, "own", &[404]).await;
            } else if template.contains("$sent") {
                expect(&foreign, "own", &[200, 202]).await;
            }
            if is_bound(caller.name) && allowed != ANYONE && !is_about_the_instance {
                expect(&foreign, "other", &[401, 403]).await;
                expect(&foreign, "*", &[401, 403]).await;
            }
        }
        let changed = &self.state().await ^ &before;
        assert!(
            changed.is_empty(),
            "a refused {target} changed {changed:#?}"
        );

        for caller in self.callers.iter().filter(is_allowed) {
            let call = self.fill(&template, "own").await;
            let store = &self.server.site.store;
            let entries = store.count("audit").await;
            let reply = self.send(caller, &call, "own").await;
            assert!(reply.status < 300, "{}, {target}: {reply:?}", caller.name);
            let added = store.count("audit").await - entries;
            assert_eq!(
                added,
                usize::from(is_audited(&template)),
                "audit entries of {target} by {}",
                caller.name
            );
        }
    }
}

fn is_audited(call: &str) -> bool {
    !UNAUDITED.iter().any(|start| call.starts_with(start))
}

fn is_bound(caller: &str) -> bool {
    matches!(
        caller,
        "publish" | "read" | "manage" | "portal-read" | "portal-manage"
    )
}

fn names_an_applications_thing(template: &str) -> bool {
    ["$webhook", "$event", "$delivery", "$pending"]
        .iter()
        .any(|name| template.contains(name))
}

/// A route without its query, and with `*` for its parameter.
fn shape(route: &str) -> String {
    let parts = route.split('?').next().unwrap().split('/');
    parts
        .map(|part| {
            if part.starts_with(['$', '{']) {
                "*"
            } else {
                part
            }
        })
        .collect::<Vec<_>>()
        .join("/")
}

async fn each_caller_may_do_its_own_work_in_its_own_application_and_no_more(kind: Kind) {
    let mut stage = Stage::new(kind).await;
    let document = Reply::to(stage.server.api.bare("GET /openapi.json"))
        .await
        .json();
    let mut served = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().keys();
        served.extend(methods.map(|method| {
            shape(&format!(
                "{} {}",
                method.to_uppercase(),
                &path["/v1/api".len()..]
            ))
        }));
    }
    served.extend(
        leptos::server_fn::axum::server_fn_paths()
            .map(|(path, _)| path["/console/".len()..].to_owned()),
    );
    assert!(served.contains(&hookpost_app::SEND_EVENT_PATH["/console/".len()..]));
    assert_eq!(
        served,
        ROUTES
            .iter()
            .chain(FUNCTIONS)
            .map(|(target, ..)| shape(target))
            .collect(),
        "each needs a row"
    );

    for row in ROUTES.iter().chain(FUNCTIONS) {
        stage.check(*row).await;
        if matches!(row.0, "end_portal_access" | "change_password") {
            stage.let_everyone_in().await;
        }
    }
}
