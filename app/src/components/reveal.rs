//! The one place where a secret is shown.

use hookpost_model::{EndpointWithSecret, OneTimeLink, Policy, Secret, SignatureScheme, Timestamp};

use crate::prelude::*;

const LANGUAGES: [&str; 3] = ["Node", "Python", "Rust"];

/// One for each of [`LANGUAGES`]: the very files that the tests run.
fn verifiers(scheme: SignatureScheme) -> [&'static str; 3] {
    match scheme {
        SignatureScheme::Timestamped => [
            include_str!("../../../examples/receivers/verify.mjs"),
            include_str!("../../../examples/receivers/verify.py"),
            include_str!("../../../examples/receivers/verify.rs"),
        ],
        SignatureScheme::Body => [
            include_str!("../../../examples/receivers/verify_body.mjs"),
            include_str!("../../../examples/receivers/verify_body.py"),
            include_str!("../../../examples/receivers/verify_body.rs"),
        ],
    }
}

#[derive(Clone, PartialEq)]
pub enum Reveal {
    Endpoint(Box<EndpointWithSecret>),
    Key(Secret),
    Link(OneTimeLink),
}

#[component]
pub fn RevealDialog() -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    Effect::watch(
        move || console.reveal.read().is_some(),
        move |is_shown, _, _| open.set(*is_shown),
        false,
    );
    console.tab.drafts.secrets.count_while(move || open.get());
    let title = move || match *console.reveal.read() {
        Some(Reveal::Key(_)) => "Your API key",
        Some(Reveal::Link(_)) => "Your one-time link",
        _ => "Your signing secret",
    };
    // The policy may have changed since it was last read, and is being read again just now.
    let policy = Memo::new(move |_| {
        console
            .visit
            .with(|visit| visit.policy.clone())
            .unwrap_or_default()
    });
    let verifying = move |until| move || view! { <Verifying until policy=policy.get() /> };
    let content = move || {
        let (secret, advice) = match console.reveal.get()? {
            Reveal::Endpoint(made) if made.webhook.destination.is_some() => {
                let advice = "Each message is signed with it, where the service has attributes. Only a consumer that shares its queue with other writers needs to verify that. \
                    The signature has the time of sending, so allow for how long a message may wait.";
                (made.secret, view! { <p>{advice}</p> }.into_any())
            }
            Reveal::Endpoint(made) => (
                made.secret,
                verifying(made.webhook.previous_secret_expires_at).into_any(),
            ),
            Reveal::Key(key) => (
                key,
                view! { <p>"Send it in the header "<code>"Authorization: Bearer …"</code>"."</p> }
                    .into_any(),
            ),
            Reveal::Link(link) => (
                link.url,
                view! { <p>"It works once, and expires "<Time at=link.expires_at />"."</p> }
                    .into_any(),
            ),
        };
        let secret = secret.expose().to_owned();
        Some(view! {
            <div class="flex items-center gap-2 rounded-control border border-edge p-2 pl-3">
                <code class="min-w-0 grow select-all" data-testid="secret">
                    {secret.clone()}
                </code>
                <CopyButton text=secret what="secret" labelled=true />
            </div>
            <Callout tone=Tone::Warn>
                <b>"You will not see this again."</b>
                " Copy it to a safe place now."
            </Callout>
            {advice}
        })
    };
    let forget = async move || {
        console.reveal.set(None);
        Ok(())
    };
    view! {
        <Dialog open title=Signal::derive(move || title().to_owned()) wide=true insists=true>
            {content}
            <div>
                <Button class="primary" run=forget>
                    "I have saved it"
                </Button>
            </div>
        </Dialog>
    }
}

#[component]
pub fn Verifying(until: Option<Timestamp>, policy: Policy) -> impl IntoView {
    let chosen = RwSignal::new(0);
    let header = format!("{}-signature", policy.header_prefix.to_lowercase());
    let (during_overlap, how) = match policy.signature {
        SignatureScheme::Timestamped => (
            " Until then the old one signs too. After that, only this one does.",
            "Verify each request with it. Stripe's libraries work too, and those of Standard Webhooks unless you brought your own secret.",
        ),
        SignatureScheme::Body => (
            " Until then only the old one signs. After that, only this one does.",
            "Verify each request with it. The signature covers the body alone.",
        ),
    };
    let overlap = until.map(|until| {
        view! {
            <Callout tone=Tone::Info>
                <b>"Accept both secrets until "{browser::local_time(until)}"."</b>
                {during_overlap}
            </Callout>
        }
    });
    let verifiers = verifiers(policy.signature);
    let snippet =
        Signal::derive(move || verifiers[chosen.get()].replace("hookpost-signature", &header));
    let tab = |(index, language)| {
        view! {
            <button
                type="button"
                aria-current=move || (chosen.get() == index).then_some("true")
                on:click=move |_| chosen.set(index)
            >
                {language}
            </button>
        }
    };
    view! {
        {overlap}
        <div class="stack gap-2 [&_pre]:max-h-64">
            <p>{how}</p>
            <div class="tabs">{LANGUAGES.into_iter().enumerate().map(tab).collect_view()}</div>
            <CodeBlock text=snippet what="verifier" />
        </div>
    }
}
