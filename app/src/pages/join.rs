use super::sign_in::{failure_in, failure_notice};
use hookpost_model::{Secret, WaysIn, views::Invitation};

use super::sign_in::{or_with_a_password, single_sign_on};
use crate::{prelude::*, query::token_in_path};

/// The token, if this is the path of an invitation.
pub fn invitation_in(path: &str) -> Option<&str> {
    let is_token = |token: &&str| {
        token
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    path.strip_prefix("/join/").filter(is_token)
}

#[component]
pub fn JoinPage() -> impl IntoView {
    let token = token_in_path();
    let failure = failure_in(&Query::of_screen().read_untracked());
    let invitation = Remote::new(Refresh::Never, move |_| {
        calls::read_invitation(token.get_value())
    });
    let content = move |read: Memo<(Invitation, WaysIn)>| {
        let (Invitation { email, role, .. }, ways_in) = read.get();
        let Some(email) = email else {
            return view! {
                <p class="text-muted">
                    "You are the first here, so this account will own this Hookpost."
                </p>
                <PasswordForm token is_first_owner=true />
            }
            .into_any();
        };
        let here = format!("/join/{}", token.get_value().expose());
        view! {
            {failure.map(failure_notice)}
            <p>"You are invited as "<b>{email}</b>", with the role "<b>{role.as_str()}</b>"."</p>
            {ways_in.has_provider().then(|| single_sign_on(Some(here), failure))}
            {(ways_in == WaysIn::Either).then(or_with_a_password)}
            {ways_in
                .takes_passwords()
                .then(|| view! { <PasswordForm token is_first_owner=false /> })}
        }
        .into_any()
    };
    view! { <StandalonePage title="Create your account">{invitation.view(content)}</StandalonePage> }
}

#[component]
fn PasswordForm(token: StoredValue<Secret>, is_first_owner: bool) -> impl IntoView {
    let join = async move |fields: Fields| {
        calls::join(
            token.get_value(),
            fields.text("email"),
            fields.password("password"),
        )
        .await?;
        browser::load("/");
        Ok(())
    };
    let email = || {
        view! {
            <Field
                name="email"
                label="Email"
                control=Control::Line("email")
                autocomplete="username"
            />
        }
    };
    view! {
        <Form action=if is_first_owner { "Create the owner" } else { "Join" } run=join>
            {is_first_owner.then(email)}
            <Field
                name="password"
                label="Password"
                control=Control::Line("password")
                autocomplete="new-password"
                hint="At least 10 characters."
            />
        </Form>
    }
}
