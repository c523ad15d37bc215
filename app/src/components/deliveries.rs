//! Rows of deliveries, and the button that sends one again.

use crate::prelude::*;

/// One endpoint's deliveries.
#[component]
pub fn DeliveryTable(
    #[prop(into)] deliveries: Signal<Vec<Delivery>>,
    #[prop(into)] active: Signal<bool>,
) -> impl IntoView {
    let row = move |delivery| view! { <DeliveryRow delivery active /> }.into_any();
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
pub fn DeliveryRow(
    delivery: Memo<Delivery>,
    active: Signal<bool>,
    /// The endpoint's URL, in a list that mixes endpoints.
    #[prop(optional)]
    url: Option<String>,
) -> impl IntoView {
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
            {url
                .map(|url| {
                    view! {
                        <td class="elastic text-muted" title=url.clone()>
                            {url.split("://").nth(1).map(String::from)}
                        </td>
                    }
                })}
            <td class="snug md:min-w-30">{move || delivery_badge(&delivery.read())}</td>
            <td class="snug font-mono">
                {move || delivery.with(|it| response_of(it.response_code, it.error))}
            </td>
            <td class="snug tabular-nums" data-label="Attempts">
                {move || delivery.read().attempts}
            </td>
            <td class="snug text-muted md:min-w-33">
                <Time at=created_at />
            </td>
            <td class="snug text-muted md:min-w-34">
                <NextTry delivery active />
            </td>
            <td class="snug ml-auto md:min-w-24">
                <ReplayButton delivery active class="small" />
            </td>
        </tr>
    }
}

#[component]
pub fn NextTry(delivery: Memo<Delivery>, active: Signal<bool>) -> impl IntoView {
    let console = Console::get();
    let is_due = Memo::new(move |_| {
        delivery.read().next_retry_at <= Some(console.now() + std::time::Duration::from_secs(1))
    });
    move || {
        let at = delivery.read().next_retry_at?;
        Some(match (active.get(), is_due.get()) {
            (false, _) => "when switched on".into_any(),
            (true, true) => "due now".into_any(),
            (true, false) => view! { <Time at /> }.into_any(),
        })
    }
}

/// Shown for a delivery that has not arrived. Where the endpoint is off, it offers to switch that on first.
#[component]
pub fn ReplayButton(
    delivery: Memo<Delivery>,
    active: Signal<bool>,
    class: &'static str,
) -> impl IntoView {
    let (console, asking) = (Console::get(), RwSignal::new(false));
    let Delivery { id, webhook_id, .. } = delivery.get_untracked();
    let is_offered = Memo::new(move |_| {
        delivery.read().status != DeliveryStatus::Delivered && console.may(Permission::Manage)
    });
    let replay = async move || {
        if !active.get_untracked() {
            asking.set(true);
            return Ok(());
        }
        calls::replay_delivery(console.scope(), id, false).await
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
