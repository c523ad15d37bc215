mod events;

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
