use leptos::prelude::*;
mod server;
pub use server::*;
pub const SEND_EVENT_PATH: &str = "/console/send_event";
#[component]
pub fn App() -> impl IntoView {
    use leptos_router::{components::*, path};
    view! {<Router><Routes fallback=|| "no"><Route path=path!("/") view=|| "hi"/></Routes></Router>}
}
pub fn shell(_: LeptosOptions) -> impl IntoView {
    view! {<!DOCTYPE html><html><head></head><body><App/></body></html>}
}
