use hookpost_model::HmacAlgorithm;

use super::{Key, Mac, Provider, Request, Signed};

const SIGNATURE: &str = "x-hub-signature-256";
const OLDER_SIGNATURE: &str = "x-hub-signature";

pub(super) const PROVIDER: Provider = Provider {
    name: "github",
    title: "GitHub",
    secret_name: "Secret",
    secret_is_at: "You choose it, in the webhook's Secret field. GitHub never shows it again, so take your handler's.",
    url_goes_to: "In the settings of the repository, organization or app, under Webhooks, make this the Payload URL.",
    header_prefixes: &["x-github-", "x-hub-"],
    signature_headers: &[SIGNATURE],
    json_field: Some("payload"),
    verify,
    sign,
    identify: |event| {
        (
            event.header("x-github-delivery"),
            event.with_action(event.header("x-github-event")),
        )
    },
    ..Provider::USUAL
};

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let signature = request.header(SIGNATURE)?.strip_prefix("sha256=")?;
    Mac::sha256(key.secret, "", &request.body)
        .is_hex(signature)
        .then_some(Signed::AnyTime)
}

fn sign(request: &mut Request, key: Key<'_>, _: i64) {
    request.set(
        SIGNATURE,
        format!(
            "sha256={}",
            Mac::sha256(key.secret, "", &request.body).hex()
        ),
    );
    if request.has(OLDER_SIGNATURE) {
        let older = Mac::of(HmacAlgorithm::Sha1, key.secret, [&*request.body]);
        request.set(OLDER_SIGNATURE, format!("sha1={}", older.hex()));
    }
}
