use crate::{look::Look, prelude::*};

/// Whose pages these are.
#[component]
pub fn Wordmark(#[prop(default = Look::get())] look: Look) -> impl IntoView {
    let logo = look.logo_path().map(|path| view! { <img src=path.to_owned() alt="" class="h-[1.5em] max-w-28 shrink-0 object-contain" /> });
    view! {
        <div class="flex min-w-0 items-center gap-2 font-semibold">
            {logo} <bdi class="truncate">{look.name().to_owned()}</bdi>
        </div>
    }
}
