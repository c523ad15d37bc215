use hookpost_model::{Endpoint, Rotation, Secret, SignatureScheme};

use crate::prelude::*;

const SHOWN_ONCE: &str = "It was shown once. If it is lost or has leaked, rotate it.";

const READABLE: &str =
    "It can be read back through the API that made this endpoint. If it has leaked, rotate it.";

/// What an overlap means. A signature of the body alone has room for one secret, which is the old one.
#[derive(Clone, Copy)]
struct OverlapWording {
    while_running: &'static str,
    on_ending: &'static str,
    hint: &'static str,
}

impl OverlapWording {
    fn of(scheme: SignatureScheme) -> Self {
        match scheme {
            SignatureScheme::Timestamped => Self {
                while_running: "Both the old and the new secret sign.",
                on_ending: "The old secret stops signing.",
                hint: "How long the old secret signs too",
            },
            SignatureScheme::Body => Self {
                while_running: "Only the old secret signs, until the new one takes over.",
                on_ending: "The new secret signs in place of the old one.",
                hint: "How long the old secret goes on signing before the new one takes over",
            },
        }
    }
}

#[component]
pub fn SigningSecret(endpoint: Memo<Endpoint>) -> impl IntoView {
    let console = Console::get();
    let id = endpoint.read_untracked().id;
    let open = RwSignal::new(false);
    let scheme = Memo::new(move |_| console.visit.with(|visit| visit.policy.signature));
    let wording = move || OverlapWording::of(scheme.get().unwrap_or(SignatureScheme::Timestamped));
    let overlap_ends = Memo::new(move |_| endpoint.read().previous_secret_expires_at);
    let rotate = async move |fields: Fields| {
        let overlap_seconds = fields.seconds("overlap_seconds")?;
        let secret = fields.optional("secret").map(Secret::from);
        let rotated = calls::rotate_secret(
            console.scope(),
            id,
            Rotation {
                overlap_seconds,
                secret,
                ..Rotation::default()
            },
        )
        .await?;
        console.reveal.set(Some(Reveal::Endpoint(rotated.into())));
        Ok(())
    };
    let end_overlap = async move || calls::end_overlap(console.scope(), id).await;
    let overlap = move |at| {
        let OverlapWording {
            while_running,
            on_ending,
            ..
        } = wording();
        view! {
            <Callout tone=Tone::Info>
                <div class="cluster justify-between">
                    <p>{while_running}" The overlap ends "<Time at />"."</p>
                    <Confirm
                        label="End the overlap"
                        class="small"
                        title="End the overlap now?"
                        run=end_overlap
                    >
                        {on_ending}
                        " A receiver that does not have the new one yet will refuse what it gets."
                    </Confirm>
                </div>
            </Callout>
        }
    };
    let whereabouts = if endpoint.read_untracked().readable_secret {
        READABLE
    } else {
        SHOWN_ONCE
    };
    let state = move || match overlap_ends.get() {
        Some(at) => overlap(at).into_any(),
        None => view! { <p class="hint -mt-4">{whereabouts}</p> }.into_any(),
    };
    let overlap_hint = move || {
        let lead = untrack(wording).hint;
        format!(
            "{lead}, such as 2h, up to 7d. After a leak, use 0: it ends every older secret at once."
        )
    };
    view! {
        <Section
            title="Signing secret"
            actions=move || view! { <Toggle flag=open>"Rotate secret"</Toggle> }
        >
            {state}
        </Section>
        <Dialog open title="Rotate the secret">
            <Form action="Rotate" run=rotate>
                <Field
                    name="overlap_seconds"
                    label="Overlap"
                    value=words::seconds(console.policy().rotation_overlap_seconds)
                    hint=overlap_hint()
                />
                <Field
                    name="secret"
                    label="Your own secret"
                    hint="Optional. Otherwise one is made for you."
                />
            </Form>
        </Dialog>
    }
}
