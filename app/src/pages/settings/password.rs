use crate::prelude::*;

#[component]
pub fn PasswordPage() -> impl IntoView {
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
    console.visit.view(move |_| {
        view! {
            <Section title="Your password" lead="Changing it signs you out everywhere else.">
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
        .into_any()
    })
}
