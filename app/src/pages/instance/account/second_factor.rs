use hookpost_model::Secret;

use crate::{
    calls::{Account, Pairing},
    prelude::*,
};

#[component]
pub fn SecondFactor(account: Memo<Account>) -> impl IntoView {
    let console = Console::get();
    let codes = RwSignal::new(None::<Vec<Secret>>);
    let [adding, renewing, removing, showing] = [(); 4].map(|()| RwSignal::new(false));
    Effect::new(move || showing.set(codes.read().is_some()));
    console
        .tab
        .drafts
        .secrets
        .count_while(move || showing.get());
    let renew = async move |fields: Fields| {
        codes.set(Some(
            calls::renew_recovery_codes(Scope::Instance, fields.password("password")).await?,
        ));
        Ok(())
    };
    let remove = async move |fields: Fields| {
        calls::remove_second_factor(Scope::Instance, fields.password("password")).await?;
        console.done("Your second factor is removed.");
        Ok(())
    };
    let left = Memo::new(move |_| account.read().recovery_codes_left);
    let state = move || match left.get() {
        None => view! {
            <Badge tone=Tone::Plain text="Off" />
            <Toggle flag=adding class="primary">
                "Add a second factor"
            </Toggle>
        }
        .into_any(),
        Some(left) => view! {
            <Badge
                tone=if matches!(left, 0..=2) { Tone::Warn } else { Tone::Good }
                text=format!("On · {} left", words::count(left as i64, "recovery code"))
            />
            <Toggle flag=renewing>"New recovery codes"</Toggle>
            <Toggle flag=removing class="danger">
                "Remove"
            </Toggle>
        }
        .into_any(),
    };
    view! {
        <Section
            title="Second factor"
            lead="Signing in then also takes a code from an authenticator app."
            actions=move || state
        />
        <Dialog open=adding title="Add a second factor">
            <Enrol codes />
        </Dialog>
        <Dialog open=renewing title="Make new recovery codes?">
            <Form action="Make new codes" run=renew>
                <p>"Those that you have now stop working."</p>
                <OwnPassword />
            </Form>
        </Dialog>
        <Dialog open=removing title="Remove your second factor?">
            <Form action="Remove" class="danger" run=remove>
                {account
                    .read_untracked()
                    .is_second_factor_demanded
                    .then(|| {
                        view! {
                            <p>
                                "Everyone here needs one, so you will be asked for a new one at once."
                            </p>
                        }
                    })}
                <OwnPassword />
            </Form>
        </Dialog>
        <Dialog open=showing title="Your recovery codes" insists=true>
            {move || {
                codes
                    .get()
                    .map(|shown| {
                        view! { <RecoveryCodes codes=shown done=move || codes.set(None) /> }
                    })
            }}
        </Dialog>
    }
}

#[component]
fn OwnPassword() -> impl IntoView {
    view! {
        <Field
            name="password"
            label="Your password"
            control=Control::Line("password")
            autocomplete="current-password"
        />
    }
}

/// Asks for the password, then for a first code, and ends by setting `codes`.
#[component]
pub fn Enrol(codes: RwSignal<Option<Vec<Secret>>>) -> impl IntoView {
    let pairing = RwSignal::new(None::<Pairing>);
    let run = async move |fields: Fields| {
        if pairing.read_untracked().is_none() {
            pairing.try_set(Some(
                calls::begin_second_factor(Scope::Instance, fields.password("password")).await?,
            ));
        } else {
            codes.try_set(Some(
                calls::confirm_second_factor(Scope::Instance, fields.password("code")).await?,
            ));
        }
        Ok(())
    };
    let is_last_step = Signal::derive(move || pairing.read().is_some());
    let action = Signal::derive(move || {
        String::from(if is_last_step.get() {
            "Turn it on"
        } else {
            "Continue"
        })
    });
    view! {
        <Form action run is_last_step>
            {move || pairing.get().map_or_else(|| view! { <OwnPassword /> }.into_any(), scan)}
        </Form>
    }
}

fn scan(Pairing { secret, image }: Pairing) -> AnyView {
    let source = format!(
        "data:image/svg+xml,{}",
        js_sys::encode_uri_component(image.expose())
    );
    let secret = secret.expose().to_owned();
    view! {
        <p>"Scan this with your authenticator app, or type the key into it."</p>
        <img class="size-48 self-center rounded-control" src=source alt="QR code of the key" />
        <div class="cluster justify-center">
            <code class="select-all" data-testid="key">
                {secret.clone()}
            </code>
            <CopyButton text=secret what="key" />
        </div>
        <Field
            name="code"
            label="Code"
            autocomplete="one-time-code"
            hint="The six digits that the app now shows. You are then signed out everywhere else."
        />
    }
    .into_any()
}

#[component]
pub fn RecoveryCodes(codes: Vec<Secret>, done: impl Fn() + Send + Sync + 'static) -> impl IntoView {
    let text = Vec::from_iter(codes.iter().map(Secret::expose)).join("\n");
    let saved = async move || {
        done();
        Ok(())
    };
    view! {
        <p>"If you lose your device, each of these signs you in once, in place of a code."</p>
        <CodeBlock text what="recovery codes" />
        <Callout tone=Tone::Warn>
            <b>"You will not see these again."</b>
            " Copy them to a safe place now."
        </Callout>
        <div>
            <Button class="primary" run=saved>
                "I have saved them"
            </Button>
        </div>
    }
}
