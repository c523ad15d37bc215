//! Any sender that puts the secret itself into a header.

use super::{Key, Provider, Request, Signed, mac::is_token};

pub(super) const PROVIDER: Provider = Provider {
    name: "token",
    title: "Another sender, with a token",
    secret_name: "Token",
    secret_is_at: "Choose a long random one, and have the sender put it into a header.",
    url_goes_to: "In the sender's webhook settings, make this the URL.",
    options: &["header", "prefix", "id", "type"],
    read_secret: |secret| {
        secret
            .is_ascii()
            .then(|| secret.into())
            .ok_or("A header can hold only ASCII.")
    },
    verify: |request, key| is_token(value_in(request, key)?, key.secret).then_some(Signed::AnyTime),
    sign: |request, key, _| put(request, key, key.secret),
    identify: |event| event.id_and_type(),
    ..Provider::USUAL
};

/// What follows the prefix, in the header that the options name.
pub(super) fn value_in<'a>(request: &'a Request, key: Key<'_>) -> Option<&'a str> {
    let value = request.header(key.options.header.as_ref()?)?;
    Some(
        value
            .strip_prefix(key.options.prefix.as_deref().unwrap_or_default())?
            .trim_start(),
    )
}

pub(super) fn put(request: &mut Request, Key { options, .. }: Key<'_>, value: &str) {
    let prefix = options.prefix.as_deref().unwrap_or_default();
    request.set(
        options.header.as_deref().unwrap_or_default(),
        format!("{prefix}{value}"),
    );
}
