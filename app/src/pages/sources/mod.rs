//! Sources: where other senders' webhooks come in.

mod form;
mod refusals;
mod source;

use hookpost_model::{FAILING_AT, ProviderGuide, Source};

pub use self::{form::NewSourcePage, source::source_page};
use crate::prelude::*;

#[component]
pub fn SourcesPage() -> impl IntoView {
    let console = Console::get();
    let add = move || {
        view! {
            <a class="button primary" href=console.href("sources/new")>
                <Icon icon=icons::LuPlus />
                "Add source"
            </a>
        }
    };
    Remote::new(Refresh::EveryFewSeconds, move |_| calls::read_sources(console.scope())).view(move |read| {
        let guides = read.get_untracked().1;
        let is_empty = Memo::new(move |_| read.read().0.is_empty());
        let list = move || match is_empty.get() {
            true => view! {
                <EmptyState
                    icon=icons::LuImport
                    title="No sources yet"
                    text="Give Stripe, GitHub or another provider a URL here in place of your own. Your handler and its secret stay as they are, and gain retries, replay and a log."
                >
                    {add()}
                </EmptyState>
            }.into_any(),
            false => {
                let guides = guides.clone();
                let row = move |source: Memo<Source>| {
                    let title = title_of(&source.read_untracked().provider, &guides);
                    (move || row(source.get(), title.clone())).into_any()
                };
                view! {
                    <Table headings=&[
                        "Source",
                        "Provider",
                        "State",
                        "Last request",
                    ]>{keyed(move || read.get().0, |source| source.id, row)}</Table>
                }.into_any()
            }
        };
        view! {
            <PageHeader
                title="Sources"
                lead="Other senders' webhooks: verified, kept and passed on."
            >
                {move || (!is_empty.get()).then(add)}
            </PageHeader>
            <div class="card">{list}</div>
        }.into_any()
    })
}

fn title_of(provider: &str, guides: &[ProviderGuide]) -> String {
    guides
        .iter()
        .find(|guide| guide.name == provider)
        .map_or(provider, |guide| &guide.title)
        .into()
}

fn row(source: Source, provider: String) -> AnyView {
    let badge = badge(&source);
    view! {
        <tr>
            <td class="elastic">
                <a
                    class="link font-medium"
                    href=Console::get().href(format!("sources/{}", source.id))
                >
                    <bdi>{source.name}</bdi>
                </a>
            </td>
            <td class="snug">{provider}</td>
            <td class="snug">{badge}</td>
            <td class="snug text-muted">
                {source.last_received_at.map(|at| view! { <Time at /> })}
            </td>
        </tr>
    }
    .into_any()
}

fn badge(source: &Source) -> AnyView {
    let (tone, text) = match source.consecutive_refusals {
        _ if !source.active => (Tone::Plain, "Paused".into()),
        _ if !source.has_secret => (Tone::Warn, "Needs its secret".into()),
        0 if source.last_received_at.is_none() => (Tone::Info, "Waiting".into()),
        0 => (Tone::Good, "Receiving".into()),
        count => (
            if count < FAILING_AT {
                Tone::Warn
            } else {
                Tone::Bad
            },
            format!("Refused the last {}", words::number(count)),
        ),
    };
    view! { <Badge tone text /> }.into_any()
}
