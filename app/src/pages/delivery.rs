use std::collections::BTreeMap;

use hookpost_model::{
    Attempt, Delivery, DeliveryId, DeliveryStatus, Permission, Problem, views::DeliveryStory,
};

use super::{
    explain::{self, Cause},
    log::WayBack,
};
use crate::prelude::*;

fn remote_story(id: DeliveryId) -> Remote<(DeliveryStory, String)> {
    let console = Console::get();
    Remote::new(Refresh::EverySecond, move |is_first| {
        calls::read_delivery(console.scope(), id, is_first)
    })
}

pub fn delivery_page(id: DeliveryId) -> AnyView {
    let way_back = WayBack::of_screen();
    remote_story(id).view(move |read| {
        let story = Memo::new(move |_| read.read().0.clone());
        view! {
            <PageHeader title="Delivery" back=way_back.or("log")>
                <Actions story />
            </PageHeader>
            <Story story body=read.get().1 way_back />
        }
        .into_any()
    })
}

pub fn delivery_panel(
    id: DeliveryId,
    way_back: WayBack,
    failed: fn(Problem) -> AnyView,
) -> AnyView {
    let screen = move |read: Memo<(DeliveryStory, String)>| {
        let story = Memo::new(move |_| read.read().0.clone());
        view! {
            <div class="cluster not-has-[button]:hidden">
                <Actions story />
            </div>
            <Story story body=read.get().1 way_back />
        }
        .into_any()
    };
    remote_story(id).view_or(screen, failed)
}

#[component]
fn Actions(story: Memo<DeliveryStory>) -> impl IntoView {
    let console = Console::get();
    let delivery = Memo::new(move |_| story.read().logged.delivery.clone());
    let readiness = Memo::new(move |_| Readiness::from(&story.read().logged));
    let status = Memo::new(move |_| delivery.read().status);
    let id = delivery.read_untracked().id;
    let resend = async move || {
        let held = hold_notice(console, readiness.get_untracked());
        calls::replay_delivery(console.scope(), id, true).await?;
        match held {
            Some(notice) => console.tab.announce(Tone::Info, notice),
            None => console.done("It is being sent once more."),
        }
        Ok(())
    };
    let may_resend = move || {
        status.get() == DeliveryStatus::Delivered
            && readiness.get().is_active
            && console.may(Permission::Manage)
    };
    view! {
        <ReplayButton delivery readiness class="primary" />
        {move || may_resend().then(|| view! { <Button run=resend>"Send again"</Button> })}
    }
}

#[component]
fn Story(story: Memo<DeliveryStory>, body: String, way_back: WayBack) -> impl IntoView {
    let console = Console::get();
    let delivery = Memo::new(move |_| story.read().logged.delivery.clone());
    let readiness = Memo::new(move |_| Readiness::from(&story.read().logged));
    let status = Memo::new(move |_| delivery.read().status);
    let Delivery {
        id,
        event_id,
        event_type,
        webhook_id,
        subject,
        created_at,
        ..
    } = delivery.get_untracked();
    let url = move || {
        let logged = &story.read().logged;
        logged.sent_to.as_ref().unwrap_or(&logged.url).clone()
    };
    let moved = move || {
        let logged = &story.read().logged;
        moved_notice(logged.sent_to.as_deref(), &logged.url)
    };
    let subject = subject.map(|subject| {
        view! {
            <Fact label="Subject">
                <bdi>{subject}</bdi>
            </Fact>
        }
    });
    let event_screen = untrack(|| way_back.via(&format!("events/{event_id}")));
    let unlisted = move || {
        let more = delivery.read().attempts - story.read().attempts.len() as i64;
        (more > 0).then(
            || view! { <p class="hint">{words::count(more, "earlier attempt")}" can be read through the API."</p> },
        )
    };
    view! {
        <div class="card stack p-4">
            <div class="cluster">
                <h2 class="min-w-0 font-mono">{event_type}</h2>
                {move || delivery_badge(&delivery.read())}
            </div>
            {move || diagnosis(&story.read())}
            <Facts>
                <Fact label="Endpoint">
                    <a
                        class="link line-clamp-2 font-mono text-sm"
                        href=console.href(format!("endpoints/{webhook_id}"))
                    >
                        {url}
                    </a>
                    {moved}
                </Fact>
                <Fact label="Event">
                    <Id text=event_id.to_string() screen=event_screen />
                </Fact>
                {subject}
                <Fact label="Delivery">
                    <Id text=id.to_string() />
                </Fact>
                <Fact label="Created">
                    <Time at=created_at />
                </Fact>
                <Fact label="Attempts">{move || delivery.read().attempts}</Fact>
                {move || {
                    (status.get() == DeliveryStatus::Pending)
                        .then(|| {
                            view! {
                                <Fact label="Next try">
                                    <NextTry delivery readiness />
                                </Fact>
                            }
                        })
                }}
            </Facts>
        </div>
        <Section title="Attempts" lead="Newest first.">
            {move || {
                story
                    .read()
                    .attempts
                    .is_empty()
                    .then(|| view! { <p class="text-muted">"No request has been made yet."</p> })
            }}
            <ol class="ml-1.5 border-l">
                {keyed(
                    move || story.get().attempts,
                    |attempt| attempt.number,
                    move |attempt| {
                        let is_latest = attempt.read_untracked().number
                            >= delivery.read_untracked().attempts;
                        attempt_item(attempt.get_untracked(), is_latest).into_any()
                    },
                )}
            </ol>
            {unlisted}
        </Section>
        <EventBody body />
    }
}

fn cause_of(attempt: &Attempt) -> Option<Cause> {
    let location = attempt.response_headers.get("location").map(String::as_str);
    Some(explain::cause(
        attempt.error?,
        attempt.response_code,
        attempt.error_detail.as_deref(),
        location,
    ))
}

/// Why it has not arrived, and what to do.
fn diagnosis(DeliveryStory { logged, attempts }: &DeliveryStory) -> Option<AnyView> {
    let missed = || Cause {
        what: "The endpoint was off when this event came.".into(),
        next: "It is sent only if you replay it, or catch the endpoint up.",
    };
    let (tone, Cause { what, next }) = match logged.delivery.status {
        DeliveryStatus::Delivered => {
            let Cause { what, next } = cause_of(attempts.first()?)?;
            let what = format!("It was delivered, but sending it again failed. {what}");
            (Tone::Warn, Cause { what, next })
        }
        DeliveryStatus::Missed => (Tone::Warn, missed()),
        DeliveryStatus::Pending => (Tone::Warn, cause_of(attempts.first()?)?),
        DeliveryStatus::Abandoned => (Tone::Bad, cause_of(attempts.first()?)?),
    };
    Some(
        view! {
            <Callout tone>
                <p class="font-semibold">{what}</p>
                <p class="text-ink">{next}</p>
            </Callout>
        }
        .into_any(),
    )
}

fn attempt_item(attempt: Attempt, is_open: bool) -> impl IntoView {
    let cause = cause_of(&attempt);
    let Attempt {
        number,
        trigger,
        started_at,
        duration_ms,
        url,
        request_headers,
        response_code,
        error,
        ..
    } = attempt;
    let lines = |headers: BTreeMap<String, String>| {
        headers
            .iter()
            .map(|(name, value)| format!("\n{name}: {value}"))
            .collect::<String>()
    };
    let request = format!("POST {url}{}", lines(request_headers));
    let response = match response_code {
        Some(code) => {
            format!(
                "HTTP {code}{}\n\n{}",
                lines(attempt.response_headers),
                attempt.response_body.unwrap_or_default()
            )
        }
        None => attempt.error_detail.unwrap_or_default(),
    };
    let side = |title: &'static str, text: String| {
        view! {
            <div class="stack gap-1">
                <h3 class="text-xs font-medium text-muted">{title}</h3>
                <CodeBlock text what=title />
            </div>
        }
    };
    view! {
        <li class="relative pb-4 pl-5 last:pb-0">
            <span class="absolute top-1.5 -left-1.5 size-3 rounded-full border-2 border-surface bg-edge"></span>
            <details open=is_open>
                <summary>
                    <b class="mr-2">"Attempt "{number}</b>
                    <Badge
                        tone=if error.is_some() { Tone::Bad } else { Tone::Good }
                        text=response_of(response_code, error)
                    />
                    <span class="hint ml-2">
                        <Time at=started_at />
                        " · "
                        {words::milliseconds(duration_ms)}
                        " · "
                        {trigger.as_str()}
                    </span>
                </summary>
                {cause
                    .map(|Cause { what, next }| {
                        view! {
                            <p class="mt-2">{what}" "<span class="text-muted">{next}</span></p>
                        }
                    })}
                <div class="mt-2 grid gap-3 lg:grid-cols-2">
                    {side("Request", request)}{side("Response", response)}
                </div>
            </details>
        </li>
    }
}
