use hookpost_model::{Secret, WaysIn, views::Invitation};

use super::sign_in::{or_with_a_password, single_sign_on};
use crate::{prelude::*, query::token_in_path};

#[component]
pub fn JoinPage() -> impl IntoView {
    let token = token_in_path();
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
        view! {
            <p>"You are invited as "<b>{email}</b>", with the role "<b>{role.as_str()}</b>"."</p>
            {ways_in.has_provider().then(|| single_sign_on(None))}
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
            fields.is_checked("heals"),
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
    let heals = || {
        view! {
            <Checkbox
                name="heals"
                label="Heal endpoints by itself"
                checked=true
                hint="An endpoint that failures switched off is tried again, and caught up once it answers. An outage of under five minutes sends no mail."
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
            {is_first_owner.then(heals)}
        </Form>
    }
}
