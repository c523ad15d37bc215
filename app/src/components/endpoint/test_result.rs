use std::time::Duration;

use hookpost_model::{Delivery, views::EndpointCard};

use crate::{pages::explain, prelude::*};

/// After this, a result says too little about how the receiver is now.
const SHOWN_FOR: Duration = Duration::from_secs(120);

/// What the last "Send test" gave. It goes when it is old, or when the endpoint's state has changed.
#[component]
pub fn TestResult(
    card: Memo<EndpointCard>,
    tested: RwSignal<Option<(Delivery, Option<String>)>>,
) -> impl IntoView {
    let console = Console::get();
    let target = target_of(card);
    let state = Memo::new(move |_| {
        let endpoint = &card.read().endpoint;
        (
            target.get(),
            endpoint.active,
            endpoint.consecutive_failures > 0,
        )
    });
    Effect::watch(move || state.get(), move |_, _, _| tested.set(None), false);
    let fresh = Memo::new(move |_| {
        tested
            .get()
            .filter(|(test, _)| console.now().since(test.created_at) < SHOWN_FOR)
    });
    let result = move || {
        let (test, error_detail) = fresh.get()?;
        let (tone, verdict, detail) = match test.error {
            None if card.read_untracked().endpoint.destination.is_some() => {
                (Tone::Good, "was delivered", "The service has it.".into())
            }
            None => (
                Tone::Good,
                "was delivered",
                format!(
                    "The receiver answered {}.",
                    response_of(test.response_code, None)
                ),
            ),
            Some(error) => (
                Tone::Bad,
                "failed",
                explain::cause(error, test.response_code, error_detail.as_deref(), None).what,
            ),
        };
        let href = console.href(format!("deliveries/{}", test.id));
        Some(view! {
            <div class="px-4 pb-4">
                <Callout tone>
                    <p>
                        "The test "{verdict}" "
                        // Or a screen reader would read the result out again each second.
                        <span aria-live="off">
                            <Time at=test.created_at />
                        </span> ". "{detail}" " <a class="link" href=href>
                            "See the request"
                        </a>
                    </p>
                </Callout>
            </div>
        })
    };
    view! { <div role="status">{result}</div> }
}
