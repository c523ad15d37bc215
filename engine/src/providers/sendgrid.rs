//! SendGrid signs with a private key, so its signature cannot be made again.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ParsedPublicKey};

use super::{Key, Provider, Request, Signed, mac::from_base64};

const SIGNATURE: &str = "x-twilio-email-event-webhook-signature";
const TIMESTAMP: &str = "x-twilio-email-event-webhook-timestamp";

pub(super) const PROVIDER: Provider = Provider {
    name: "sendgrid",
    title: "SendGrid",
    secret_name: "Verification key",
    secret_is_at: "Under Settings, Mail Settings, Event Webhooks: switch signature verification on, save, and edit the webhook again.",
    url_goes_to: "Under Settings, Mail Settings, Event Webhooks, make this the Post URL.",
    header_prefixes: &["x-twilio-"],
    signature_headers: &[SIGNATURE],
    sends_arrays: true,
    read_secret,
    verify,
    sign: |request, _, _| _ = request.headers.remove(TIMESTAMP),
    identify: |event| (event.field("sg_event_id"), event.field("event")),
    ..Provider::USUAL
};

fn public_key(text: &str) -> Option<ParsedPublicKey> {
    ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, from_base64(text)?).ok()
}

/// In PEM too.
fn read_secret(text: &str) -> Result<String, &'static str> {
    let bare = String::from_iter(
        text.split("-----")
            .filter(|part| !part.contains("PUBLIC KEY"))
            .flat_map(str::split_whitespace),
    );
    public_key(&bare)
        .map(|_| bare)
        .ok_or("Use the verification key, which starts with MFkw. It is not an API key.")
}

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let (signature, seconds) = (
        from_base64(request.header(SIGNATURE)?)?,
        request.header(TIMESTAMP)?,
    );
    public_key(key.secret)?
        .verify_sig(&[seconds.as_bytes(), &request.body].concat(), &signature)
        .ok()?;
    Signed::at_seconds(seconds)
}
