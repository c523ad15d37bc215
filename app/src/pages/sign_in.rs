use hookpost_model::{Code, SignInFailure, WaysIn};

use crate::prelude::*;

/// The server sends a browser on from there to the identity provider.
pub const SINGLE_SIGN_ON_PATH: &str = "/sign-in/oidc";

/// Where a sign-in may lead. A link could otherwise send someone elsewhere afterwards.
pub fn own_screen(next: &str) -> Option<&str> {
    let is_own = (next.starts_with("/apps/") || super::instance::has_path(next))
        && !next.contains(char::is_control);
    is_own.then_some(next)
}

#[component]
pub fn SignInPage() -> impl IntoView {
    let ways_in = Remote::new(Refresh::Never, |_| calls::read_ways_in());
    let query = Query::of_screen().get_untracked();
    let next = query.get("next").filter(|next| own_screen(next).is_some());
    let failure = failure_in(&query);
    let content = move |read: Memo<(WaysIn, bool)>| {
        let (ways_in, has_users) = read.get();
        let by_provider = ways_in
            .has_provider()
            .then(|| single_sign_on(next.clone(), failure));
        let by_password = match (ways_in.takes_passwords(), has_users) {
            (false, _) => None,
            (true, true) => Some(view! { <PasswordForm next=next.clone() ways_in /> }.into_any()),
            (true, false) => Some(no_user_yet()),
        };
        (by_provider, by_password).into_any()
    };
    view! {
        <StandalonePage title="Sign in">
            {failure.map(failure_notice)} {ways_in.view(content)}
        </StandalonePage>
    }
}

pub(super) fn failure_in(query: &Query) -> Option<SignInFailure> {
    query.get("failed")?.parse().ok()
}

/// A link and not a form, whose redirect to the provider the page's security policy would stop.
pub(super) fn single_sign_on(next: Option<String>, last_failure: Option<SignInFailure>) -> AnyView {
    use SignInFailure::{EmailTaken, NoEmail, NoRole, OtherAddress, UnverifiedEmail};
    let query = Query::default().with("next", next);
    // Left to itself, the provider would hand back the same account.
    let other_account = matches!(
        last_failure,
        Some(EmailTaken | NoEmail | NoRole | OtherAddress | UnverifiedEmail)
    )
    .then(|| {
        query
            .clone()
            .with("again", Some("true".into()))
            .after(SINGLE_SIGN_ON_PATH)
    })
    .map(|href| {
        view! {
            <a class="button justify-center" href=href rel="external">
                "Use another account"
            </a>
        }
    });
    view! {
        <a
            class="button primary justify-center"
            href=query.after(SINGLE_SIGN_ON_PATH)
            rel="external"
        >
            "Continue with single sign-on"
        </a>
        {other_account}
    }
    .into_any()
}

pub(super) fn or_with_a_password() -> AnyView {
    view! {
        <p class="hint flex items-center gap-3 before:grow before:border-t after:grow after:border-t">
            "or with a password"
        </p>
    }
    .into_any()
}

#[component]
fn PasswordForm(next: Option<String>, ways_in: WaysIn) -> impl IntoView {
    let next = StoredValue::new(next);
    let needs_code = RwSignal::new(false);
    let sign_in = async move |fields: Fields| {
        match calls::sign_in(
            fields.text("email"),
            fields.password("password"),
            fields.password("code"),
        )
        .await
        {
            Err(Failure(problem)) if problem.code == Code::SecondFactorNeeded => {
                needs_code.set(true);
                request_animation_frame(|| {
                    document()
                        .get_element_by_id("field-code")
                        .iter()
                        .for_each(browser::focus)
                });
                return Ok(());
            }
            signed_in => signed_in?,
        }
        browser::load(next.get_value().as_deref().unwrap_or("/"));
        Ok(())
    };
    view! {
        {ways_in.has_provider().then(or_with_a_password)}
        <Form action="Sign in" run=sign_in>
            <Field
                name="email"
                label="Email"
                control=Control::Line("email")
                autocomplete="username"
            />
            <Field
                name="password"
                label="Password"
                control=Control::Line("password")
                autocomplete="current-password"
            />
            <Show when=move || needs_code.get()>
                <Field
                    name="code"
                    label="Code"
                    autocomplete="one-time-code"
                    hint="From your authenticator app, or one of your recovery codes."
                />
            </Show>
        </Form>
        <p class="hint">
            "Forgot it? Whoever runs Hookpost can use " <code>"hookpost users reset-password"</code>
            "."
        </p>
    }
}

fn no_user_yet() -> AnyView {
    view! {
        <Callout tone=Tone::Info>
            <b>"There is no user yet."</b>
            " To create the owner, open the link that "
            <code>"hookpost serve"</code>
            " printed when it started."
        </Callout>
    }
    .into_any()
}

pub(super) fn failure_notice(failure: SignInFailure) -> AnyView {
    let (what, next) = match failure {
        SignInFailure::Unreachable => (
            "Your identity provider cannot be reached.",
            "Try again shortly. Deliveries go on meanwhile.",
        ),
        SignInFailure::Stale => (
            "This sign-in is too old, or was started in another browser.",
            "Start it again.",
        ),
        SignInFailure::Denied => (
            "Your identity provider did not sign you in.",
            "Try again, or ask whoever runs it for access to Hookpost.",
        ),
        SignInFailure::Untrusted => (
            "Your identity provider's answer could not be accepted.",
            "Hookpost's log has the cause. Tell whoever runs it.",
        ),
        SignInFailure::NoEmail => (
            "Your identity provider gave no email address.",
            "Ask whoever runs it to release the email claim to Hookpost.",
        ),
        SignInFailure::UnverifiedEmail => (
            "Your email address is not verified.",
            "It has an account or an invitation here. Verify it with your identity provider, and try again. If the provider verifies nobody's, whoever runs Hookpost can set HOOKPOST_OIDC_TRUST_EMAIL=true.",
        ),
        SignInFailure::EmailTaken => (
            "Someone else has signed in with your email address.",
            "Ask an owner to remove that user, and try again.",
        ),
        SignInFailure::NoRole => (
            "None of your groups has a role in Hookpost.",
            "Ask to be added to one that has.",
        ),
        SignInFailure::TooManyGroups => (
            "You are in too many groups for your identity provider to list them.",
            "Ask whoever runs it to send only the groups that are assigned to Hookpost.",
        ),
        SignInFailure::OtherAddress => (
            "You signed in with another address than the one that is invited.",
            "Use the account of the invited address, or ask for an invitation to your own.",
        ),
        SignInFailure::Unavailable => ("Hookpost cannot reach its database.", "Try again shortly."),
    };
    view! {
        <div role="alert">
            <Callout tone=Tone::Bad>
                <p class="font-semibold">{what}</p>
                <p class="text-ink">{next}</p>
            </Callout>
        </div>
    }
    .into_any()
}
