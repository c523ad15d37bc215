//! The pages that need no sign-in.

use hookpost_model::views::Invitation;
use leptos_router::hooks::use_params_map;

use crate::prelude::*;

#[component]
pub fn SignInPage() -> impl IntoView {
    let has_owner = Remote::new(Refresh::Never, |_| calls::read_has_owner());
    // Only our own screens, or a link could send someone elsewhere after they sign in.
    let next = StoredValue::new(
        query_parameter("next")
            .get_untracked()
            .filter(|next| next.starts_with("/apps/")),
    );
    let sign_in = async move |fields: Fields| {
        calls::sign_in(fields.text("email"), fields.password("password")).await?;
        browser::load(next.get_value().as_deref().unwrap_or("/"));
        Ok(())
    };
    let content = move |has_owner: Memo<bool>| match has_owner.get() {
        true => view! {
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
            </Form>
            <p class="hint">
                "Forgot it? Whoever runs Hookpost can use "
                <code>"hookpost users reset-password"</code>"."
            </p>
        }
        .into_any(),
        false => view! {
            <Callout tone=Tone::Info>
                <b>"There is no user yet."</b>
                " To create the owner, open the link that "
                <code>"hookpost serve"</code>
                " printed when it started."
            </Callout>
        }
        .into_any(),
    };
    view! { <Doorway title="Sign in">{has_owner.view(content)}</Doorway> }
}

fn token() -> StoredValue<Secret> {
    StoredValue::new(
        use_params_map()
            .read_untracked()
            .get("token")
            .unwrap_or_default()
            .into(),
    )
}

#[component]
pub fn JoinPage() -> impl IntoView {
    let token = token();
    let invitation = Remote::new(Refresh::Never, move |_| {
        calls::read_invitation(token.get_value())
    });
    let join = async move |fields: Fields| {
        calls::join(
            token.get_value(),
            fields.text("email"),
            fields.password("password"),
            fields.is_checked("heals"),
        )
        .await?;
        browser::load("/");
        Ok(())
    };
    let content = move |invitation: Memo<Invitation>| {
        let Invitation { email, role, .. } = invitation.get();
        let is_first_owner = email.is_none();
        let action = if is_first_owner {
            "Create the owner"
        } else {
            "Join"
        };
        let who = move || {
            match email {
            Some(email) => {
                view! { <p>"You are invited as "<b>{email}</b>", with the role "<b>{role.as_str()}</b>"."</p> }
                    .into_any()
            }
            None => view! {
                <p class="text-muted">
                    "You are the first here, so this account will own this Hookpost."
                </p>
                <Field
                    name="email"
                    label="Email"
                    control=Control::Line("email")
                    autocomplete="username"
                />
            }
            .into_any(),
        }
        };
        view! {
            <Form action run=join>
                {who()}
                <Field
                    name="password"
                    label="Password"
                    control=Control::Line("password")
                    autocomplete="new-password"
                    hint="At least 10 characters."
                />
                {is_first_owner
                    .then(|| {
                        view! {
                            <Checkbox
                                name="heals"
                                label="Heal endpoints by itself"
                                checked=true
                                hint="An endpoint that failures switched off is tried again, and caught up once it answers. An outage of under five minutes sends no mail."
                            />
                        }
                    })}
            </Form>
        }
        .into_any()
    };
    view! { <Doorway title="Create your account">{invitation.view(content)}</Doorway> }
}

/// Only the button uses the link up, so a chat program's preview does not.
#[component]
pub fn EnterPortalPage() -> impl IntoView {
    let token = token();
    let name = Remote::new(Refresh::Never, move |_| {
        calls::read_portal_link(token.get_value())
    });
    let enter = async move |_: Fields| {
        calls::enter_portal(token.get_value()).await?;
        browser::load(&Scope::Portal(None).href("endpoints"));
        Ok(())
    };
    let content = move |name: Memo<String>| {
        view! {
            <Form action="Continue" run=enter>
                <p>
                    "This link opens the webhooks of "<b>
                        <bdi>{name}</bdi>
                    </b>". It works once, and signs you in for 12 hours."
                </p>
            </Form>
        }
        .into_any()
    };
    view! { <Doorway title="Your webhooks">{name.view(content)}</Doorway> }
}

#[component]
pub fn NotFoundPage() -> impl IntoView {
    let Failure(problem) = Problem::new(Code::NotFound, "There is no page at this address.").into();
    view! {
        <Doorway title="Not found">
            <p>{problem.detail}</p>
            <a class="button" rel="external" href="/">
                "Go to the console"
            </a>
        </Doorway>
    }
}
