use hookpost_model::{Code, Endpoint, Rotation, Secret, SignatureScheme, views::EndpointCard};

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
pub fn SigningSecret(card: Memo<EndpointCard>) -> impl IntoView {
    let endpoint: Memo<Endpoint> = Memo::new(move |_| card.read().endpoint.clone());
    let console = Console::get();
    let id = endpoint.read_untracked().id;
    let open = RwSignal::new(false);
    let scheme = Memo::new(move |_| console.visit.with(|visit| visit.policy.signature));
    let wording = move || OverlapWording::of(scheme.get().unwrap_or(SignatureScheme::Timestamped));
    let overlap_ends = Memo::new(move |_| endpoint.read().previous_secret_expires_at);
    // The secrets as they were before a rotation that got no answer. If they differ now, it went through.
    let before_unanswered = RwSignal::new(None);
    let is_unseen = Memo::new(move |_| {
        before_unanswered
            .get()
            .is_some_and(|mark| mark != card.read().secrets_mark)
    });
    let rotate = async move |fields: Fields| {
        let mark = card.read_untracked().secrets_mark.clone();
        let overlap_seconds = fields.seconds("overlap_seconds")?;
        let secret = fields.optional("secret").map(Secret::from);
        let rotated = calls::rotate_secret(
            console.scope(),
            id,
            Rotation {
                overlap_seconds,
                secret,
                replace_newest: fields.is_checked("replace_newest"),
            },
        )
        .await;
        match &rotated {
            Ok(_) => _ = before_unanswered.try_set(None),
            Err(Failure(problem)) if problem.code == Code::Unavailable => {
                before_unanswered.try_update(|before| _ = before.get_or_insert(mark));
            }
            Err(_) => {}
        }
        console.reveal.set(Some(Reveal::Endpoint(rotated?.into())));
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
    let replacing = move || {
        overlap_ends.get().map(|_| view! {
            <Checkbox
                name="replace_newest"
                label="Replace the newest secret, which I never saw"
                checked=is_unseen
                hint="The one that the receiver has goes on signing until the running overlap ends."
            />
        })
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
                <Show when=move || is_unseen.get()>
                    <Callout tone=Tone::Warn>
                        "That rotation went through, but its secret never arrived here. Rotate again."
                    </Callout>
                </Show>
                {replacing}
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
