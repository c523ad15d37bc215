//! What only a browser can do. Call these from effects and event handlers, which never run on the server.

use leptos::ev;
use std::time::Duration;

use hookpost_model::Timestamp;
use js_sys::Date;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};

/// Runs `tick` once a second while the tab is visible and the component lives.
pub fn every_second(tick: impl Fn() + Clone + 'static) {
    Effect::new(move || {
        let tick = tick.clone();
        let timer = set_interval_with_handle(
            move || {
                if !document().hidden() {
                    tick();
                }
            },
            Duration::from_secs(1),
        )
        .ok();
        on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
    });
}

pub fn now() -> Timestamp {
    Timestamp::from_millis(Date::now() as i64)
}

/// Text that no other call, in any browser, is likely to give. It is not fit for a secret.
pub fn unique_text() -> String {
    format!(
        "{:x}-{:x}",
        now().millis(),
        js_sys::Math::random().to_bits()
    )
}

fn date(time: Timestamp) -> Date {
    Date::new(&JsValue::from_f64(time.millis() as f64))
}

/// The exact time where the reader is, with the zone's offset but not its long name.
pub fn local_time(time: Timestamp) -> String {
    let text = String::from(date(time).to_string());
    text.split(" (").next().unwrap_or_default().into()
}

/// The value of a `datetime-local` input.
pub fn to_time_input(time: Timestamp) -> String {
    wall_time(time)
        .chars()
        .take("2026-01-02T03:04".len())
        .collect()
}

/// What a clock on the reader's wall shows then, and its offset: `2026-01-02T04:04:05.678+01:00`.
pub fn wall_time(time: Timestamp) -> String {
    let minutes = -date(time).get_timezone_offset() as i64;
    let shifted = Timestamp::from_millis(time.millis() + minutes * 60_000).to_string();
    let sign = if minutes < 0 { '-' } else { '+' };
    match minutes.abs() {
        0 => shifted,
        minutes => shifted.replace(
            'Z',
            &format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60),
        ),
    }
}

pub fn from_time_input(value: &str) -> Option<Timestamp> {
    Some(Date::parse(value))
        .filter(|millis| millis.is_finite())
        .map(|millis| Timestamp::from_millis(millis as i64))
}

/// One spelling for all that mean the same URL. Text that is no URL stays as it is.
pub fn normal_url(text: &str) -> String {
    web_sys::Url::new(text).map_or_else(|_| text.into(), |url| url.href())
}

pub fn origin(url: &str) -> Option<String> {
    web_sys::Url::new(url).ok().map(|url| url.origin())
}

/// Loads a page afresh. Whatever changes who is signed in, or which application is shown, goes this way.
pub fn load(url: &str) {
    _ = window().location().assign(url);
}

/// Whether it worked. Browsers offer no clipboard to a page on plain `http`, unless it is on loopback.
pub async fn copy(text: &str) -> bool {
    window().is_secure_context()
        && window()
            .navigator()
            .clipboard()
            .write_text(text)
            .await
            .is_ok()
}

pub fn download_json(file_name: &str, json: &str) {
    let Ok(link) = document().create_element("a") else {
        return;
    };
    let link: web_sys::HtmlAnchorElement = link.unchecked_into();
    link.set_href(&format!(
        "data:application/json,{}",
        js_sys::encode_uri_component(json)
    ));
    link.set_download(file_name);
    link.click();
}

pub fn focus(element: &web_sys::Element) {
    _ = element.unchecked_ref::<web_sys::HtmlElement>().focus();
}

/// Scrolls no further than it takes.
pub fn bring_into_view(element: &web_sys::Element) {
    let options = web_sys::ScrollIntoViewOptions::new();
    options.set_block(web_sys::ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

/// By the second click of a double click, something else may stand under the pointer.
pub fn is_repeated(click: &ev::MouseEvent) -> bool {
    click.detail() > 1
}

/// The nearest element around the event's target that fits the selector.
pub fn around_target(event: &web_sys::Event, selector: &str) -> Option<web_sys::Element> {
    let target: web_sys::Element = event.target()?.dyn_into().ok()?;
    target.closest(selector).ok()?
}

/// Hears of such events before anything else does, for as long as the document lives.
pub fn listen_first(name: &str, listener: impl Fn(web_sys::Event) + 'static) {
    let listener = wasm_bindgen::closure::Closure::<dyn Fn(_)>::new(listener).into_js_value();
    _ = window().add_event_listener_with_callback_and_bool(name, listener.unchecked_ref(), true);
}
