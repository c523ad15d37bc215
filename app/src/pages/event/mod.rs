//! One event, and who got it.

mod request;
mod verdict;

use std::collections::HashMap;

use hookpost_model::{Event, EventId, Problem, views::EventStory};
use verdict::VerdictItem;

use super::{LogQuery, WayBack};
use crate::prelude::*;

/// Those in trouble come first, and an application may have 1,000 endpoints.
const SHOWN_AT_FIRST: usize = 50;

fn remote_story(id: EventId) -> Remote<(EventStory, String)> {
    let console = Console::get();
    Remote::new(Refresh::EverySecond, move |is_first| {
        calls::read_event(console.scope(), id, is_first)
    })
}

pub fn event_page(id: EventId) -> AnyView {
    let way_back = WayBack::of_screen();
    remote_story(id).view(move |read| {
        view! {
            <PageHeader title="Event" back=way_back.or("log?view=events") />
            <Story read way_back />
        }
        .into_any()
    })
}

pub fn event_panel(id: EventId, way_back: WayBack, failed: fn(Problem) -> AnyView) -> AnyView {
    remote_story(id).view_or(
        move |read| view! { <Story read way_back /> }.into_any(),
        failed,
    )
}

#[component]
fn Story(read: Memo<(EventStory, String)>, way_back: WayBack) -> impl IntoView {
    let story = Memo::new(move |_| read.read().0.clone());
    let body = read.get_untracked().1;
    let console = Console::get();
    let Event {
        id,
        event_type,
        timestamp,
        subject,
        alias,
        channels,
        source_id,
        created_at,
        ..
    } = story.read_untracked().event.clone();
    let subject = subject.map(|subject| {
        let screen = LogQuery {
            of_events: true,
            subject: Some(subject.clone()),
            ..LogQuery::default()
        }
        .screen();
        view! {
            <Fact label="Subject">
                <a class="link" href=console.href(screen)>
                    <bdi>{subject}</bdi>
                </a>
            </Fact>
        }
    });
    let source_id = source_id.filter(|_| !console.scope().is_portal());
    let source =
        source_id.map(
            |source| match console.may(hookpost_model::Permission::ManageSources) {
                true => view! { <Id text=source.to_string() screen=format!("sources/{source}") /> }
                    .into_any(),
                false => view! { <Id text=source.to_string() /> }.into_any(),
            },
        );
    // The order is the first reading's, so that a row does not jump away when it is mended.
    let order: HashMap<_, _> = story
        .read_untracked()
        .verdicts
        .iter()
        .map(|verdict| verdict.endpoint)
        .zip(0..)
        .collect();
    let shows_all = RwSignal::new(false);
    let verdicts = move || {
        let mut verdicts = story.get().verdicts;
        verdicts.sort_by_cached_key(|verdict| {
            order.get(&verdict.endpoint).copied().unwrap_or(usize::MAX)
        });
        verdicts.truncate(if shows_all.get() {
            usize::MAX
        } else {
            SHOWN_AT_FIRST
        });
        verdicts
    };
    let count = Memo::new(move |_| story.read().verdicts.len());
    let deleted = Memo::new(move |_| story.read().deleted_endpoints);
    let below = move || match count.get() {
        0 if deleted.get() == 0 => view! {
            <EmptyState
                icon=icons::LuWebhook
                title="It went nowhere"
                text="There are no endpoints."
            />
        }
        .into_any(),
        count if count <= SHOWN_AT_FIRST => ().into_any(),
        count => {
            let label = move || {
                if shows_all.get() {
                    "Show fewer".into()
                } else {
                    format!("Show all {count}")
                }
            };
            view! {
                <div class="border-t px-4 py-3">
                    <Toggle flag=shows_all class="small">
                        {label}
                    </Toggle>
                </div>
            }
            .into_any()
        }
    };
    view! {
        <div class="card stack p-4">
            <h2 class="font-mono">{event_type}</h2>
            <Facts>
                <Fact label="Id">
                    <Id text=id.to_string() />
                </Fact>
                <Fact label="Published">
                    <Time at=created_at />
                </Fact>
                {subject}
                {source.map(|source| view! { <Fact label="Source">{source}</Fact> })}
                {alias_fact(alias)}
                {(!channels.is_empty())
                    .then(|| view! { <Fact label="Channels">{chips(&channels)}</Fact> })}
                {(timestamp != created_at)
                    .then(|| {
                        view! {
                            <Fact label="Happened">
                                <Time at=timestamp />
                            </Fact>
                        }
                    })}
            </Facts>
        </div>
        <Section title="Who got it" lead="Each endpoint, and why." flush=true>
            <ul class="divide-y">
                {keyed(
                    verdicts,
                    |verdict| verdict.endpoint,
                    move |verdict| view! { <VerdictItem event=id verdict way_back /> }.into_any(),
                )} {move || deleted_item(deleted.get())}
            </ul>
            {below}
        </Section>
        {source_id
            .filter(|_| console.sees_payloads())
            .map(|_| view! { <request::RequestAsItCame id /> })}
        <EventBody
            body
            lead=if source_id.is_some() {
                "What receivers get, unless their endpoint has a template, or passes the request through."
            } else {
                "What receivers get, unless their endpoint has a template."
            }
        />
    }
}

fn deleted_item(count: i64) -> Option<impl IntoView> {
    let text = match count {
        0 => return None,
        1 => "It was routed to 1 endpoint that has since been deleted, with the record of its attempts.".into(),
        _ => format!(
            "It was routed to {} endpoints that have since been deleted, with the record of their attempts.",
            words::number(count)
        ),
    };
    Some(view! {
        <li class="flex flex-wrap items-start gap-x-3 gap-y-1 px-4 py-3">
            <span class="w-32 shrink-0">
                <Badge tone=Tone::Plain text="Deleted" />
            </span>
            <p class="hint min-w-0 grow basis-64">{text}</p>
        </li>
    })
}
