use crate::prelude::*;

#[component]
pub fn Password() -> impl IntoView {
    let console = Console::get();
    let change = async move |fields: Fields| {
        calls::change_password(
            console.scope(),
            fields.password("current"),
            fields.password("password"),
        )
        .await?;
        console.done("Your password is changed.");
        Ok(())
    };
    view! {
        <Section
            title="Your password"
            lead="Changing it signs you out everywhere else. It also ends the invitations, portal links and customers' visits that you made."
        >
            <div class="max-w-sm">
                <Form action="Change password" run=change resets=true>
                    <Field
                        name="current"
                        label="Current password"
                        control=Control::Line("password")
                        autocomplete="current-password"
                    />
                    <Field
                        name="password"
                        label="New password"
                        control=Control::Line("password")
                        autocomplete="new-password"
                        hint="At least 10 characters."
                    />
                </Form>
            </div>
        </Section>
    }
}
