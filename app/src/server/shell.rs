use hookpost_model::{Color, Theme};
use http::{HeaderValue, header::CONTENT_SECURITY_POLICY, request::Parts};
use leptos::{
    nonce::{Nonce, use_nonce},
    prelude::*,
};
use leptos_axum::ResponseOptions;
use leptos_meta::MetaTags;

use super::{engine, look::Place};
use crate::{App, look::Look};

/// The document around the console.
pub fn shell(options: LeptosOptions) -> impl IntoView {
    let place = with_context(|parts: &Parts| Place::of(parts.uri.path())).unwrap_or(Place::Console);
    let nonce = use_nonce().expect("leptos_axum gives every page a nonce");
    expect_context::<ResponseOptions>()
        .insert_header(CONTENT_SECURITY_POLICY, security_policy(place, &nonce));
    let look = Look::of_request();
    let is_framed = place == Place::Frame;
    let colors = look
        .brand
        .color
        .map(|color| view! { <style nonce=nonce.to_string() inner_html=style_of(color)></style> });
    view! {
        <!DOCTYPE html>
        <html
            lang="en"
            class=is_framed.then_some("framed")
            data-theme=look.options.theme.map(Theme::as_str)
        >
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="icon" href=look.logo_path().unwrap_or("data:,").to_owned() />
                <link rel="stylesheet" href="/pkg/hookpost.css" />
                {colors}
                {is_framed.then(|| view! { <script type="module" src="/frame.js"></script> })}
                <HydrationScripts options />
                <MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

fn security_policy(place: Place, nonce: &Nonce) -> HeaderValue {
    let origins = engine().config().portal_origins.join(" ");
    let may_be_framed = matches!(place, Place::Portal | Place::Frame) && !origins.is_empty();
    let ancestors = if may_be_framed { &origins } else { "'none'" };
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; style-src 'self' 'nonce-{nonce}'; \
        img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors {ancestors}"
    );
    HeaderValue::try_from(policy).expect("a nonce and origins are ASCII")
}

fn style_of(color: Color) -> String {
    let properties = color
        .tokens()
        .map(|(name, value)| format!("{name}: {value};"));
    format!(":root {{ {} }}", properties.concat())
}
