use hookpost_model::{
    Code, HmacAlgorithm, NewEvent, Result, SourceId, SourceOptions, Timestamp, event_type, limits,
};
use http::Method;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;

const SECRET: &str = "whsec_c2VjcmV0IG9mIHRoZSBzb3VyY2U=";
const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

fn source(name: &str) -> Receiver {
    let provider = Provider::named(name).unwrap();
    let options = SourceOptions {
        header: provider
            .options
            .contains(&"header")
            .then(|| "X-Proof".into()),
        ..SourceOptions::default()
    };
    Receiver {
        id: SourceId(1),
        provider,
        type_prefix: name.into(),
        options,
        secret: Some(SECRET.into()),
        earlier_secrets: Vec::new(),
    }
}

/// Those whose signature can be made here.
fn signing_sources() -> impl Iterator<Item = Receiver> {
    ALL.iter()
        .filter(|provider| provider.name != "sendgrid")
        .map(|provider| source(provider.name))
}

fn unsigned(body: impl AsRef<[u8]>, headers: &[(&str, &str)]) -> Request {
    let mut request = Request {
        method: Method::POST,
        url: "https://hooks.example.com/in/abc".into(),
        body: body.as_ref().to_vec().into(),
        ..Request::default()
    };
    headers
        .iter()
        .for_each(|(name, value)| request.set(name, value));
    request
}

fn signed(source: &Receiver, body: impl AsRef<[u8]>, headers: &[(&str, &str)]) -> Request {
    let mut request = unsigned(body, headers);
    match source.provider.name {
        "standard" => ["webhook-id", "webhook-signature"]
            .iter()
            .for_each(|name| request.set(name, "msg_1")),
        "shopify" => request.set("x-shopify-hmac-sha256", ""),
        _ => {}
    }
    (source.provider.sign)(
        &mut request,
        Key {
            secret: SECRET,
            options: &source.options,
        },
        NOW.millis(),
    );
    request
}

fn events(source: &Receiver, request: &Request, now: Timestamp) -> Result<Vec<NewEvent>> {
    source.receive(request, now).map(|received| match received {
        Received::Events(events) => events,
        Received::Handshake(answer) => panic!("a handshake: {}", answer.body),
    })
}

fn only_event(source: &Receiver, body: impl AsRef<[u8]>, headers: &[(&str, &str)]) -> NewEvent {
    let [event] = events(source, &signed(source, body, headers), NOW)
        .unwrap()
        .try_into()
        .unwrap();
    event
}

fn relayed(source: &Receiver, event: &NewEvent, now: Timestamp) -> Relayed {
    let kept = Kept::unpack(&event.origin.as_ref().unwrap().request).unwrap();
    source.relay(
        kept,
        &event.data.as_str().to_owned().into(),
        "https://handler.example.com/hooks?a=1",
        now,
    )
}

#[test]
fn githubs_published_vector_verifies() {
    let source = Receiver {
        secret: Some("It's a Secret to Everybody".into()),
        ..source("github")
    };
    let signature = (
        "x-hub-signature-256",
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
    );
    assert!(events(&source, &unsigned("Hello, World!", &[signature]), NOW).is_ok());
}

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

#[test]
fn a_refusal_says_what_to_check() {
    let refusal =
        |source: &Receiver, request: &Request, now| events(source, request, now).unwrap_err();
    let stripe = source("stripe");
    let request = signed(&stripe, r#"{"a":"b c"}"#, &[]);
    for seconds in [-301, 301] {
        assert_eq!(
            refusal(
                &stripe,
                &request,
                Timestamp::from_millis(NOW.millis() + seconds * 1000)
            )
            .code,
            Code::Stale
        );
    }
    let indented = Request {
        body: "{\n  \"a\": \"b c\"\n}".into(),
        ..request.clone()
    };
    assert!(
        refusal(&stripe, &indented, NOW)
            .detail
            .starts_with("The body was changed")
    );
    let rotated = |ends_at| Receiver {
        secret: Some("new".into()),
        earlier_secrets: vec![(SECRET.into(), ends_at)],
        ..source("stripe")
    };
    assert!(events(&rotated(NOW + hookpost_model::MINUTE), &request, NOW).is_ok());
    assert!(
        refusal(&rotated(NOW), &request, NOW)
            .detail
            .contains("overlap has ended")
    );
    assert!(
        refusal(
            &Receiver {
                secret: None,
                ..source("stripe")
            },
            &request,
            NOW
        )
        .detail
        .contains("no secret yet")
    );
    for name in ["twilio", "hubspot", "square"] {
        let request = Request {
            url: "http://127.0.0.1:3000/in/abc".into(),
            ..signed(&source(name), "a=1", &[FORM])
        };
        assert!(
            refusal(&source(name), &request, NOW)
                .detail
                .contains("http://127.0.0.1:3000/in/abc"),
            "{name}"
        );
    }
}

#[test]
fn a_handshake_gives_away_nothing_unverified() {
    let answer = |source: &Receiver, request: &Request| match source.receive(request, NOW) {
        Ok(Received::Handshake(answer)) => Ok(answer.body.into_owned()),
        Ok(Received::Events(_)) => panic!("it made an event"),
        Err(problem) => Err(problem.code),
    };
    let (slack, challenge) = (
        source("slack"),
        r#"{"type": "url_verification", "challenge": "abc"}"#,
    );
    assert_eq!(
        answer(
            &Receiver {
                secret: None,
                ..source("slack")
            },
            &unsigned(challenge, &[])
        ),
        Ok("abc".into())
    );
    assert_eq!(
        answer(&slack, &unsigned(challenge, &[])),
        Err(Code::Unsigned)
    );
    assert_eq!(
        answer(&slack, &signed(&slack, challenge, &[])),
        Ok("abc".into())
    );

    let (zoom, validation) = (
        source("zoom"),
        r#"{"event": "endpoint.url_validation", "payload": {"plainToken": "abc"}}"#,
    );
    assert!(
        answer(&zoom, &signed(&zoom, validation, &[]))
            .unwrap()
            .contains(&Mac::sha256(SECRET, "abc", &[]).hex())
    );
    assert_eq!(
        answer(&zoom, &unsigned(validation, &[("x-zm-signature", "v0=00")])),
        Err(Code::BadSignature)
    );

    let meta = Receiver {
        secret: None,
        options: SourceOptions {
            verify_token: Some("open sesame".into()),
            ..SourceOptions::default()
        },
        ..source("meta")
    };
    let get = |token| Request {
        url: format!("/?hub.mode=subscribe&hub.challenge=12&hub.verify_token={token}"),
        ..Request::default()
    };
    assert_eq!(answer(&meta, &get("open+sesame")), Ok("12".into()));
    assert_eq!(answer(&meta, &get("open")), Err(Code::BadSignature));
    assert_eq!(answer(&source("meta"), &get("")), Err(Code::BadSignature));
}

#[test]
fn no_secret_is_kept_and_only_the_providers_headers_pass() {
    let strangers = [
        ("cookie", "a=hush"),
        ("authorization", "Bearer hush"),
        ("x-token", "hush"),
        ("apikey", "hush"),
        ("x-password", "hush"),
        ("x-signature-sha512", "hush"),
        ("x-forwarded-for", "203.0.113.9"),
        ("hookpost-event", "forged"),
    ];
    for source in signing_sources() {
        let request = signed(&source, "{}", &strangers);
        let event = only_event(&source, "{}", &strangers);
        let kept = String::from_utf8_lossy(&event.origin.as_ref().unwrap().request).into_owned();
        let signature = source
            .provider
            .signature_headers(&source.options)
            .find_map(|name| request.header(name))
            .unwrap();
        assert!(
            !kept.contains("hush") && !kept.contains(signature),
            "{kept}"
        );
        let Relayed { request, shown, .. } = relayed(&source, &event, NOW);
        assert!(
            strangers.iter().all(|(name, _)| !request.has(name)),
            "{}",
            source.provider.name
        );
        assert!(
            shown.values().any(|value| value == hookpost_model::HIDDEN)
                && !format!("{shown:?}").contains(signature)
        );
    }
}

fn any_body() -> impl Strategy<Value = (Vec<u8>, bool)> {
    let json =
        r#"[ \n]?\{"webhookTimestamp": 1800000000000, "type": "[ -!#-\[a-zé]{0,300}"\}[ \n]?"#;
    (
        prop_oneof![
            any::<Vec<u8>>(),
            json.prop_map(String::into_bytes),
            "[a-c=&%+1]{0,20}".prop_map(String::into_bytes)
        ],
        any::<bool>(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(25), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_passed_through_verifies_days_later_and_nothing_else_does((body, is_a_form) in any_body(), junk in "[ -~]{0,40}") {
        for source in signing_sources() {
            let (name, headers) = (source.provider.name, Vec::from_iter(is_a_form.then_some(FORM)));
            let request = signed(&source, &body, &headers);
            let later = NOW + 3 * hookpost_model::DAY;
            for event in events(&source, &request, NOW).unwrap() {
                prop_assert_eq!(event_type::name("type", &event.event_type), Ok(event.event_type.clone()));
                let again = relayed(&source, &event, later).request;
                prop_assert!(events(&source, &again, later).is_ok(), "{}", name);
                prop_assert!(name == "linear" || again.body == body, "{}", name);
            }
            let changed = Request { body: [&body[..], b"x"].concat().into(), ..request.clone() };
            prop_assert!(matches!(name, "gitlab" | "token") || events(&source, &changed, NOW).is_err(), "{}", name);
            let mut forged = request;
            source.provider.signature_headers(&source.options).for_each(|header| forged.set(header, &junk));
            prop_assert_eq!(events(&source, &forged, NOW).unwrap_err().code, Code::BadSignature);
        }
    }
}
