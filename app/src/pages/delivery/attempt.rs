//! One attempt in a delivery's timeline.

use std::collections::BTreeMap;

use hookpost_model::{Attempt, AttemptError, DeliveryId};
use leptos::task::spawn_local;

use crate::{
    look::Look,
    pages::explain::{self, Cause},
    prelude::*,
};

pub fn cause_of(attempt: &Attempt) -> Option<Cause> {
    let location = attempt.response_headers.get("location").map(String::as_str);
    Some(explain::cause(
        attempt.error?,
        attempt.response_code,
        attempt.error_detail.as_deref(),
        location,
    ))
}

/// Why Hookpost itself made no request, where it made none.
pub fn obstacle_of(attempt: &Attempt) -> Option<String> {
    let is_unsent = matches!(
        attempt.error,
        Some(AttemptError::Template | AttemptError::Filter | AttemptError::Auth)
    );
    attempt.error_detail.clone().filter(|_| is_unsent)
}

#[component]
pub fn AttemptItem(
    delivery: DeliveryId,
    attempt: Attempt,
    is_templated: bool,
    starts_open: bool,
) -> impl IntoView {
    let Attempt {
        number,
        trigger,
        started_at,
        duration_ms,
        response_code,
        error,
        ..
    } = attempt;
    let open = RwSignal::new(starts_open);
    let (details, follow) = follow_details(open);
    let advice = cause_of(&attempt).map(|Cause { what, next }| {
        view! { <p class="mt-2">{what}" "<span class="text-muted">{next}</span></p> }
    });
    let content = match obstacle_of(&attempt) {
        Some(obstacle) => captioned_code("Cause", obstacle),
        None if error == Some(AttemptError::Erased) => ().into_any(),
        None => {
            let body = (is_templated && Console::get().sees_payloads())
                .then(|| view! { <SentBody delivery number open /> });
            (exchange(attempt), body).into_any()
        }
    };
    view! {
        <li class="relative pb-4 pl-5 last:pb-0">
            <span class="absolute top-1.5 -left-1.5 size-3 rounded-full border-2 border-surface bg-edge"></span>
            <details open=starts_open node_ref=details on:toggle=move |_| follow()>
                <summary>
                    <b class="mr-2">"Attempt "{number}</b>
                    <Badge
                        tone=if error.is_some() { Tone::Bad } else { Tone::Good }
                        text=response_of(response_code, error)
                    />
                    <span class="hint ml-2">
                        <ExactTime at=started_at />
                        " · "
                        {words::milliseconds(duration_ms)}
                        " · "
                        {trigger.as_str()}
                    </span>
                </summary>
                {advice}
                <div class="stack mt-2 gap-3">{content}</div>
            </details>
        </li>
    }
}

fn exchange(mut attempt: Attempt) -> impl IntoView {
    // A message to a queue or a store has only its attributes.
    let verb = if attempt.request_headers.contains_key("content-type") {
        "POST"
    } else {
        "To"
    };
    if Look::get().is_branded() {
        attempt.request_headers.remove("user-agent");
    }
    let lines = |headers: BTreeMap<String, String>| {
        headers
            .iter()
            .map(|(name, value)| format!("\n{name}: {value}"))
            .collect::<String>()
    };
    let request = format!("{verb} {}{}", attempt.url, lines(attempt.request_headers));
    let response = match attempt.response_code {
        Some(code) if !Console::get().sees_payloads() => {
            format!("HTTP {code}\n\nThe rest is hidden from you.")
        }
        Some(code) => format!(
            "HTTP {code}{}\n\n{}",
            lines(attempt.response_headers),
            attempt.response_body.unwrap_or_default()
        ),
        None => attempt
            .error_detail
            .unwrap_or_else(|| "The broker has confirmed it.".into()),
    };
    view! {
        <div class="exchange">
            {captioned_code("Request", request)} {captioned_code("Response", response)}
        </div>
    }
}

fn captioned_code(title: &'static str, text: String) -> AnyView {
    view! {
        <Captioned title>
            <CodeBlock text what=title />
        </Captioned>
    }
    .into_any()
}

/// It is rendered anew and may be a megabyte, so it is read only once its attempt is opened. After
/// a failure, opening that again tries again.
#[component]
fn SentBody(delivery: DeliveryId, number: i64, open: RwSignal<bool>) -> impl IntoView {
    const TITLE: &str = "Body as sent";
    let console = Console::get();
    let body = RwSignal::new(None::<Outcome<String>>);
    Effect::new(move || {
        let is_read = matches!(*body.read_untracked(), Some(Ok(_)));
        if open.get() && !is_read {
            let reading = calls::read_sent_body(console.scope(), delivery, number);
            spawn_local(async move {
                body.try_set(Some(reading.await));
            });
        }
    });
    let shown = move || match body.get() {
        None => view! { <p class="hint">"Loading…"</p> }.into_any(),
        Some(Ok(text)) => view! { <CodeBlock text what=TITLE /> }.into_any(),
        Some(Err(Failure(problem))) => {
            view! { <p class="hint">"It cannot be shown. "{problem.detail}</p> }.into_any()
        }
    };
    view! { <Captioned title=TITLE>{shown}</Captioned> }
}
