use leptos_router::components::Redirect;

use crate::{prelude::*, query::token_in_path};

/// Only the button uses the link up, so a chat program's preview does not.
#[component]
pub fn EnterPortalPage() -> impl IntoView {
    let token = token_in_path();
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
    view! { <StandalonePage title="Your webhooks">{name.view(content)}</StandalonePage> }
}

/// A frame's link is in no chat, so it needs no button.
#[component]
pub fn EnterFramePage() -> impl IntoView {
    let token = token_in_path();
    let entered = Remote::new(Refresh::Never, move |_| {
        calls::enter_frame(token.get_value())
    });
    let go_on = |scope: Memo<Scope>| {
        view! { <Redirect path=scope.read_untracked().href("endpoints") /> }.into_any()
    };
    view! { <main class="p-4">{entered.view(go_on)}</main> }
}
