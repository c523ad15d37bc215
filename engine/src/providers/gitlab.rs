//! GitLab sends its secret token as it is, or signs with a signing token as Standard Webhooks says.

use super::{Key, Provider, Request, Signed, mac::is_token, standard};

const TOKEN: &str = "x-gitlab-token";
const SIGNATURE: &str = "webhook-signature";

pub(super) const PROVIDER: Provider = Provider {
    name: "gitlab",
    title: "GitLab",
    secret_name: "Signing token or secret token",
    secret_is_at: "GitLab shows a signing token once, in the webhook's form. A secret token is one that you choose there.",
    url_goes_to: "In the settings of the project or group, under Webhooks, make this the URL.",
    header_prefixes: &["x-gitlab-", "webhook-", "idempotency-key"],
    signature_headers: &[TOKEN, SIGNATURE],
    verify,
    sign,
    identify: |event| {
        (
            event
                .header("webhook-id")
                .or_else(|| event.header("idempotency-key")),
            event.field("object_kind"),
        )
    },
    ..Provider::USUAL
};

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let has_token = request
        .header(TOKEN)
        .is_some_and(|token| is_token(token, key.secret));
    has_token
        .then_some(Signed::AnyTime)
        .or_else(|| (standard::PROVIDER.verify)(request, key))
}

fn sign(request: &mut Request, key: Key<'_>, millis: i64) {
    match request.has(SIGNATURE) && key.secret.starts_with("whsec_") {
        true => (standard::PROVIDER.sign)(request, key, millis),
        false => request.set(TOKEN, key.secret),
    }
}
