use super::{Key, Mac, Provider, Request, Signed, mac::values};

const SIGNATURE: &str = "paddle-signature";

pub(super) const PROVIDER: Provider = Provider {
    name: "paddle",
    title: "Paddle Billing",
    secret_name: "Secret key",
    secret_is_at: "Under Developer tools, Notifications, edit the destination. It starts with pdl_ntfset_.",
    url_goes_to: "Under Developer tools, Notifications, add a destination with this URL, or give it to the one that you have.",
    header_prefixes: &["paddle-"],
    signature_headers: &[SIGNATURE],
    verify,
    sign,
    identify: |event| (event.field("event_id"), event.field("event_type")),
    ..Provider::USUAL
};

fn mac(request: &Request, key: Key<'_>, seconds: &str) -> Mac {
    Mac::sha256(key.secret, &format!("{seconds}:"), &request.body)
}

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let header = request.header(SIGNATURE)?;
    let seconds = values(header, ';', "ts").next()?;
    let mac = mac(request, key, seconds);
    values(header, ';', "h1").find(|signature| mac.is_hex(signature))?;
    Signed::at_seconds(seconds)
}

fn sign(request: &mut Request, key: Key<'_>, millis: i64) {
    let seconds = (millis / 1000).to_string();
    request.set(
        SIGNATURE,
        format!("ts={seconds};h1={}", mac(request, key, &seconds).hex()),
    );
}
