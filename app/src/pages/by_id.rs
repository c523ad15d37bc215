use hookpost_model::Problem;

use crate::prelude::*;

/// Builds the screen anew for each id, so that nothing typed for one thing is shown for another.
pub fn by_id<Id: std::str::FromStr + 'static>(screen: fn(Id) -> AnyView) -> impl IntoView {
    let params = leptos_router::hooks::use_params_map();
    let build = move |text: String| match text.parse() {
        Ok(id) => screen(id),
        Err(_) => {
            view! { <ErrorState problem=Failure::from(Problem::not_found("page")).0 /> }.into_any()
        }
    };
    view! { <For each=move || params.read().get("id") key=String::clone children=build /> }
}
