//! Any sender that puts an HMAC of the body into a header.

use hookpost_model::SignatureEncoding;

use super::{Key, Mac, Provider, Request, Signed, token};

pub(super) const PROVIDER: Provider = Provider {
    name: "hmac",
    title: "Another sender, with an HMAC",
    secret_is_at: "In the sender's webhook settings. Its docs say which header, algorithm and encoding it uses.",
    options: &["header", "prefix", "algorithm", "encoding", "id", "type"],
    secret_name: Provider::USUAL.secret_name,
    read_secret: Provider::USUAL.read_secret,
    verify,
    sign,
    ..token::PROVIDER
};

fn mac(request: &Request, key: Key<'_>) -> Mac {
    Mac::of(
        key.options.algorithm.unwrap_or_default(),
        key.secret,
        [&*request.body],
    )
}

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let signature = token::value_in(request, key)?;
    let is_valid = match key.options.encoding.unwrap_or_default() {
        SignatureEncoding::Hex => mac(request, key).is_hex(signature),
        SignatureEncoding::Base64 => mac(request, key).is_base64(signature),
    };
    is_valid.then_some(Signed::AnyTime)
}

fn sign(request: &mut Request, key: Key<'_>, _: i64) {
    let signature = match key.options.encoding.unwrap_or_default() {
        SignatureEncoding::Hex => mac(request, key).hex(),
        SignatureEncoding::Base64 => mac(request, key).base64(),
    };
    token::put(request, key, &signature);
}
