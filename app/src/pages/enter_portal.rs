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
    let content = move |name: Memo<Option<String>>| {
        let Some(name) = name.get_untracked() else {
            return redirect(format!("/portal/embed/{}", token.get_value().expose()));
        };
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
    view! { <main class="p-4">{entered.view(|next| redirect(next.get_untracked()))}</main> }
}

fn redirect(path: String) -> AnyView {
    view! { <Redirect path /> }.into_any()
}

/// A tab of its own has cookies of its own, which no browser refuses.
#[component]
pub fn NoCookiePage() -> impl IntoView {
    let href = format!("/portal/enter/{}", token_in_path().get_value().expose());
    view! {
        <leptos_meta::Title text="Your webhooks" />
        <main class="p-4">
            <EmptyState
                icon=icons::LuCircleAlert
                title="Your webhooks cannot be shown here"
                text="This browser refuses the cookie that they need inside another site's page. The link works once, for 15 minutes. For another, reload the page around this."
            >
                <a class="button primary" href=href target="_blank" rel="external noopener">
                    "Open in a new tab"
                </a>
            </EmptyState>
        </main>
    }
}
