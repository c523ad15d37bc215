use hookpost_model::views::Invitation;

use crate::{prelude::*, query::token_in_path};

#[component]
pub fn JoinPage() -> impl IntoView {
    let token = token_in_path();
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
    view! { <StandalonePage title="Create your account">{invitation.view(content)}</StandalonePage> }
}
