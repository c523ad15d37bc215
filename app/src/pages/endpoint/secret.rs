use crate::prelude::*;

#[component]
pub fn SigningSecret(endpoint: Memo<Endpoint>) -> impl IntoView {
    let (console, id, open) = (
        Console::get(),
        endpoint.read_untracked().id,
        RwSignal::new(false),
    );
    let overlap_ends = Memo::new(move |_| endpoint.read().previous_secret_expires_at);
    let rotate = async move |fields: Fields| {
        let (overlap_seconds, secret) = (
            fields.seconds("overlap_seconds")?,
            fields.optional("secret").map(Secret::from),
        );
        let rotated = calls::rotate_secret(
            console.scope(),
            id,
            Rotation {
                overlap_seconds,
                secret,
            },
        )
        .await?;
        console.reveal.set(Some(Reveal::Endpoint(rotated.into())));
        Ok(())
    };
    let end_overlap = async move || calls::end_overlap(console.scope(), id).await;
    let state = move || {
        match overlap_ends.get() {
        Some(at) => view! {
            <Callout tone=Tone::Info>
                <div class="cluster justify-between">
                    <p>"Both the old and the new secret sign. The overlap ends "<Time at />"."</p>
                    <Confirm
                        label="End the overlap"
                        class="small"
                        title="End the overlap now?"
                        run=end_overlap
                    >
                        "The old secret stops signing. A receiver that does not have the new one yet will refuse what it gets."
                    </Confirm>
                </div>
            </Callout>
        }
        .into_any(),
        None => view! { <p class="hint -mt-4">"It was shown once. If it is lost or has leaked, rotate it."</p> }.into_any(),
    }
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
                    hint="How long the old secret signs too, such as 2h, up to 7d. After a leak, use 0: it ends every older secret at once."
                />
                <Field
                    name="secret"
                    label="Your own secret"
                    hint="Optional. Otherwise Hookpost makes one."
                />
            </Form>
        </Dialog>
    }
}
