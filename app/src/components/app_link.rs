use hookpost_model::AppId;

use crate::prelude::*;

/// A link to a screen that may be another application's. That loads a new document, since each keeps its scope.
#[component]
pub fn AppLink(
    app: AppId,
    #[prop(into)] screen: String,
    #[prop(default = "link")] class: &'static str,
    children: Children,
) -> impl IntoView {
    let console = Console::get();
    let is_here = console.shows(app);
    let href = if is_here {
        console.href(screen)
    } else {
        Scope::App(app.to_string()).href(screen)
    };
    view! {
        <a class=class href=href rel=(!is_here).then_some("external")>
            {children()}
        </a>
    }
}
