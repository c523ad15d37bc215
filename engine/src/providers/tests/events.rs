//! The events that a verified request makes.

use super::*;

#[test]
fn each_provider_names_its_events_and_knows_a_repeat() {
    for (name, body, headers, expected) in [
        (
            "stripe",
            json!({ "id": "evt_1", "type": "invoice.paid" }),
            &[][..],
            "invoice.paid",
        ),
        (
            "paddle",
            json!({ "event_id": "evt_1", "event_type": "subscription.created" }),
            &[],
            "subscription.created",
        ),
        (
            "square",
            json!({ "event_id": "1", "type": "payment.updated" }),
            &[],
            "payment.updated",
        ),
        (
            "standard",
            json!({ "type": "user.created" }),
            &[],
            "user.created",
        ),
        (
            "github",
            json!({ "action": "opened" }),
            &[
                ("x-github-event", "pull_request"),
                ("x-github-delivery", "1"),
            ],
            "pull_request.opened",
        ),
        (
            "github",
            json!({ "action": null }),
            &[("x-github-event", "push"), ("x-github-delivery", "1")],
            "push",
        ),
        (
            "linear",
            json!({ "type": "Issue", "action": "create" }),
            &[("linear-delivery", "1")],
            "Issue.create",
        ),
        (
            "gitlab",
            json!({ "object_kind": "merge_request" }),
            &[("idempotency-key", "1")],
            "merge_request",
        ),
        (
            "shopify",
            json!({}),
            &[
                ("x-shopify-topic", "orders/create"),
                ("x-shopify-webhook-id", "1"),
            ],
            "orders/create",
        ),
        (
            "slack",
            json!({ "event_id": "Ev1", "type": "event_callback", "event": { "type": "app_mention" } }),
            &[],
            "app_mention",
        ),
        (
            "hubspot",
            json!([{ "eventId": 1, "subscriptionType": "deal.creation" }]),
            &[],
            "deal.creation",
        ),
        (
            "twilio",
            json!({}),
            &[("i-twilio-idempotency-token", "1")],
            "request",
        ),
        (
            "zoom",
            json!({ "event": "meeting.started" }),
            &[],
            "meeting.started",
        ),
        (
            "meta",
            json!({ "object": "whatsapp_business_account" }),
            &[],
            "whatsapp_business_account",
        ),
    ] {
        let event = only_event(&source(name), body.to_string(), headers);
        assert_eq!(event.event_type, format!("{name}.{expected}"));
        assert_eq!(
            event.receipt().is_some(),
            !matches!(name, "zoom" | "meta"),
            "{name}"
        );
    }
}

#[test]
fn a_hubspot_retry_is_a_repeat_and_another_item_with_its_id_is_not() {
    let source = source("hubspot");
    let body = r#"[{"eventId": 1, "objectId": 7, "attemptNumber": 0}, {"objectId":7,"eventId":1,"attemptNumber":3}, {"eventId": 1, "objectId": 8}, 5]"#;
    let found = events(&source, &signed(&source, body, &[]), NOW).unwrap();
    assert_eq!(found[0].receipt(), found[1].receipt());
    assert_ne!(found[0].receipt(), found[2].receipt());
    assert_eq!(
        relayed(&source, &found[2], NOW).request.body,
        r#"[{"eventId": 1, "objectId": 8}]"#
    );
    assert_eq!(found[3].data.as_str(), r#"{"body":5}"#);

    let too_many = json!(vec![json!({}); limits::INBOUND_ITEMS + 1]).to_string();
    assert_eq!(
        events(&source, &signed(&source, too_many, &[]), NOW)
            .unwrap_err()
            .code,
        Code::TooLarge
    );
}

#[test]
fn any_body_becomes_an_object() {
    let data_of = |name, body: &[u8], headers| {
        serde_json::from_str::<Value>(only_event(&source(name), body, headers).data.as_str())
            .unwrap()
    };
    assert_eq!(
        data_of("hmac", "\u{feff} {\"a\": 1}\r\n".as_bytes(), &[FORM]),
        json!({ "a": 1 })
    );
    assert_eq!(
        data_of("hmac", b"To=%2B49&Body=Gr%C3%BC+e", &[FORM]),
        json!({ "To": "+49", "Body": "Grü e" })
    );
    assert_eq!(
        data_of("hmac", b"to=a&from=c&to=b", &[FORM]),
        json!({ "to": "a,b", "from": "c" })
    );
    assert_eq!(
        data_of("github", b"payload=%7B%22a%22%3A1%7D", &[FORM]),
        json!({ "a": 1 })
    );
    assert_eq!(
        data_of("slack", b"payload=%7B%7D", &[FORM]),
        json!({ "payload": "{}" })
    );
    assert_eq!(data_of("hmac", b"[1, 2]", &[]), json!({ "body": [1, 2] }));
    assert_eq!(
        data_of("hmac", br#"1, "admin": true"#, &[]),
        json!({ "body": r#"1, "admin": true"# })
    );
    assert_eq!(data_of("hmac", b"", &[]), json!({ "body": "" }));
    assert_eq!(
        data_of("hmac", b"\xff\x00", &[]),
        json!({ "body": { "base64": "/wA=" } })
    );
    assert!(
        data_of(
            "hmac",
            format!("{{\"a\":{}{}}}", "[".repeat(200), "]".repeat(200)).as_bytes(),
            &[]
        )["body"]
            .is_string()
    );
}

#[test]
fn options_find_the_id_the_type_and_the_subject() {
    let given = json!({ "header": " X-Sig ", "algorithm": "SHA1", "encoding": "base64", "prefix": "Bearer ", "id": "Header: X-Delivery-Token", "type": "body:kinds.1", "subject": "body:who.id" });
    let mut source = source("hmac");
    source.options = source
        .provider
        .checked_options(serde_json::from_value(given).unwrap())
        .unwrap();
    assert_eq!(source.options.algorithm, Some(HmacAlgorithm::Sha1));
    let event = only_event(
        &source,
        r#"{"kinds": ["a", "Lead Won..é."], "who": {"id": 12345678901234567890123}}"#,
        &[("x-delivery-token", "Zoë")],
    );
    assert_eq!(
        relayed(&source, &event, NOW)
            .request
            .header("x-delivery-token"),
        Some("Zoë")
    );
    assert_eq!(
        (&*event.event_type, event.subject.as_deref()),
        ("hmac.Lead_Won.___", Some("12345678901234567890123"))
    );
    assert!(event.receipt().is_some());

    for (name, options, field) in [
        ("hmac", json!({}), "header"),
        ("stripe", json!({ "header": "a" }), "header"),
        ("stripe", json!({ "subject": "data.id" }), "subject"),
        ("stripe", json!({ "subject": "body:items[0]" }), "subject"),
        (
            "token",
            json!({ "header": "X-Key", "subject": "header:x-key" }),
            "subject",
        ),
    ] {
        let refusal = Provider::named(name)
            .unwrap()
            .checked_options(serde_json::from_value(options).unwrap())
            .unwrap_err();
        assert_eq!(refusal.field, Some(format!("options.{field}")));
    }
}
