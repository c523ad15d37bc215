//! Every route and every server function, called as every kind of caller.

mod pages;
mod table;
mod things;

use self::table::SHOW_A_PAYLOAD;
use crate::harness::PASSWORD;
use std::{cell::RefCell, collections::BTreeSet, fs};

use table::{ANYONE, FUNCTIONS, ROUTES, SVIX_ROUTES, UNAUDITED, USERS};

use crate::prelude::*;

on_both_stores!(each_caller_may_do_its_own_work_in_its_own_application_and_no_more,);

struct Caller {
    name: &'static str,
    header: &'static str,
    credentials: RefCell<String>,
}

/// What the receiver answers, and what a test carries.
const PAYLOADS: [&str; 2] = ["The receiver's answer", "This is a test"];

struct Stage {
    other_id: String,
    server: Server,
    receiver: Receiver,
    callers: Vec<Caller>,
}

impl Stage {
    async fn new(kind: Kind) -> Self {
        let site = Site::new(kind)
            .await
            .with("PORTAL_ORIGINS", "https://shop.example")
            .with("SVIX_API", "true");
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
        for name in USERS.split(' ') {
            let (role, limits) = match name {
                "limited" => ("member", json!({ "applications": ["own"] })),
                "blind" => ("member", json!({ "sees_payloads": false })),
                role => (role, json!({})),
            };
            let id = server
                .site
                .add_user(&format!("{name}@example.com"), role)
                .await;
            server.api.call(&format!("PATCH /users/{id}"), limits).await;
        }
        let receiver = Receiver::start().await;
        receiver.answer(hookpost_testkit::Answer {
            body: PAYLOADS[0].into(),
            ..200.into()
        });
        let mut stage = Self {
            other_id: text(&server.api.get("/applications/other").await["id"]),
            server,
            receiver,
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
                "viewer" | "member" | "limited" | "blind" | "owner" => {
                    ("cookie", api.sign_in(&format!("{name}@example.com")).await)
                }
                "portal-read" | "portal-manage" => (
                    "cookie",
                    api.enter_portal("own", name == "portal-read").await,
                ),
                "token-read" | "token-manage" => {
                    let request = api
                        .bare("POST /api/v1/auth/app-portal-access/own")
                        .bearer_auth(&api.key);
                    let access = Reply::to(
                        request.body(json!({ "readOnly": name == "token-read" }).to_string()),
                    )
                    .await;
                    (
                        "authorization",
                        format!("Bearer {}", text(&access.json()["token"])),
                    )
                }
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
                credentials: credentials.into(),
            });
        }
    }

    /// `call` is a route or a function, a `|`, and the body.
    async fn send(&self, caller: &Caller, call: &str, application: &str) -> Reply {
        let api = &self.server.api;
        let (target, body) = call.split_once('|').unwrap();
        let request = if target.contains("/api/v1") {
            api.bare(&target.replace("$own", application))
                .body(body.to_owned())
        } else if target.contains(' ') {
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
        let request = request.header(caller.header, &*caller.credentials.borrow());
        let reply = Reply::to(request).await;
        let unseen = match caller.name {
            "limited" => &[&*self.other_id][..],
            "blind" => &PAYLOADS,
            _ => &[],
        };
        assert!(
            !unseen.iter().any(|text| reply.text.contains(text)),
            "{}, {call}: {reply:?}",
            caller.name
        );
        if target == "confirm_second_factor" && reply.status == 200 {
            caller.credentials.replace(reply.cookie());
        }
        reply
    }

    /// What the caller's authenticator app would show.
    async fn code_of(&self, caller: &Caller) -> String {
        let begun = self
            .send(
                caller,
                &format!(r#"begin_second_factor|{{"password": "{PASSWORD}"}}"#),
                "own",
            )
            .await
            .json();
        let url = format!("otpauth://totp/user?secret={}", text(&begun["secret"]));
        totp_rs::Totp::from_url(url)
            .unwrap()
            .generate_current()
            .to_string()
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
        // Following an application's attempts would lapse after two minutes, perhaps between two looks.
        store
            .sql("UPDATE applications SET followed_until = 9000000000000 WHERE followed_until IS NOT NULL")
            .await;
        let is_steady = |row: &String| {
            ![
                "api_keys",
                "lanes",
                "throttles",
                "tallies",
                "hourly_",
                "usage",
            ]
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
        let is_about_the_instance = ["/event-type", "/applications", "/logout"]
            .iter()
            .any(|path| target.contains(path));

        // That API does not say whether another application exists.
        let elsewhere: &[u16] = if target.contains("/api/v1") {
            &[401, 403, 404]
        } else {
            &[401, 403]
        };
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
                // Whether a change sends payloads elsewhere shows only once its endpoint is found.
                expect(
                    &foreign,
                    "own",
                    if caller.name == "blind" {
                        &[401, 403, 404]
                    } else {
                        &[401, 403]
                    },
                )
                .await;
            } else if names_an_applications_thing(&template) {
                expect(&foreign, "own", &[404]).await;
            } else if template.contains("$sent") {
                expect(&foreign, "own", &[200, 202]).await;
            }
            if caller.name == "limited"
                && is_allowed(&caller)
                && allowed != ANYONE
                && (allowed != USERS || names_an_applications_thing(&template))
            {
                expect(&foreign, "other", &[404]).await;
            }
            if is_bound(caller.name) && allowed != ANYONE && !is_about_the_instance {
                expect(&foreign, "other", elsewhere).await;
                expect(&foreign, "*", elsewhere).await;
            }
        }
        let changed = &self.state().await ^ &before;
        assert!(
            changed.is_empty(),
            "a refused {target} changed {changed:#?}"
        );

        for caller in self.callers.iter().filter(is_allowed) {
            let mut call = self.fill(&template, "own").await;
            if call.contains("$code") {
                call = call.replace("$code", &self.code_of(caller).await);
            }
            let store = &self.server.site.store;
            let entries = store.count("audit").await;
            let reply = self.send(caller, &call, "own").await;
            assert!(reply.status < 300, "{}, {target}: {reply:?}", caller.name);
            let added = store.count("audit").await - entries;
            assert_eq!(
                added,
                usize::from(is_audited(&template, caller.name)),
                "audit entries of {target} by {}",
                caller.name
            );
        }
    }
}

fn is_audited(call: &str, caller: &str) -> bool {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| call.starts_with(start));
    if starts_with_any(SHOW_A_PAYLOAD) {
        return caller != "blind" && USERS.split(' ').any(|user| user == caller);
    }
    ["/secret|", "/export|", "format=csv|"]
        .iter()
        .any(|end| call.ends_with(end))
        || !starts_with_any(UNAUDITED)
}

fn is_bound(caller: &str) -> bool {
    matches!(
        caller,
        "publish"
            | "read"
            | "manage"
            | "portal-read"
            | "portal-manage"
            | "token-read"
            | "token-manage"
    )
}

fn names_an_applications_thing(template: &str) -> bool {
    [
        "$webhook",
        "$event",
        "$delivery",
        "$pending",
        "$source",
        "$received",
    ]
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

/// No document lists them, so the paths come from the source, and their methods from a refusal's `Allow`.
async fn svix_routes(api: &Api) -> Vec<String> {
    let mut routes = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/svix")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        for path in source
            .split('"')
            .filter(|text| text.starts_with('/') && !text.contains(' '))
        {
            let reply = Reply::to(api.bare(&format!("TRACE /api/v1{path}"))).await;
            let methods = reply
                .header("allow")
                .split_terminator(',')
                .filter(|method| *method != "HEAD");
            routes.extend(methods.map(|method| shape(&format!("{method} /api/v1{path}"))));
        }
    }
    routes
}

async fn each_caller_may_do_its_own_work_in_its_own_application_and_no_more(kind: Kind) {
    let mut stage = Stage::new(kind).await;
    let document = Reply::to(stage.server.api.bare("GET /openapi.json"))
        .await
        .json();
    let rows = ROUTES.iter().chain(SVIX_ROUTES).chain(FUNCTIONS);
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
    served.extend(svix_routes(&stage.server.api).await);
    assert!(served.contains(&hookpost_app::SEND_EVENT_PATH["/console/".len()..]));
    assert_eq!(
        served,
        rows.clone().map(|(target, ..)| shape(target)).collect(),
        "each needs a row"
    );

    for row in rows {
        stage.check(*row).await;
        if matches!(
            row.0,
            "POST /api/v1/auth/logout" | "end_portal_access" | "change_password" | "sign_out"
        ) {
            stage.let_everyone_in().await;
        }
    }
}
