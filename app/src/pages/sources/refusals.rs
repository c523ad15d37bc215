//! The requests that a source has turned away.

use hookpost_model::{Code, SourceRefusal};

use crate::{calls::SourceDetail, prelude::*};

const SHOWN_AT_FIRST: usize = 5;

fn heading(code: Code) -> &'static str {
    match code {
        Code::BadSignature => "Wrong signature",
        Code::Stale => "Too old",
        Code::Unsigned => "Not signed",
        Code::TooLarge => "Too large",
        Code::MethodNotAllowed => "Not a POST",
        Code::Overloaded => "Too many at once",
        _ => "Not stored",
    }
}

/// Until a request is taken in again, or a new secret has mended it.
#[component]
pub fn LastRefusal(detail: Memo<SourceDetail>) -> impl IntoView {
    let last = Memo::new(move |_| {
        detail.with(
            |SourceDetail {
                 source, refusals, ..
             }| {
                refusals
                    .first()
                    .filter(|refusal| {
                        Some(refusal.at) > source.last_received_at
                            && (source.consecutive_refusals > 0
                                || refusal.code != hookpost_model::Code::BadSignature)
                    })
                    .cloned()
            },
        )
    });
    move || {
        last.get().map(|SourceRefusal { at, detail, .. }| {
            view! {
                <div role="status">
                    <Callout tone=Tone::Warn>
                        <p class="font-semibold">"The last request was refused, "<Time at />"."</p>
                        <p class="text-ink">{detail}</p>
                    </Callout>
                </div>
            }
        })
    }
}

#[component]
pub fn Refusals(detail: Memo<SourceDetail>) -> impl IntoView {
    let refusals = Memo::new(move |_| detail.read().refusals.clone());
    let shows_all = RwSignal::new(false);
    let item = |SourceRefusal {
                    at,
                    code,
                    detail,
                    header_names,
                    size,
                }| {
        view! {
            <li class="stack gap-1 px-4 py-3">
                <div class="cluster">
                    <Badge tone=Tone::Bad text=heading(code) />
                    <span class="hint">
                        <ExactTime at />
                        " · "
                        {words::bytes(size)}
                    </span>
                </div>
                <p>{detail}</p>
                <p class="hint font-mono">{header_names.join(", ")}</p>
            </li>
        }
    };
    let items = move || {
        refusals
            .get()
            .into_iter()
            .take(if shows_all.get() {
                usize::MAX
            } else {
                SHOWN_AT_FIRST
            })
            .map(item)
            .collect_view()
    };
    let has_more = Memo::new(move |_| refusals.read().len() > SHOWN_AT_FIRST);
    let actions = move || {
        move || {
            has_more.get().then(|| {
                view! {
                    <Toggle flag=shows_all class="small">
                        {move || if shows_all.get() { "Show fewer" } else { "Show all" }}
                    </Toggle>
                }
            })
        }
    };
    view! {
        <Show when=move || !refusals.read().is_empty()>
            <Section
                title="Refusals"
                lead="The latest 50, with the names of their headers. No body is kept."
                flush=true
                actions
            >
                <ul class="divide-y">{items}</ul>
            </Section>
        </Show>
    }
}
