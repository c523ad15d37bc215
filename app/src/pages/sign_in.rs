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
    view! { <StandalonePage title="Sign in">{has_owner.view(content)}</StandalonePage> }
}
