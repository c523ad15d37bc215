//! Any headers and body, at every provider. Nothing may panic, and nothing unsigned may verify.
//! The input is the provider's number, and then the values of its headers, its query and its body, a line each.

#![no_main]
#![expect(dead_code, unused_imports, reason = "only the engine uses the rest")]

#[path = "../engine/src/providers/mod.rs"]
mod providers;

use hookpost_model::{SourceId, SourceOptions, Timestamp, event_type};
use providers::{ALL, Kept, Received, Receiver, Request};

const SECRET: &str = "whsec_dGhlIGZ1enplciBjYW5ub3QgZ3Vlc3MgdGhpcw==";
const SENDGRID_KEY: &str = "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEI5V8UhTmZqVSzwoIVQKIEb0hBclab80o5bYaXDiK5xFiES7ssYJaqxWMLVVOo2vJ5TL6jKA2tz4lTIrwUInmOA==";
/// Each line of the input goes into all headers of one group.
const HEADERS: [&str; 4] = [
    "stripe-signature paddle-signature x-hub-signature-256 webhook-signature x-shopify-hmac-sha256 x-slack-signature x-zm-signature \
     linear-signature x-square-hmacsha256-signature x-hubspot-signature-v3 x-twilio-signature x-twilio-email-event-webhook-signature x-proof",
    "webhook-timestamp x-slack-request-timestamp x-zm-request-timestamp x-hubspot-request-timestamp x-twilio-email-event-webhook-timestamp",
    "webhook-id x-github-event x-shopify-topic x-twilio-webhooks-signature-settings",
    "content-type",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((number, rest)) = input.split_first() else {
        return;
    };
    let provider = ALL[usize::from(*number) % ALL.len()];
    let secret = if provider.name == "sendgrid" {
        SENDGRID_KEY
    } else {
        SECRET
    };
    let options = SourceOptions {
        header: Some("x-proof".into()),
        subject: Some("body:a.0.b".into()),
        ..SourceOptions::default()
    };
    let source = Receiver {
        id: SourceId(1),
        provider,
        type_prefix: "a".into(),
        options,
        secret: Some(secret.into()),
        earlier_secrets: Vec::new(),
    };

    let mut lines = rest.splitn(HEADERS.len() + 2, |byte| *byte == b'\n');
    let mut request = Request {
        method: http::Method::POST,
        ..Request::default()
    };
    for (names, value) in HEADERS.iter().zip(&mut lines) {
        for name in names.split_whitespace() {
            request.headers.extend(
                http::HeaderValue::from_bytes(value)
                    .map(|value| (http::HeaderName::from_static(name), value)),
            );
        }
    }
    request.url = format!(
        "https://example.com/in/a?{}",
        String::from_utf8_lossy(lines.next().unwrap_or_default())
    );
    request.body = lines.next().unwrap_or_default().to_vec().into();
    let now = Timestamp::from_millis(1_800_000_000_000);
    assert!(source.receive(&request, now).is_err());

    // Signed, it reaches what reads a verified body.
    let headers = request
        .headers
        .iter()
        .map(|(name, value)| {
            (
                name.to_string(),
                String::from_utf8_lossy(value.as_bytes()).into(),
            )
        })
        .collect();
    let body = String::from_utf8_lossy(&request.body).into();
    let shown = hookpost_model::ReceivedRequest {
        source_id: source.id,
        provider: None,
        options: SourceOptions::default(),
        headers,
        body,
        is_base64: false,
    };
    let signed = source
        .relay(
            Kept::of_shown(shown).expect("it is text"),
            &bytes::Bytes::new(),
            &request.url,
            now,
        )
        .request;
    if let Ok(Received::Events(events)) = source.receive(&signed, now) {
        for event in events {
            event_type::name("type", &event.event_type).expect("every type is made fit");
            event
                .data
                .check_object("data")
                .expect("all data is an object");
        }
    }
});
