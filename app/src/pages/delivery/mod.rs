//! One delivery, and why it has or has not arrived.

mod attempt;

use attempt::{AttemptItem, cause_of, obstacle_of};
use hookpost_model::{
    Attempt, AttemptError, Delivery, DeliveryId, DeliveryStatus, Permission, Problem,
    views::DeliveryStory,
};

use super::{WayBack, explain::Cause};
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
        match calls::replay_delivery(console.scope(), id, true).await? {
            Some(delay) => announce_delay(console, delay),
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
        <GiveUpButton delivery class="" />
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
    let body_lead = Memo::new(move |_| match story.read().templated.is_empty() {
        true => "What this endpoint gets, unless it has a template.",
        false => "The usual body. An attempt with a template shows what was sent in its place.",
    });
    let attempt_item = move |attempt: Memo<Attempt>| {
        let attempt = attempt.get_untracked();
        let starts_open = attempt.number >= delivery.read_untracked().attempts;
        let is_templated = story.read_untracked().templated.contains(&attempt.number);
        view! { <AttemptItem delivery=id attempt is_templated starts_open /> }.into_any()
    };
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
            <WaitingNotice delivery />
            {move || diagnosis(&story.read(), console)}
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
                    <ExactTime at=created_at />
                    <p class="hint">
                        <Time at=created_at />
                    </p>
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
                {keyed(move || story.get().attempts, |attempt| attempt.number, attempt_item)}
            </ol>
            {unlisted}
        </Section>
        {move || view! { <EventBody body=body.clone() lead=body_lead.get() /> }}
    }
}

#[component]
fn WaitingNotice(delivery: Memo<Delivery>) -> impl IntoView {
    let console = Console::get();
    let earlier = Memo::new(move |_| delivery.read().waiting_for);
    move || {
        let href = console.href(format!("deliveries/{}", earlier.get()?));
        Some(view! {
            <Callout tone=Tone::Info>
                <div class="cluster justify-between">
                    <div class="min-w-0 grow basis-64">
                        <p class="font-semibold">
                            "It waits for "<a class="link" href=href>
                                "an earlier delivery"
                            </a>"."
                        </p>
                        <p class="text-ink">
                            "This endpoint takes each subject in order. Waiting uses no attempts."
                        </p>
                    </div>
                    <UnblockButton delivery />
                </div>
            </Callout>
        })
    }
}

/// Why it has not arrived, and what to do.
fn diagnosis(
    DeliveryStory {
        logged, attempts, ..
    }: &DeliveryStory,
    console: Console,
) -> Option<AnyView> {
    let given_up = || Cause {
        what: match logged.delivery.attempts {
            0 => "It was given up before any attempt.".into(),
            count => format!(
                "Somebody gave it up after {}.",
                words::count(count, "attempt")
            ),
        },
        next: "It is sent only if you replay it.",
    };
    let missed = || Cause {
        what: "When this event came, the endpoint was off or the month's limit was used up.".into(),
        next: "It is sent only if you replay it, or catch the endpoint up.",
    };
    let (tone, Cause { what, next }) = match logged.delivery.status {
        DeliveryStatus::Delivered => {
            let Cause { what, next } = cause_of(attempts.first()?)?;
            let what = format!("It was delivered, but sending it again failed. {what}");
            (Tone::Warn, Cause { what, next })
        }
        DeliveryStatus::Missed => (Tone::Warn, missed()),
        DeliveryStatus::Pending if logged.delivery.waiting_for.is_some() => return None,
        DeliveryStatus::Abandoned if logged.delivery.was_given_up_by_hand() => {
            (Tone::Plain, given_up())
        }
        DeliveryStatus::Pending if logged.delivery.awaits_template() => {
            let next =
                "It holds up its line, and goes as soon as the template is changed. Or give it up.";
            (
                Tone::Bad,
                Cause {
                    next,
                    ..cause_of(attempts.first()?)?
                },
            )
        }
        DeliveryStatus::Pending => (Tone::Warn, cause_of(attempts.first()?)?),
        DeliveryStatus::Abandoned => (Tone::Bad, cause_of(attempts.first()?)?),
    };
    let obstacle = attempts.first().and_then(obstacle_of);
    let Delivery {
        webhook_id,
        event_id,
        error,
        ..
    } = logged.delivery;
    let editor = console.href(format!(
        "endpoints/{webhook_id}/edit?try=template&event={event_id}"
    ));
    let may_fix = error == Some(AttemptError::Template) && console.may_edit();
    let callout = view! {
        <Callout tone>
            <p class="font-semibold">{what}</p>
            {obstacle.map(|obstacle| view! { <p class="line-clamp-3">{obstacle}</p> })}
            <p class="text-ink">{next}</p>
            {may_fix
                .then(|| {
                    view! {
                        <a class="button small mt-2" href=editor>
                            "Try the template on this event"
                        </a>
                    }
                })}
        </Callout>
    };
    Some(callout.into_any())
}
