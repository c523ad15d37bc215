//! Rows of deliveries, and the button that sends one again.

use hookpost_model::{Code, Delivery, DeliveryStatus, Permission, Timestamp};

use super::readiness::IMMINENT;
use crate::prelude::*;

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
        test,
        created_at,
        ..
    } = delivery.get_untracked();
    view! {
        <tr>
            <td class="elastic">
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
                <ReplayButton delivery readiness class="small" />
            </td>
        </tr>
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
    SwitchOn,
    HoldUntil(Timestamp),
    RetryAt(Timestamp),
    Due,
}

#[component]
pub fn NextTry(delivery: Memo<Delivery>, readiness: Memo<Readiness>) -> impl IntoView {
    let console = Console::get();
    let wait = Memo::new(move |_| {
        let due_at = delivery.read().next_retry_at?;
        let readiness = readiness.get();
        let now = console.now();
        Some(match readiness.hold_ends(now) {
            _ if !readiness.is_active => Wait::SwitchOn,
            Some(end) if end >= due_at => Wait::HoldUntil(end),
            _ if due_at > now + IMMINENT => Wait::RetryAt(due_at),
            _ => Wait::Due,
        })
    });
    move || {
        Some(match wait.get()? {
            Wait::SwitchOn => "when switched on".into_any(),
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

/// What to say of a replay that has to wait for a hold, since nothing on screen changes.
pub fn hold_notice(console: Console, readiness: Readiness) -> Option<String> {
    let now = untrack(|| console.now());
    let ends = words::relative(readiness.hold_ends(now)?, now);
    Some(format!(
        "The receiver asked for a pause (429). This is sent when the hold ends, {ends}."
    ))
}

/// Shown for a delivery that has not arrived. Where the endpoint is off, it offers to switch that on first.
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
        delivery.read().status != DeliveryStatus::Delivered && console.may(Permission::Manage)
    });
    let replay = async move || {
        let readiness = readiness.get_untracked();
        if !readiness.is_active {
            asking.set(true);
            return Ok(());
        }
        calls::replay_delivery(console.scope(), id, false).await?;
        if let Some(notice) = hold_notice(console, readiness) {
            console.tab.announce(Tone::Info, notice);
        }
        Ok(())
    };
    let reactivate = async move |_: Fields| {
        calls::set_active(console.scope(), webhook_id, true).await?;
        // Switching on may already have sent it.
        let replayed = calls::replay_delivery(console.scope(), id, false).await;
        replayed.or_else(|failure| {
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
