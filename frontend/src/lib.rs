//! The console's WASM entry point.

#![recursion_limit = "256"]

#[wasm_bindgen::prelude::wasm_bindgen]
pub async fn hydrate() {
    console_error_panic_hook::set_once();
    hookpost_app::load_screens().await;
    leptos::mount::hydrate_body(hookpost_app::App);
}
