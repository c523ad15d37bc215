use super::{Answer, Handshake, Key, Mac, Provider, Request, Signed};

const HEADERS: V0 = V0 {
    signature: "x-slack-signature",
    timestamp: "x-slack-request-timestamp",
};

pub(super) const PROVIDER: Provider = Provider {
    name: "slack",
    title: "Slack",
    secret_is_at: "In the app's settings, under Basic Information, App Credentials.",
    url_goes_to: "In the app's settings, under Event Subscriptions, make this the Request URL.",
    header_prefixes: &["x-slack-"],
    signature_headers: &[HEADERS.signature],
    verify: |request, key| HEADERS.verify(request, key),
    sign: |request, key, millis| HEADERS.sign(request, key, millis),
    identify: |event| (event.field("event_id"), event.field("event.type")),
    handshake: Handshake::Echo(|request| {
        request
            .field("type")
            .filter(|name| name == "url_verification")?;
        request.field("challenge").map(Answer::text)
    }),
    ..Provider::USUAL
};

/// The headers of Slack's scheme, which Zoom uses too.
pub(super) struct V0 {
    pub signature: &'static str,
    pub timestamp: &'static str,
}

impl V0 {
    fn mac(request: &Request, key: Key<'_>, seconds: &str) -> Mac {
        Mac::sha256(key.secret, &format!("v0:{seconds}:"), &request.body)
    }

    pub fn verify(&self, request: &Request, key: Key<'_>) -> Option<Signed> {
        let seconds = request.header(self.timestamp)?;
        let signature = request.header(self.signature)?.strip_prefix("v0=")?;
        Signed::at_seconds(seconds).filter(|_| Self::mac(request, key, seconds).is_hex(signature))
    }

    pub fn sign(&self, request: &mut Request, key: Key<'_>, millis: i64) {
        let seconds = (millis / 1000).to_string();
        request.set(
            self.signature,
            format!("v0={}", Self::mac(request, key, &seconds).hex()),
        );
        request.set(self.timestamp, seconds);
    }
}
