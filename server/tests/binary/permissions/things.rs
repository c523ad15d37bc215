//! Making the things that a row of the table names.

use super::{Stage, names_an_applications_thing};
use crate::prelude::*;

impl Stage {
    /// Puts in the ids of things that are made for this call, in the application named.
    pub async fn fill(&self, template: &str, application: &str) -> String {
        let api = &self.server.api;
        let unique = format!("x{:x}", rand::random::<u32>());
        let call = async |route: &str, body| api.call_in(application, route, body).await;
        let mut filled = template
            .replace("$url", &self.receiver.url)
            .replace("$password", PASSWORD)
            .replace("$unique", &unique);
        if template.contains("$subject") {
            call(
                "POST /events",
                json!({ "type": "unwanted", "subject": unique, "data": {} }),
            )
            .await;
            self.server.wait_until_nothing_is_owed().await;
            filled = filled.replace("$subject", &unique);
        }
        if template.contains("/api/v1") && names_an_applications_thing(template) {
            filled = self.fill_through_svix(&filled, application).await;
        }
        if template.contains("$source") || template.contains("$received") {
            let new = json!({ "name": unique, "provider": "token", "type_prefix": unique, "secret": unique, "options": { "header": "x-token" } });
            let source = call("POST /sources", new).await;
            let path = format!(
                "POST /in/{}",
                text(&source["url"]).rsplit('/').next().unwrap()
            );
            assert_eq!(
                Reply::to(api.bare(&path).header("x-token", &unique).body("{}"))
                    .await
                    .status,
                200
            );
            // Reading it writes when it last took a request in.
            let id = text(
                &call(&format!("GET /sources/{}", text(&source["id"])), json!({})).await["id"],
            );
            let events = call(&format!("GET /events?source_id={id}"), json!({})).await;
            filled = filled
                .replace("$source", &id)
                .replace("$received", &text(&events[0]["id"]));
        }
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
        if names_an_applications_thing(&filled) || template.contains("$sent") {
            let made = call(
                "POST /webhooks",
                json!({ "url": self.receiver.url, "events": [unique], "template": { "body": "{}" } }),
            )
            .await;
            let webhook = text(&made["webhook"]["id"]);
            call(&format!("POST /webhooks/{webhook}/recover"), json!({})).await;
            if template.contains("previous-secret") || template.contains("end_overlap") {
                call(&format!("POST /webhooks/{webhook}/rotate"), json!({})).await;
            }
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
                    let new = json!({ "email": format!("{unique}@example.com"), "role": "viewer" });
                    text(&call("POST /users", new).await["invitation_url"])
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

    /// Only an endpoint that was made through that API has a secret to read.
    async fn fill_through_svix(&self, template: &str, application: &str) -> String {
        let api = &self.server.api;
        let call = async |route: &str, body: Value| {
            let route = route.replacen(' ', &format!(" /api/v1/app/{application}"), 1);
            Reply::to(
                api.bare(&route)
                    .bearer_auth(&api.key)
                    .body(body.to_string()),
            )
            .await
            .json()
        };
        let endpoint = text(
            &call(
                "POST /endpoint",
                json!({ "url": self.receiver.url, "channels": ["unused"] }),
            )
            .await["id"],
        );
        let message = call(
            &format!("POST /endpoint/{endpoint}/send-example"),
            json!({ "eventType": "svix.ping" }),
        )
        .await;
        let attempts = call(&format!("GET /attempt/endpoint/{endpoint}"), json!({})).await;
        template
            .replace("$webhook", &endpoint)
            .replace("$event", &text(&message["id"]))
            .replace("$attempt", &text(&attempts["data"][0]["id"]))
            .replace("$now", &text(&message["timestamp"]))
    }
}
