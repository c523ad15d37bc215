//! Why an endpoint is not being sent to, what that has cost, and how catching up is going.

use hookpost_model::{AttemptError, DeactivatedReason, Permission, Timestamp, views::EndpointCard};

use crate::{calls::PolicyLevel, pages::explain, prelude::*};

pub fn switch_on_verb(reason: DeactivatedReason) -> &'static str {
    match reason {
        DeactivatedReason::Manual => "Resume",
        DeactivatedReason::Failures | DeactivatedReason::Gone => "Reactivate",
    }
}

#[component]
pub fn Hold(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let ends = Memo::new(move |_| Readiness::from(&card.read().endpoint).hold_ends(console.now()));
    move || {
        let at = ends.get()?;
        Some(view! {
            <div class="px-4 pb-4">
                <Callout tone=Tone::Warn>
                    <p class="font-semibold">
                        "On hold, because it answered 429 Too Many Requests."
                    </p>
                    <p class="text-ink">
                        "The hold ends "<Time at />". Deliveries and replays wait until then."
                    </p>
                </Callout>
            </div>
        })
    }
}

#[component]
pub fn Expired(card: Memo<EndpointCard>) -> impl IntoView {
    let expired = Memo::new(move |_| card.read().expired);
    move || {
        let count = Some(expired.get()).filter(|count| *count > 0)?;
        Some(view! {
            <div class="px-4 pb-4">
                <Callout tone=Tone::Bad>
                    <p>
                        <b>{words::count(count, "delivery")}" expired undelivered."</b>
                        <span class="text-ink">
                            " Their events are no longer kept, so they cannot be sent."
                        </span>
                    </p>
                </Callout>
            </div>
        })
    }
}

/// Sending again is no use while the template still fails.
#[component]
pub(super) fn TemplateAdvice(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let failed_on = Memo::new(move |_| {
        let card = card.read();
        let mut deliveries = card.stuck.iter().chain(&card.recent);
        Some(
            deliveries
                .find(|delivery| delivery.error == Some(AttemptError::Template))?
                .event_id,
        )
    });
    move || {
        let href = console.href(format!(
            "endpoints/{id}/edit?try=template&event={}",
            failed_on.get()?
        ));
        Some(view! {
            <p class="mt-1 text-sm text-ink">
                "Its template has failed on some, and they arrive only once it is fixed. "
                {console
                    .may_edit()
                    .then(|| {
                        view! {
                            <a class="link" href=href>
                                "Fix the template"
                            </a>
                        }
                    })}
            </p>
        })
    }
}

#[component]
pub fn EndpointCondition(card: Memo<EndpointCard>) -> impl IntoView {
    let off = Memo::new(move |_| {
        let endpoint = &card.read().endpoint;
        endpoint.deactivated_reason.zip(endpoint.deactivated_at)
    });
    let is_recovering = Memo::new(move |_| {
        card.read()
            .recovery
            .as_ref()
            .is_some_and(|recovery| recovery.running)
    });
    let has_lost = Memo::new(move |_| card.read().lost > 0);
    move || {
        let shown = match off.get() {
            Some((reason, at)) => view! { <SwitchedOff card reason at /> }.into_any(),
            None if is_recovering.get() => view! { <RecoveryProgress card /> }.into_any(),
            None if has_lost.get() => view! { <Behind card /> }.into_any(),
            None => return None,
        };
        Some(view! { <div class="px-4 pb-4">{shown}</div> })
    }
}

#[component]
fn SwitchedOff(
    card: Memo<EndpointCard>,
    reason: DeactivatedReason,
    at: Timestamp,
) -> impl IntoView {
    let console = Console::get();
    // A new URL starts the count again.
    let failures = Memo::new(move |_| card.read().endpoint.consecutive_failures);
    let (tone, what) = match reason {
        DeactivatedReason::Manual => (Tone::Plain, "Paused "),
        _ => (Tone::Bad, "Switched off "),
    };
    let why = move || match (reason, failures.get()) {
        (DeactivatedReason::Manual, _) => ".".into(),
        (DeactivatedReason::Gone, _) => ", because it answered 410 Gone.".into(),
        (DeactivatedReason::Failures, 0) => ", after failures at its earlier URL.".into(),
        (DeactivatedReason::Failures, count) => {
            format!(", after {} in a row.", words::count(count, "failure"))
        }
    };
    let has_failed = reason == DeactivatedReason::Failures;
    let next_probe = Memo::new(move |_| card.read().next_probe_at);
    let cost = move || {
        let EndpointCard {
            waiting, missed, ..
        } = *card.read();
        format!(
            "{} {} waiting, {} {} missed. ",
            words::capped(waiting),
            words::plural(waiting, "delivery"),
            words::capped(missed),
            words::plural(missed, "event"),
        )
    };
    let healing = move || match next_probe.get() {
        Some(at) => view! {
            "It is tried again "
            <Time at />
            ", and catches up by itself once it answers."
        }
        .into_any(),
        None if has_failed => {
            "Healing is off in the policy, so it stays off until you reactivate it.".into_any()
        }
        None => ().into_any(),
    };
    view! {
        <Callout tone>
            <p class="font-semibold">{what}<Time at />{why}</p>
            {has_failed.then(|| view! { <LastFailure card /> })}
            <p class="text-ink">{cost}{healing}</p>
            {console.may(Permission::Manage).then(|| view! { <WaysBack card reason /> })}
        </Callout>
    }
}

#[component]
fn LastFailure(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let failure = Memo::new(move |_| {
        let last = card.read().last_failure.clone()?;
        let cause = explain::cause(last.error?, last.response_code, None, None);
        Some((last.id, cause.what))
    });
    move || {
        // The failed deliveries may have expired, or been erased.
        let (cause, screen, label) = match failure.get() {
            Some((delivery, cause)) => (cause, format!("deliveries/{delivery}"), "See what to do"),
            None => (
                String::new(),
                format!("log?endpoint={id}"),
                "Find the failures in the log",
            ),
        };
        view! {
            <p class="text-ink">
                {cause}" "<a class="link" href=console.href(screen)>
                    {label}
                </a>
            </p>
        }
    }
}

#[component]
fn WaysBack(card: Memo<EndpointCard>, reason: DeactivatedReason) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let verb = switch_on_verb(reason);
    let is_behind = Memo::new(move |_| undelivered(&card.read()) > 0);
    let offers_healing = Memo::new(move |_| {
        reason == DeactivatedReason::Failures
            && card.read().next_probe_at.is_none()
            && console.may(Permission::Administer)
    });
    let switch_on = async move || calls::set_active(console.scope(), id, true).await;
    let heal = async move || {
        console.done(match calls::turn_on_healing(console.scope()).await? {
            PolicyLevel::Instance => "Healing is on, in the instance's policy.",
            PolicyLevel::Application => "Healing is on, in this application's policy.",
        });
        Ok(())
    };
    let catching_up = move || {
        let label = format!("{verb} and catch up");
        is_behind
            .get()
            .then(|| view! { <CatchUp card label class="primary" /> })
    };
    let healing = move || {
        offers_healing.get().then(|| {
            view! {
                <Button icon=icons::LuHeartPulse run=heal>
                    "Turn on healing"
                </Button>
            }
        })
    };
    view! {
        <div class="cluster mt-2.5">
            {catching_up} <Button run=switch_on>{verb}</Button> {healing}
        </div>
    }
}

/// What arrives after catching up: what was lost, and what switching on makes due.
fn undelivered(card: &EndpointCard) -> i64 {
    card.lost + card.waiting
}

pub fn catching_up_on(count: i64, endpoint: &str) -> String {
    format!(
        "Catching up on {} for {endpoint}.",
        words::count(count, "delivery")
    )
}

#[component]
fn CatchUp(
    card: Memo<EndpointCard>,
    #[prop(into)] label: String,
    class: &'static str,
) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let run = async move || {
        let url = card.read_untracked().endpoint.url.clone();
        let count = calls::catch_up(console.scope(), id).await?;
        console.done(catching_up_on(count, &url));
        Ok(())
    };
    view! {
        <Button class run>
            {move || format!("{label} ({})", words::capped(undelivered(&card.read())))}
        </Button>
    }
}

#[component]
fn Behind(card: Memo<EndpointCard>) -> impl IntoView {
    let may_manage = Console::get().may(Permission::Manage);
    let count = move || match card.with(|card| (card.missed, card.lost - card.missed)) {
        (missed, 0) => format!("{} missed.", words::capped(missed)),
        (0, abandoned) => format!("{} abandoned.", words::capped(abandoned)),
        (missed, abandoned) => {
            format!(
                "{} missed, {} abandoned.",
                words::capped(missed),
                words::capped(abandoned)
            )
        }
    };
    view! {
        <Callout tone=Tone::Warn>
            <div class="cluster justify-between">
                <p>
                    <b>"Some events never arrived: "</b>
                    {count}
                </p>
                {may_manage.then(|| view! { <CatchUp card label="Catch up" class="small" /> })}
            </div>
            <TemplateAdvice card />
        </Callout>
    }
}

#[component]
fn RecoveryProgress(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let progress = move || {
        card.read()
            .recovery
            .as_ref()
            .map_or((0, 0), |recovery| (recovery.replayed, recovery.count))
    };
    let cancel = async move || calls::cancel_recovery(console.scope(), id).await;
    view! {
        <Callout tone=Tone::Info>
            <div class="cluster mb-2 justify-between">
                <b>
                    {move || {
                        format!(
                            "Catching up: {} of {}",
                            words::number(progress().0),
                            words::number(progress().1),
                        )
                    }}
                </b>
                {console
                    .may(Permission::Manage)
                    .then(|| {
                        view! {
                            <Button class="small" run=cancel>
                                "Cancel"
                            </Button>
                        }
                    })}
            </div>
            <progress
                aria-label="Catching up"
                max=move || progress().1
                value=move || progress().0
            ></progress>
        </Callout>
    }
}
