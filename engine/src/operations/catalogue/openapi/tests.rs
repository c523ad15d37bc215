use hookpost_model::{EventType, Result};
use serde_json::{Value, json};

use super::*;

fn read(document: &str) -> Result<OpenApiTypes> {
    OpenApiTypes::of(&json_of_document(document)?)
}

fn with_body(version: &str, body: &str, components: &str) -> String {
    format!(
        "openapi: {version}\nx-webhooks:\n  a.b:\n    post:\n      responses: {{200: {{}}}}\n      requestBody: {{content: {{application/json: {body}}}}}\ncomponents: {components}"
    )
}

fn only_entry(document: &str) -> Value {
    json!(read(document).unwrap().types[0].entry)
}

fn fault_of(document: &str) -> String {
    read(document).err().unwrap().detail
}

#[test]
fn a_schema_takes_along_what_it_refers_to() {
    let components = "{schemas: {Order: {properties: {parent: {$ref: '#/components/schemas/Order'}, enum: {$ref: '#/components/schemas/a~1b'}},
  default: {$ref: text}}, a/b: {items: {$ref: '#/components/schemas/a~1b'}}, Unused: {}}}";
    let entry = only_entry(&with_body(
        "3.1",
        "{schema: {$ref: '#/components/schemas/Order'}}",
        components,
    ));
    let part = json!({ "$ref": "#/$defs/a_1b" });
    let properties = json!({ "parent": { "$ref": "#" }, "enum": part });
    assert_eq!(
        entry["schema"],
        json!({ "properties": properties, "default": { "$ref": "text" }, "$defs": { "a_1b": { "items": part } } })
    );
}

#[test]
fn the_keywords_of_version_3_0_are_translated() {
    let schema = "{properties: {n: {type: number, minimum: 1, exclusiveMinimum: true, nullable: true}, e: {enum: [NO], nullable: true}}}";
    let entry = only_entry(&with_body(
        "3.0.3",
        &format!("{{schema: {schema}, examples: {{one: {{value: {{n: null, e: NO}}}}}}}}"),
        "{}",
    ));
    assert_eq!(
        entry["schema"]["properties"]["n"],
        json!({ "type": ["number", "null"], "exclusiveMinimum": 1 })
    );
    assert_eq!(entry["example"], json!({ "n": null, "e": "NO" }));
}

#[test]
fn a_mark_and_windows_line_ends_change_nothing() {
    let document = with_body("3.1.0", "{example: {z: 1, a: 01234}}", "{}");
    let saved = read(&format!("\u{feff}{}", document.replace('\n', "\r\n"))).unwrap();
    assert_eq!(
        saved.types[0].entry.example.as_ref().unwrap().as_str(),
        r#"{"z":1,"a":"01234"}"#
    );
}

#[test]
fn an_example_that_breaks_its_schema_is_left_out_with_a_note() {
    let OpenApiTypes { types, notes } = read(&with_body(
        "3.1.0",
        "{schema: {required: [id]}, example: {}}",
        "{}",
    ))
    .unwrap();
    assert!(types[0].entry.example.is_none() && types[0].entry.schema.is_some());
    assert!(
        notes[0].starts_with("a.b: its example is left out"),
        "{notes:?}"
    );
}

#[test]
fn what_other_tools_accept_does_not_fail_a_document() {
    let lenient = r"{schema: {$schema: 'https://spec.openapis.org/oas/3.1/dialect/base', properties: {a: {pattern: '[\w-.]'}, b: {pattern: '\w'}}}}";
    let OpenApiTypes { types, notes } = read(&with_body(
        "3.1.0",
        lenient,
        "{schemas: {Unused: {maximum: .inf, example: 553e1234}}}",
    ))
    .unwrap();
    assert_eq!(
        json!(types[0].entry.schema),
        json!({ "properties": { "a": { "pattern": r"[\w\-.]" }, "b": { "pattern": r"\w" } } })
    );
    assert_eq!(notes, [""; 0]);

    let nullable = "{schema: {nullable: true, allOf: [{$ref: '#/components/schemas/Pet'}]}}";
    let entry = only_entry(&with_body(
        "3.0.3",
        nullable,
        "{schemas: {Pet: {type: object}}}",
    ));
    assert_eq!(entry["schema"]["$defs"]["Pet"]["type"], "object");

    let in_brackets = "{openapi: 3.1.0, webhooks: {a: {post: {description: '', summary: Paid}}}}";
    assert_eq!(only_entry(in_brackets)["description"], "Paid");
}

#[test]
fn a_type_behind_a_feature_flag_is_internal() {
    let document = r#"{"openapi": "3.1.0", "webhooks": {"A title": {"post": {"operationId": "a", "x-svix-feature-flag": "beta"}}}}"#;
    let read = &read(document).unwrap().types[0];
    assert_eq!((&*read.name, read.entry.internal), ("a", Some(true)));
}

#[test]
fn each_fault_is_named() {
    let laughs = (1..30).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}]\n", level - 1));
    for (document, cause) in [
        (
            with_body(
                "3.1.0",
                "{schema: {$ref: 'https://example.com/a.json'}}",
                "{}",
            ),
            "nothing is fetched",
        ),
        (
            with_body("3.1.0", "{schema: {items: {$ref: './a.yaml'}}}", "{}"),
            "./a.yaml",
        ),
        (
            with_body("3.1.0", "{schema: {type: 7}}", "{}"),
            "\"a.b\" has a fault",
        ),
        (
            "openapi: 3.1.0\nwebhooks: {a: {$ref: '#/webhooks/a'}}".into(),
            "circle",
        ),
        (
            "openapi: 3.1.0\nwebhooks: {a: {post: {}}, A: {post: {}}}".into(),
            "Another webhook",
        ),
        ("openapi: 3.1.0\npaths: {}".into(), "no webhooks"),
        ("swagger: '2.0'".into(), "OpenAPI 3"),
        ("words".into(), "no fields"),
        ("[".repeat(100_000), "neither JSON nor YAML"),
        (
            format!("l0: &l0 ha\n{}", String::from_iter(laughs)),
            "neither JSON nor YAML",
        ),
    ] {
        assert!(
            fault_of(&document).contains(cause),
            "{}",
            fault_of(&document)
        );
    }
}

#[test]
fn a_fault_of_yaml_has_no_advice_for_programmers() {
    for document in ["a: 1\na: 2", "a: 1\n---\nb: 2"] {
        assert!(
            !fault_of(document).contains(['_', 'P']),
            "{}",
            fault_of(document)
        );
    }
}

#[test]
fn what_is_exported_comes_back_the_same() {
    let entries: Vec<EventType> = [
        ("plain", "null", "null"),
        ("bundled", r#"{"items": {"$ref": "https://example.com/c"}, "$defs": {"c": {"$id": "https://example.com/c"}}}"#, "null"),
        ("x-ray", r#"{"example": {}, "$id": "https://example.com/b", "items": {"$ref": "https://example.com/b"}}"#, "null"),
        ("orders/create", "{}", r#"{"z": 1.10, "a": 123456789012345678901234567890}"#),
        ("orders:create", r##"{"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"up": {"$ref": "#"}}}}}"##, "{}"),
        ("with.id", r##"{"$id": "https://example.com/a", "items": {"$ref": "#/definitions/a"}, "definitions": {"a": {}}}"##, "null"),
    ]
    .map(|(name, schema, example)| {
        let entry = format!(r#"{{"name": "{name}", "description": "*{name}*", "schema": {schema}, "example": {example}, "deprecated": true, "internal": false}}"#);
        serde_json::from_str(&entry).unwrap()
    })
    .into();
    for has_envelope in [true, false] {
        let OpenApiTypes { types, notes } =
            read(&document_of(&entries, "Shop", has_envelope)).unwrap();
        assert_eq!((types.len(), notes.len()), (entries.len(), 0));
        for (read, entry) in types.iter().zip(&entries) {
            assert_eq!(
                read.entry.differences_from(&read.name, entry),
                [""; 0],
                "{}",
                entry.name
            );
        }
    }
}
