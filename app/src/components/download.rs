use crate::{calls::Download, prelude::*};

/// The browser saves the rows as they come, so their number is no matter.
#[component]
pub fn DownloadLink(
    #[prop(into)] what: Signal<Option<Download>>,
    #[prop(default = "Export")] label: &'static str,
) -> impl IntoView {
    let console = Console::get();
    move || {
        // The portal learns its application as it hydrates.
        console.tab.hydrated.track();
        let href = what.get()?.href(console.scope());
        Some(view! {
            <a
                class="button"
                href=href
                rel="external"
                download=""
                title="Every row that matches, as CSV"
            >
                <Icon icon=icons::LuDownload />
                {label}
            </a>
        })
    }
}
