//! Facebook, Instagram and WhatsApp. They sign as GitHub does.

use hookpost_model::{Code, Problem, Result, SourceOptions};

use super::{Answer, Handshake, Provider, Request, github, mac::is_token};

pub(super) const PROVIDER: Provider = Provider {
    name: "meta",
    title: "Meta and WhatsApp",
    secret_name: "App secret",
    secret_is_at: "In the app's dashboard, under App settings, Basic. It is not the verify token.",
    url_goes_to: "In the app's dashboard, under Webhooks, make this the Callback URL, with this source's verify token.",
    options: &["verify_token"],
    header_prefixes: &["x-hub-", "x-fb-", "facebook-"],
    json_field: None,
    identify: |event| (None, event.field("object")),
    handshake: Handshake::Get(subscribe),
    ..github::PROVIDER
};

fn subscribe(request: &Request, options: &SourceOptions) -> Result<Answer> {
    let asked = request
        .parameter("hub.challenge")
        .filter(|_| request.parameter("hub.mode").as_deref() == Some("subscribe"));
    let challenge = asked
        .ok_or_else(|| Problem::new(Code::Unsigned, "It is a GET, but not Meta's handshake."))?;
    match (request.parameter("hub.verify_token"), &options.verify_token) {
        (Some(given), Some(token)) if is_token(&given, token) => Ok(Answer::text(challenge.into())),
        _ => Err(Problem::new(
            Code::BadSignature,
            "The handshake has another verify token. Give Meta and this source the same one.",
        )),
    }
}
