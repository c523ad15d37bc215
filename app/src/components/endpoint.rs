//! The parts that an endpoint's card and its own screen share.

use hookpost_model::views::EndpointCard;

use crate::{pages::explain, prelude::*};

#[component]
fn EndpointSummary(card: Memo<EndpointCard>, #[prop(optional)] linked: bool) -> impl IntoView {
    let (console, endpoint) = (
        Console::get(),
        Memo::new(move |_| card.read().endpoint.clone()),
    );
    move || {
        let Endpoint {
            id,
            url,
            description,
            events,
            deactivated_reason,
            consecutive_failures,
            ..
        } = endpoint.get();
        let badge = endpoint_badge(
            deactivated_reason,
            consecutive_failures,
            console.policy().deactivate_after,
        );
        let url = match linked {
            true => view! {
                <a
                    class="line-clamp-2 hover:text-accent hover:underline"
                    href=console.href(format!("endpoints/{id}"))
                >
                    {url}
                </a>
            }
            .into_any(),
            false => url.into_any(),
        };
        let shown = if linked { 8 } else { events.len() };
        let chips = events
            .iter()
            .take(shown)
            .map(|name| view! { <span class="chip">{name.clone()}</span> })
            .collect_view();
        let others = match events.len() {
            0 => Some("All events".into()),
            all => (all > shown).then(|| format!("and {} more", all - shown)),
        };
        view! {
            <div class="flex min-w-0 grow basis-72 flex-col gap-1">
                <div class="cluster">
                    <h2 class="min-w-0 font-mono text-base font-medium">{url}</h2>
                    {badge}
                </div>
                {(!description.is_empty())
                    .then(|| {
                        view! {
                            <p class="text-muted">
                                <bdi>{description}</bdi>
                            </p>
                        }
                    })}
                <div class="cluster hint gap-1">{chips}{others}</div>
            </div>
        }
    }
}

/// Why the endpoint is off, what that has cost, and how catching up is going.
#[component]
fn EndpointCondition(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let (id, may_manage) = (
        card.read_untracked().endpoint.id,
        console.may(Permission::Manage),
    );
    let off = Memo::new(move |_| {
        card.with(|card| {
            card.endpoint
                .deactivated_reason
                .zip(card.endpoint.deactivated_at)
        })
    });
    let is_recovering = Memo::new(move |_| {
        card.read()
            .recovery
            .as_ref()
            .is_some_and(|recovery| recovery.running)
    });
    let has_lost = Memo::new(move |_| card.read().lost > 0);
    let lost = move || words::capped(card.read().lost);
    let switch_on = async move || calls::set_active(console.scope(), id, true).await;
    let catch_up = async move || {
        switch_on().await?;
        let count = calls::recover(console.scope(), id, NewRecovery::default()).await?;
        console.done(format!(
            "Catching up on {}.",
            words::count(count, "delivery")
        ));
        Ok(())
    };

    let switched_off = move |(reason, at)| {
        let (tone, verb) = if reason == DeactivatedReason::Manual {
            (Tone::Plain, "Resume")
        } else {
            (Tone::Bad, "Reactivate")
        };
        let (what, why) = match reason {
            DeactivatedReason::Manual => ("Paused ", ".".into()),
            DeactivatedReason::Gone => ("Switched off ", ", because it answered 410 Gone.".into()),
            DeactivatedReason::Failures => (
                "Switched off ",
                format!(
                    ", after {} in a row.",
                    words::count(
                        card.read_untracked().endpoint.consecutive_failures,
                        "failure"
                    )
                ),
            ),
        };
        let cost = move || {
            let (waiting, missed) = card.with(|card| (card.waiting, card.missed));
            let (deliveries, events) = (
                words::plural(waiting, "delivery"),
                words::plural(missed, "event"),
            );
            format!(
                "{} {deliveries} waiting, {} {events} missed. ",
                words::capped(waiting),
                words::capped(missed)
            )
        };
        let healing = move || match card.read().next_probe_at {
            Some(at) => view! {
                "Hookpost tries it again "
                <Time at />
                ", and catches up by itself once it answers."
            }
            .into_any(),
            None if reason == DeactivatedReason::Failures => {
                "Healing is off in the policy, so it stays off until you reactivate it.".into_any()
            }
            None => ().into_any(),
        };
        view! {
            <Callout tone>
                <p class="font-semibold">{what}<Time at />{why}</p>
                <p class="text-ink">{cost}{healing}</p>
                {may_manage
                    .then(|| {
                        view! {
                            <div class="cluster mt-2.5">
                                {move || {
                                    has_lost
                                        .get()
                                        .then(|| {
                                            view! {
                                                <Button class="primary" run=catch_up>
                                                    {move || format!("{verb} and catch up ({})", lost())}
                                                </Button>
                                            }
                                        })
                                }} <Button run=switch_on>{verb}</Button>
                            </div>
                        }
                    })}
            </Callout>
        }
    };
    let behind = move || {
        let count = move || match card.with(|card| (card.missed, card.lost - card.missed)) {
            (missed, 0) => format!("{} missed while it was off.", words::capped(missed)),
            (0, abandoned) => format!(
                "{} abandoned after the last retry.",
                words::capped(abandoned)
            ),
            (missed, abandoned) => {
                format!(
                    "{} missed while it was off, {} abandoned.",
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
                    {may_manage
                        .then(|| {
                            view! {
                                <Button class="small" run=catch_up>
                                    {move || format!("Catch up ({})", lost())}
                                </Button>
                            }
                        })}
                </div>
            </Callout>
        }
    };
    move || {
        let shown = match off.get() {
            Some(off) => switched_off(off).into_any(),
            None if is_recovering.get() => view! { <RecoveryProgress card /> }.into_any(),
            None if has_lost.get() => behind().into_any(),
            None => return None,
        };
        Some(view! { <div class="px-4 pb-4">{shown}</div> })
    }
}

#[component]
fn RecoveryProgress(card: Memo<EndpointCard>) -> impl IntoView {
    let (console, id) = (Console::get(), card.read_untracked().endpoint.id);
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

/// The head of a card: what the endpoint is, its actions, a test's result, and its condition.
#[component]
pub fn EndpointHead(
    card: Memo<EndpointCard>,
    #[prop(optional)] linked: bool,
    children: Children,
) -> impl IntoView {
    let (console, id) = (Console::get(), card.read_untracked().endpoint.id);
    let tested = RwSignal::new(None::<Delivery>);
    let test = async move || {
        tested.try_set(None);
        tested.try_set(Some(calls::send_test(console.scope(), id).await?));
        Ok(())
    };
    let result = move || {
        let delivery = tested.get()?;
        let (tone, text) = match delivery.error {
            None => (
                Tone::Good,
                format!(
                    "The test was delivered: {}. ",
                    response_of(delivery.response_code, None)
                ),
            ),
            Some(error) => (
                Tone::Bad,
                format!(
                    "The test failed. {} ",
                    explain::cause(error, delivery.response_code, None, None).what
                ),
            ),
        };
        let href = console.href(format!("deliveries/{}", delivery.id));
        Some(view! {
            <div class="px-4 pb-4">
                <Callout tone>
                    <p>
                        {text}<a class="link" href=href>
                            "See the request"
                        </a>
                    </p>
                </Callout>
            </div>
        })
    };
    view! {
        <div class="flex flex-wrap items-start gap-3 p-4">
            <EndpointSummary card linked />
            {console
                .may(Permission::Manage)
                .then(|| {
                    view! {
                        <div class="cluster">{children()}<Button run=test>"Send test"</Button></div>
                    }
                })}
        </div>
        <div role="status">{result}</div>
        <EndpointCondition card />
    }
}
