use hookpost_model::{Brand, Color};
use web_sys::HtmlElement;

use crate::{look::Look, prelude::*};

/// A corner of the portal, in both themes.
#[component]
pub fn Preview(brand: RwSignal<Brand>) -> impl IntoView {
    let element: NodeRef<leptos::html::Div> = NodeRef::new();
    Effect::new(move || {
        let tokens = brand.read().color.into_iter().flat_map(Color::tokens);
        let properties: String = tokens
            .map(|(name, value)| format!("{name}: {value};"))
            .collect();
        // The page's security policy allows no `style` attribute, but it allows this.
        if let Some(element) = element.get() {
            HtmlElement::style(&element).set_css_text(&properties);
        }
    });
    let sample = move |scheme: &str| {
        view! {
            <div class=format!("{scheme} card flex bg-canvas text-ink") inert>
                <div class="stack w-40 shrink-0 gap-2 border-r bg-surface p-3">
                    {move || {
                        view! {
                            <Wordmark look=Look {
                                brand: brand.get(),
                                ..Look::default()
                            } />
                        }
                    }} <div class="navigation">
                        <a aria-current="page">
                            <Icon icon=icons::LuWebhook />
                            "Endpoints"
                        </a>
                        <a>
                            <Icon icon=icons::LuScrollText />
                            "Log"
                        </a>
                    </div>
                </div>
                <div class="stack grow items-start gap-2 p-3">
                    <b>"Endpoints"</b>
                    <span class="link max-w-full truncate font-mono text-sm">
                        "example.com/hooks"
                    </span>
                    <span class="button primary">"Add endpoint"</span>
                </div>
            </div>
        }
    };
    view! {
        <Captioned title="Preview">
            <div class="stack gap-3" node_ref=element data-testid="preview">
                {sample("scheme-light")}
                {sample("scheme-dark")}
            </div>
        </Captioned>
    }
}
