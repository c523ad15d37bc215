//! Rows of deliveries, and the buttons that send one again or give it up.

use hookpost_model::{Code, Delivery, DeliveryId, DeliveryStatus, Permission, Timestamp};
use leptos::task::spawn_local;

use super::readiness::IMMINENT;
use crate::{calls::Delay, prelude::*};

/// One endpoint's deliveries.
#[component]
pub fn DeliveryTable(
    #[prop(into)] deliveries: Signal<Vec<Delivery>>,
    readiness: Memo<Readiness>,
) -> impl IntoView {
    let row = move |delivery| view! { <DeliveryRow delivery readiness /> }.into_any();
    view! {
        <Table headings=&[
            "Event",
            "Subject",
            "Status",
            "Response",
            "Attempts",
            "Created",
            "Next try",
            "",
        ]>{keyed(move || deliveries.get(), |delivery| delivery.id, row)}</Table>
    }
}

#[component]
fn DeliveryRow(delivery: Memo<Delivery>, readiness: Memo<Readiness>) -> impl IntoView {
    let Delivery {
        id,
        event_type,
        subject,
        test,
        created_at,
        ..
    } = delivery.get_untracked();
    view! {
        <tr>
            <td class="elastic md:w-1/5">
                <a
                    class="link font-mono"
                    title=event_type.clone()
                    href=Console::get().href(format!("deliveries/{id}"))
                >
                    {event_type.clone()}
                </a>
                {test
                    .then(|| {
                        view! {
                            " "
                            <span class="chip">"test"</span>
                        }
                    })}
            </td>
            {subject_cell(subject)}
            <td class="snug md:min-w-30">{move || delivery_badge(&delivery.read())}</td>
            <td class="snug font-mono">{move || last_response(&delivery.read())}</td>
            <td class="snug tabular-nums" data-label="Attempts">
                {move || delivery.read().attempts}
            </td>
            <td class="snug text-muted md:min-w-33">
                <Time at=created_at />
            </td>
            <td class="snug text-muted md:min-w-34">
                <NextTry delivery readiness />
            </td>
            <td class="snug ml-auto md:min-w-24">
                <RowAction delivery readiness />
            </td>
        </tr>
    }
}

pub fn subject_cell(subject: Option<String>) -> impl IntoView {
    view! {
        <td class="elastic" class=("max-md:hidden", subject.is_none()) title=subject.clone()>
            <bdi>{subject.clone()}</bdi>
        </td>
    }
}

/// A delivery stays delivered when sending it again fails, so that answer is set apart.
pub fn last_response(delivery: &Delivery) -> String {
    let response = response_of(delivery.response_code, delivery.error);
    if delivery.status == DeliveryStatus::Delivered && delivery.error.is_some() {
        format!("resend failed: {response}")
    } else {
        response
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Behind(DeliveryId),
    NewTemplate,
    SwitchOn,
    Suspension,
    HoldUntil(Timestamp),
    RetryAt(Timestamp),
    Due,
}

#[component]
pub fn NextTry(delivery: Memo<Delivery>, readiness: Memo<Readiness>) -> impl IntoView {
    let console = Console::get();
    let wait = Memo::new(move |_| {
        if let Some(earlier) = delivery.read().waiting_for {
            return Some(Wait::Behind(earlier));
        }
        if delivery.read().awaits_template() {
            return Some(Wait::NewTemplate);
        }
        let due_at = delivery.read().next_retry_at?;
        let readiness = readiness.get();
        let now = console.now();
        Some(match readiness.hold_ends(now) {
            _ if !readiness.is_active => Wait::SwitchOn,
            _ if console.is_suspended() => Wait::Suspension,
            Some(end) if end >= due_at => Wait::HoldUntil(end),
            _ if due_at > now + IMMINENT => Wait::RetryAt(due_at),
            _ => Wait::Due,
        })
    });
    move || {
        Some(match wait.get()? {
            Wait::Behind(earlier) => {
                let href = console.href(format!("deliveries/{earlier}"));
                view! {
                    "after "
                    <a class="link underline" data-control href=href>
                        "an earlier one"
                    </a>
                }
                .into_any()
            }
            Wait::NewTemplate => "with a new template".into_any(),
            Wait::SwitchOn => "when switched on".into_any(),
            Wait::Suspension => "after the suspension".into_any(),
            Wait::HoldUntil(at) => view! {
                "hold ends "
                <Time at />
            }
            .into_any(),
            Wait::RetryAt(at) => view! { <Time at /> }.into_any(),
            Wait::Due => "due now".into_any(),
        })
    }
}

/// Says so where the last attempt went to a URL that the endpoint no longer has.
pub fn moved_notice(sent_to: Option<&str>, url: &str) -> Option<AnyView> {
    let has_moved = sent_to? != url;
    let notice = format!("The endpoint has since moved to {url}");
    has_moved.then(|| view! { <p class="hint line-clamp-2">{notice}</p> }.into_any())
}

/// What to say of a replay that makes no attempt at once, since nothing on screen changes.
pub fn announce_delay(console: Console, delay: Delay) {
    let notice = match delay {
        Delay::AttemptUnderWay => {
            "An attempt is under way already, so no second one is made.".into()
        }
        Delay::HeldUntil(end) => {
            let ends = words::relative(end, untrack(|| console.now()));
            format!(
                "The receiver asked for a pause (429). This is sent when the hold ends, {ends}."
            )
        }
    };
    console.tab.announce(Tone::Info, notice);
}

/// Shown for a delivery that has not arrived, and waits for no other. Where the endpoint is off, it
/// offers to switch that on first.
#[component]
pub fn ReplayButton(
    delivery: Memo<Delivery>,
    readiness: Memo<Readiness>,
    class: &'static str,
) -> impl IntoView {
    let console = Console::get();
    let asking = RwSignal::new(false);
    let Delivery { id, webhook_id, .. } = delivery.get_untracked();
    let is_offered = Memo::new(move |_| {
        let Delivery {
            status,
            waiting_for,
            ..
        } = *delivery.read();
        status != DeliveryStatus::Delivered
            && waiting_for.is_none()
            && console.may(Permission::Manage)
            && !console.is_suspended()
    });
    let replay = async move || {
        if !readiness.get_untracked().is_active {
            asking.set(true);
            return Ok(());
        }
        if let Some(delay) = calls::replay_delivery(console.scope(), id, false).await? {
            announce_delay(console, delay);
        }
        Ok(())
    };
    let reactivate = async move |_: Fields| {
        calls::set_active(console.scope(), webhook_id, true).await?;
        // Switching on may already have sent it.
        let replayed = calls::replay_delivery(console.scope(), id, false).await;
        replayed.map(drop).or_else(|failure| {
            if failure.0.code == Code::AlreadyDelivered {
                Ok(())
            } else {
                Err(failure)
            }
        })
    };
    move || {
        is_offered.get().then(|| view! {
            <Button class run=replay>
                "Replay"
            </Button>
            <Dialog open=asking title="This endpoint is off">
                <Form action="Reactivate and replay" run=reactivate>
                    <p>
                        "Nothing is sent to it until it is switched on. Its waiting deliveries will then go on too."
                    </p>
                </Form>
            </Dialog>
        })
    }
}

/// What has failed at an ordered endpoint holds up its line, so that can be given up too.
#[component]
pub fn RowAction(delivery: Memo<Delivery>, readiness: Memo<Readiness>) -> impl IntoView {
    let is_stuck = Memo::new(move |_| {
        readiness.read().is_ordered
            && delivery.with(|it| it.error.is_some() && it.waiting_for.is_none())
    });
    view! {
        <div class="flex gap-1.5 md:justify-end">
            {move || is_stuck.get().then(|| view! { <GiveUpButton delivery class="small" /> })}
            <ReplayButton delivery readiness class="small" />
        </div>
    }
}

/// Its type, its subject and its event's id.
pub fn delivery_name(delivery: &Delivery) -> String {
    let subject = delivery
        .subject
        .as_ref()
        .map(|subject| format!(" about {subject}"));
    format!(
        "{}{} ({})",
        delivery.event_type,
        subject.unwrap_or_default(),
        delivery.event_id
    )
}

/// Shown for a delivery that is pending.
#[component]
pub fn GiveUpButton(delivery: Memo<Delivery>, class: &'static str) -> impl IntoView {
    let console = Console::get();
    let id = delivery.read_untracked().id;
    let is_offered = Memo::new(move |_| {
        delivery.read().status == DeliveryStatus::Pending && console.may(Permission::Manage)
    });
    let name = StoredValue::new(delivery_name(&delivery.read_untracked()));
    let give_up = async move || give_up(console, id, name.get_value()).await;
    move || {
        is_offered.get().then(|| view! {
            <Confirm label="Give up" title="Give up on this delivery?" class run=give_up>
                <b>
                    <bdi>{name.get_value()}</bdi>
                </b>
                " is not tried again, and whatever waits behind it goes on. You can still replay it later."
            </Confirm>
        })
    }
}

async fn give_up(console: Console, id: DeliveryId, name: String) -> Outcome {
    calls::abandon_delivery(console.scope(), id).await?;
    console.done(format!("Gave up {name}."));
    Ok(())
}

/// Gives up the delivery that this one waits for.
#[component]
pub fn UnblockButton(delivery: Memo<Delivery>) -> impl IntoView {
    let console = Console::get();
    let earlier = Memo::new(move |_| delivery.read().waiting_for);
    // Built anew for each, so that a dialog about one never gives up the next.
    move || {
        let earlier = earlier.get().filter(|_| console.may(Permission::Manage))?;
        let name = RwSignal::new(earlier.to_string());
        Effect::new(move || {
            spawn_local(async move {
                if let Ok((story, _)) = calls::read_delivery(console.scope(), earlier, false).await
                {
                    name.try_set(delivery_name(&story.logged.delivery));
                }
            })
        });
        let give_up = async move || give_up(console, earlier, name.get_untracked()).await;
        Some(view! {
            <Confirm
                label="Give up on it"
                title="Give up on the earlier delivery?"
                class="small"
                run=give_up
            >
                <b>
                    <bdi>{name}</bdi>
                </b>
                " is not tried again, and the next in line goes on without it. If you replay it later, it arrives out of order."
            </Confirm>
        })
    }
}
