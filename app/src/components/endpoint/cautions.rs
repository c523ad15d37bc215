//! What is amiss with an endpoint's settings, although it may be delivering.

use std::time::Duration;

use hookpost_model::{CertificateSummary, DAY, Endpoint, Timestamp, views::EndpointCard};

use crate::prelude::*;

const EXPIRY_NOTICE: Duration = DAY.saturating_mul(30);

#[derive(Clone, Copy, PartialEq)]
enum Caution {
    /// With which certificate it is.
    Expires(&'static str, Timestamp),
    Expired(&'static str, Timestamp),
}

fn cautions(endpoint: &Endpoint, now: Timestamp) -> Vec<Caution> {
    let expiry = |which, summary: &Option<CertificateSummary>| match summary.as_ref()?.expires_at {
        at if at <= now => Some(Caution::Expired(which, at)),
        at if at <= now + EXPIRY_NOTICE => Some(Caution::Expires(which, at)),
        _ => None,
    };
    let found = [
        expiry("client", &endpoint.client_certificate_summary),
        expiry("trusted", &endpoint.trusted_certificate_summary),
    ];
    found.into_iter().flatten().collect()
}

#[component]
pub fn Cautions(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let found = Memo::new(move |_| cautions(&card.read().endpoint, console.now()));
    move || found.get().into_iter().map(callout).collect_view()
}

fn callout(caution: Caution) -> impl IntoView {
    let (tone, what, at, next) = match caution {
        Caution::Expires(which, at) => (
            Tone::Warn,
            format!("The {which} certificate expires "),
            at,
            "Give the endpoint a new one before then, under Certificates.",
        ),
        Caution::Expired(which, at) => (
            Tone::Bad,
            format!("The {which} certificate expired "),
            at,
            "Give the endpoint a new one, under Certificates.",
        ),
    };
    view! {
        <div class="px-4 pb-4">
            <Callout tone>
                <p>
                    <b>{what}<Time at />"."</b>
                    " "
                    <span class="text-ink">{next}</span>
                </p>
            </Callout>
        </div>
    }
}
