use hookpost_model::{EventId, EventType, json::RawJson};
use indexmap::IndexMap;
use serde_json::json;

use super::{DATA_FIELD, schemas, tree::Node};

/// Importing it gives the same entries.
pub(crate) fn document_of(entries: &[EventType], title: &str, has_envelope: bool) -> String {
    let tree = |json: &Option<RawJson>| Node::read(json.as_ref()?.as_str()).ok();
    let (mut webhooks, mut components) = (IndexMap::new(), IndexMap::new());
    for (index, entry) in entries.iter().enumerate() {
        let schema = tree(&entry.schema).map(|schema| {
            let key = Some(schemas::key_for(&entry.name))
                .filter(|key| *key == entry.name)
                .unwrap_or_else(|| format!("{}.{index}.", schemas::key_for(&entry.name)));
            let place = format!("#/components/schemas/{key}");
            components.insert(key, schemas::placed(schema, &place));
            Node::object([("$ref", Node::of(place))])
        });
        let body = match has_envelope {
            true => enveloped(&entry.name, schema, tree(&entry.example)),
            false => Node::object(
                schema
                    .map(|schema| ("schema", schema))
                    .into_iter()
                    .chain(tree(&entry.example).map(|example| ("example", example))),
            ),
        };
        let operation = Node::object([
            ("operationId", Node::of(&*entry.name)),
            ("description", Node::of(&*entry.description)),
            ("deprecated", Node::of(entry.deprecated)),
            (
                "requestBody",
                Node::object([
                    ("required", Node::of(true)),
                    ("content", Node::object([("application/json", body)])),
                ]),
            ),
            (
                "responses",
                Node::of(json!({ "2XX": { "description": "The event was received." } })),
            ),
        ]);
        webhooks.insert(entry.name.clone(), Node::object([("post", operation)]));
    }
    crate::db::json(&Node::object([
        ("openapi", Node::of("3.1.0")),
        ("info", Node::of(json!({ "title": title, "version": "1" }))),
        ("webhooks", Node::Object(webhooks)),
        (
            "components",
            Node::object([("schemas", Node::Object(components))]),
        ),
    ]))
}

fn enveloped(name: &str, schema: Option<Node>, example: Option<Node>) -> Node {
    let envelope = |id, kind, timestamp, client_id, data| {
        Node::object([
            ("id", Node::of(id)),
            ("type", Node::of(kind)),
            ("timestamp", Node::of(timestamp)),
            ("client_id", Node::of(client_id)),
            ("data", data),
        ])
    };
    let properties = envelope(
        json!({ "type": "string", "description": "The same in every attempt." }),
        json!({ "type": "string", "const": name }),
        json!({ "type": "string", "format": "date-time" }),
        json!({ "type": "string" }),
        schema.unwrap_or(Node::object([])),
    );
    let schema = Node::object([
        ("type", Node::of("object")),
        (
            "required",
            Node::of(["id", "type", "timestamp", "client_id", "data"]),
        ),
        ("properties", properties),
    ]);
    let example = example.map(|data| {
        envelope(
            json!(EventId(1)),
            json!(name),
            json!("2026-01-02T03:04:05.678Z"),
            json!("acme"),
            data,
        )
    });
    Node::object(
        [(DATA_FIELD, Node::of("data")), ("schema", schema)]
            .into_iter()
            .chain(example.map(|example| ("example", example))),
    )
}
