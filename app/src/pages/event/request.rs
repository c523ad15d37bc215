//! The request that an event came in.

use hookpost_model::{EventId, ReceivedRequest};
use leptos::task::spawn_local;

use crate::prelude::*;

/// It never changes and may be large, so it is read once, by the browser.
#[component]
pub fn RequestAsItCame(id: EventId) -> impl IntoView {
    let console = Console::get();
    let request = RwSignal::new(None::<Outcome<ReceivedRequest>>);
    Effect::new(move || {
        let reading = calls::read_received_request(console.scope(), id);
        spawn_local(async move { _ = request.try_set(Some(reading.await)) });
    });
    let shown = move || match request.get() {
        None => view! { <p class="hint">"Loading…"</p> }.into_any(),
        Some(Err(Failure(problem))) => {
            view! { <p class="hint">"It cannot be shown. "{problem.detail}</p> }.into_any()
        }
        Some(Ok(ReceivedRequest {
            headers,
            body,
            is_base64,
            ..
        })) => {
            let head = String::from_iter(
                headers
                    .iter()
                    .map(|(name, value)| format!("{name}: {value}\n")),
            );
            view! {
                <CodeBlock text=format!("{head}\n{body}") what="request" />
                {is_base64
                    .then(|| {
                        view! {
                            <p class="hint">"The body is not text, and is shown in base64."</p>
                        }
                    })}
            }
            .into_any()
        }
    };
    view! {
        <Section
            title="The request as it came"
            lead="Less its cookies, signatures and tokens. Of an array, this event's item alone."
        >
            {shown}
        </Section>
    }
}
