use hookpost_model::HmacAlgorithm;

use super::{Key, Mac, Provider, Request, Signed};

const SIGNATURE: &str = "x-square-hmacsha256-signature";
const OLDER_SIGNATURE: &str = "x-square-signature";

pub(super) const PROVIDER: Provider = Provider {
    name: "square",
    title: "Square",
    secret_name: "Signature key",
    secret_is_at: "In the Developer Console, under Webhooks, open the subscription.",
    url_goes_to: "In the Developer Console, under Webhooks, make this the subscription's URL, letter for letter.",
    header_prefixes: &["x-square-", "square-"],
    signature_headers: &[SIGNATURE],
    signs_url: true,
    verify: |request, key| {
        mac(request, key, HmacAlgorithm::Sha256)
            .is_base64(request.header(SIGNATURE)?)
            .then_some(Signed::AnyTime)
    },
    sign,
    identify: |event| (event.field("event_id"), event.field("type")),
    ..Provider::USUAL
};

fn mac(request: &Request, key: Key<'_>, algorithm: HmacAlgorithm) -> Mac {
    Mac::of(
        algorithm,
        key.secret,
        [request.url.as_bytes(), &request.body],
    )
}

fn sign(request: &mut Request, key: Key<'_>, _: i64) {
    request.set(SIGNATURE, mac(request, key, HmacAlgorithm::Sha256).base64());
    if request.has(OLDER_SIGNATURE) {
        request.set(
            OLDER_SIGNATURE,
            mac(request, key, HmacAlgorithm::Sha1).base64(),
        );
    }
}
