use hookpost_model::{Logo, limits};
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlInputElement};

use crate::{console::Tab, prelude::*};

/// `set_logo` gets a `data:` URL, or nothing to remove the logo.
#[component]
pub fn LogoField(has_logo: Signal<bool>, set_logo: Callback<Option<String>>) -> impl IntoView {
    let hydrated = Tab::get().hydrated;
    let refusal = RwSignal::new(None::<String>);
    let choose = move |event: web_sys::Event| {
        let file =
            fields_of(&event).and_then(|fields| fields.0.get("logo").dyn_into::<Blob>().ok());
        // So that choosing the same file again counts as a change.
        event_target::<HtmlInputElement>(&event).set_value("");
        let Some(file) = file else {
            return;
        };
        spawn_local(async move {
            let logo = Logo::of(start_of(&file).await.unwrap_or_default());
            refusal.try_set(logo.as_ref().err().map(|problem| problem.detail.clone()));
            if let Ok(logo) = logo {
                set_logo.try_run(Some(logo.data_url()));
            }
        });
    };
    view! {
        <div class="flex flex-col gap-1">
            <span class="text-sm font-medium">"Logo"</span>
            <div class="cluster">
                <label class="button relative focus-within:outline-2 focus-within:outline-offset-2 focus-within:outline-accent">
                    "Choose an image"
                    <input
                        type="file"
                        name="logo"
                        accept="image/png,image/jpeg,image/svg+xml"
                        class="sr-only"
                        disabled=move || !hydrated.get()
                        on:change=choose
                    />
                </label>
                <Show when=move || has_logo.get()>
                    <button
                        type="button"
                        class="button"
                        disabled=move || !hydrated.get()
                        on:click=move |_| set_logo.run(None)
                    >
                        "Remove the logo"
                    </button>
                </Show>
            </div>
            <div class="hint">
                {move || {
                    refusal
                        .get()
                        .map(|detail| {
                            view! {
                                <p role="alert" class="font-medium text-bad">
                                    {detail}
                                </p>
                            }
                        })
                }} "A PNG, JPEG or SVG of at most 100 KiB."
            </div>
        </div>
    }
}

/// All of a file that may be a logo, and enough of a larger one to tell that it is too large.
async fn start_of(file: &Blob) -> Option<Vec<u8>> {
    let start = file
        .slice_with_i32_and_i32(0, limits::LOGO_BYTES as i32 + 1)
        .ok()?;
    let buffer = start.array_buffer().await.ok()?;
    Some(js_sys::Uint8Array::new(&buffer).to_vec())
}
