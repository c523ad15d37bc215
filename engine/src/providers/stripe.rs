use super::{Key, Mac, Provider, Request, Signed, mac::values};

const SIGNATURE: &str = "stripe-signature";

pub(super) const PROVIDER: Provider = Provider {
    name: "stripe",
    title: "Stripe",
    secret_is_at: "In Workbench, under Webhooks, open the destination and reveal it. It starts with whsec_.",
    url_goes_to: "In Workbench, under Webhooks, add a destination with this URL, or give it to the one that you have.",
    header_prefixes: &["stripe-"],
    signature_headers: &[SIGNATURE],
    read_secret: |secret| match ["sk_", "rk_", "pk_"]
        .iter()
        .any(|start| secret.starts_with(start))
    {
        true => Err(
            "This is an API key. Use the destination's signing secret, which starts with whsec_.",
        ),
        false => Ok(secret.into()),
    },
    verify,
    sign,
    identify: |event| (event.field("id"), event.field("type")),
    ..Provider::USUAL
};

fn mac(request: &Request, key: Key<'_>, seconds: &str) -> Mac {
    Mac::sha256(key.secret, &format!("{seconds}."), &request.body)
}

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let header = request.header(SIGNATURE)?;
    let seconds = values(header, ',', "t").next()?;
    let mac = mac(request, key, seconds);
    values(header, ',', "v1").find(|signature| mac.is_hex(signature))?;
    Signed::at_seconds(seconds)
}

fn sign(request: &mut Request, key: Key<'_>, millis: i64) {
    let seconds = (millis / 1000).to_string();
    request.set(
        SIGNATURE,
        format!("t={seconds},v1={}", mac(request, key, &seconds).hex()),
    );
}
