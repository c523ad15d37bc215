use std::collections::HashMap;

use hookpost_model::{
    DeliveryStatus, Event, EventId, Timestamp,
    views::{EndpointVerdict, EventStory, RoutingVerdict},
};

use super::{LogQuery, explain};
use crate::prelude::*;

/// Those in trouble come first, and an application may have 1,000 endpoints.
const SHOWN_AT_FIRST: usize = 50;

pub fn event_page(id: EventId) -> AnyView {
    let console = Console::get();
    Remote::new(Refresh::EverySecond, move |is_first| {
        calls::read_event(console.scope(), id, is_first)
    })
    .view(|read| {
        view! { <Story story=Memo::new(move |_| read.read().0.clone()) body=read.get().1 /> }
            .into_any()
    })
}

#[component]
fn Story(story: Memo<EventStory>, body: String) -> impl IntoView {
    let console = Console::get();
    let Event {
        id,
        event_type,
        timestamp,
        subject,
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
    let below = move || match count.get() {
        0 => view! {
            <EmptyState
                icon=icons::LuWebhook
                title="It went nowhere"
                text="This application has no endpoints."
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
        <PageHeader title="Event" back=("Log", "log?view=events".into()) />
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
        <Section
            title="Who got it"
            lead="Each of this application's endpoints, and why."
            flush=true
        >
            <ul class="divide-y">
                {keyed(
                    verdicts,
                    |verdict| verdict.endpoint,
                    |verdict| view! { <VerdictItem verdict /> }.into_any(),
                )}
            </ul>
            {below}
        </Section>
        <EventBody body />
    }
}

#[component]
fn VerdictItem(verdict: Memo<EndpointVerdict>) -> impl IntoView {
    let console = Console::get();
    let first = verdict.get_untracked();
    let readiness = Memo::new(move |_| Readiness::from(&*verdict.read()));
    let actions = match first.verdict {
        RoutingVerdict::Routed(first) => {
            let href = console.href(format!("deliveries/{}", first.id));
            let delivery = Memo::new(move |_| match &verdict.read().verdict {
                RoutingVerdict::Routed(delivery) => delivery.clone(),
                _ => first.clone(),
            });
            Some(view! {
                <a class="button small" href=href>
                    "See attempts"
                </a>
                <ReplayButton delivery readiness class="small" />
            })
        }
        _ => None,
    };
    view! {
        <li class="flex flex-wrap items-start gap-x-3 gap-y-1 px-4 py-3">
            <span class="w-32 shrink-0">{move || badge(&verdict.read().verdict)}</span>
            <div class="min-w-0 grow basis-64">
                <a
                    class="link block truncate font-mono text-sm"
                    href=console.href(format!("endpoints/{}", first.endpoint))
                >
                    {first.url}
                </a>
                <p class="hint">{move || reason(&verdict.read(), console.now())}</p>
            </div>
            <div class="cluster">{actions}</div>
        </li>
    }
}

fn badge(verdict: &RoutingVerdict) -> AnyView {
    let text = match verdict {
        RoutingVerdict::Routed(delivery) => return delivery_badge(delivery),
        RoutingVerdict::AddedLater => "Added later",
        RoutingVerdict::NotSubscribed => "Not subscribed",
        RoutingVerdict::SubscriptionsChanged | RoutingVerdict::TestOfAnother => "Not sent",
    };
    view! { <Badge tone=Tone::Plain text /> }.into_any()
}

fn reason(judged: &EndpointVerdict, now: Timestamp) -> String {
    let delivery = match &judged.verdict {
        RoutingVerdict::Routed(delivery) => delivery,
        RoutingVerdict::AddedLater => return "The endpoint did not exist yet.".into(),
        RoutingVerdict::NotSubscribed => {
            return "It is not subscribed to this type of event.".into();
        }
        RoutingVerdict::SubscriptionsChanged => {
            return "It was not subscribed then. Its subscriptions have changed since.".into();
        }
        RoutingVerdict::TestOfAnother => {
            return "This was a test or a sample, meant for another endpoint alone.".into();
        }
    };
    let attempts = words::count(delivery.attempts, "attempt");
    let cause = delivery
        .error
        .map(|error| explain::cause(error, delivery.response_code, None, None).what)
        .unwrap_or_default();
    let hold_ends = Readiness::from(judged).hold_ends(now);
    match delivery.status {
        DeliveryStatus::Delivered if delivery.error.is_some() => {
            format!("It arrived. Sending it again failed. {cause}")
        }
        DeliveryStatus::Delivered => format!("It arrived, in {attempts}."),
        DeliveryStatus::Missed => "The endpoint was off when the event came.".into(),
        DeliveryStatus::Abandoned => format!("Given up after {attempts}. {cause}"),
        DeliveryStatus::Pending if !judged.active => {
            format!("It waits for the endpoint to be switched on. {cause}")
        }
        DeliveryStatus::Pending if let Some(end) = hold_ends => {
            let ends = words::relative(end, now);
            format!("The receiver asked for a pause (429). The hold ends {ends}.")
        }
        DeliveryStatus::Pending if delivery.attempts == 0 => "It is on its way.".into(),
        DeliveryStatus::Pending => format!("It will be tried again. {cause}"),
    }
}
