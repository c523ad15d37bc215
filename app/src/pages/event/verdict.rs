//! Why one endpoint did or did not get an event, and what can be done about it.

use hookpost_model::{
    AttemptError, Delivery, DeliveryStatus, EventId, Timestamp,
    views::{EndpointVerdict, Restraint, RoutingVerdict},
};

use crate::{
    pages::{WayBack, explain},
    prelude::*,
};

#[component]
pub fn VerdictItem(
    event: EventId,
    verdict: Memo<EndpointVerdict>,
    way_back: WayBack,
) -> impl IntoView {
    let console = Console::get();
    let endpoint = verdict.read_untracked().endpoint;
    let delivery = Memo::new(move |_| match &verdict.read().verdict {
        RoutingVerdict::Routed(delivery) => Some(delivery.clone()),
        _ => None,
    });
    let is_routed = Memo::new(move |_| delivery.read().is_some());
    let actions = move || {
        // `track` would not do: a memo that was never read follows nothing.
        is_routed.with(|_| ());
        let Some(first) = delivery.get_untracked() else {
            let may_send = console.may_edit();
            return may_send
                .then(|| view! { <SendButton event verdict /> })
                .into_any();
        };
        let screen = format!("deliveries/{}", first.id);
        let delivery: Memo<Delivery> =
            Memo::new(move |_| delivery.get().unwrap_or_else(|| first.clone()));
        let readiness = Memo::new(move |_| Readiness::from(&*verdict.read()));
        view! {
            <a class="button small" href=move || console.href(way_back.via(&screen))>
                "See attempts"
            </a>
            <ReplayButton delivery readiness class="small" />
            <UnblockButton delivery />
        }
        .into_any()
    };
    let lead = Memo::new(move |_| lead_of(&verdict.read(), event, console));
    let lead = move || {
        let (label, screen) = lead.get()?;
        Some(view! {
            " "
            <a class="link" href=console.href(screen)>
                {label}
            </a>
        })
    };
    let url = move || verdict.with(|it| it.sent_to.as_ref().unwrap_or(&it.url).clone());
    let moved = move || verdict.with(|it| moved_notice(it.sent_to.as_deref(), &it.url));
    let description = move || {
        let description = verdict.read().description.clone();
        (!description.is_empty()).then(|| {
            view! {
                <p class="truncate text-sm font-medium">
                    <bdi>{description}</bdi>
                </p>
            }
        })
    };
    view! {
        <li class="flex flex-wrap items-start gap-x-3 gap-y-1 px-4 py-3">
            <span class="w-32 shrink-0">{move || badge(&verdict.read().verdict)}</span>
            <div class="min-w-0 grow basis-64">
                {description}
                <a
                    class="link line-clamp-2 font-mono text-sm"
                    href=console.href(format!("endpoints/{endpoint}"))
                >
                    {url}
                </a>
                <p class="hint">
                    {move || reason(&verdict.read(), console.restraint.get(), console.now())}{lead}
                </p> {moved}
            </div>
            <div class="cluster ml-auto">{actions}</div>
        </li>
    }
}

/// Where the endpoint is off, it offers to switch that on first.
#[component]
fn SendButton(event: EventId, verdict: Memo<EndpointVerdict>) -> impl IntoView {
    let console = Console::get();
    let endpoint = verdict.read_untracked().endpoint;
    let asking = RwSignal::new(false);
    let send = async move || {
        if !verdict.read_untracked().active {
            asking.set(true);
            return Ok(());
        }
        calls::deliver_event(console.scope(), event, endpoint).await
    };
    let reactivate = async move |_: Fields| {
        calls::set_active(console.scope(), endpoint, true).await?;
        calls::deliver_event(console.scope(), event, endpoint).await
    };
    view! {
        <Button class="small" run=send>
            "Send to this endpoint"
        </Button>
        <Dialog open=asking title="This endpoint is off">
            <Form action="Reactivate and send" run=reactivate>
                <p>
                    "Nothing is sent to it until it is switched on. Its waiting deliveries will then go on too."
                </p>
            </Form>
        </Dialog>
    }
}

/// The label and the screen of a link that goes on from the reason.
fn lead_of(
    judged: &EndpointVerdict,
    event: EventId,
    console: Console,
) -> Option<(&'static str, String)> {
    let editor = |label, part| {
        let screen = format!(
            "endpoints/{}/edit?try={part}&event={event}",
            judged.endpoint
        );
        console.may_edit().then_some((label, screen))
    };
    match &judged.verdict {
        RoutingVerdict::FilteredOut => editor("Try the filter on it", "filter"),
        RoutingVerdict::Routed(Delivery {
            waiting_for: Some(earlier),
            ..
        }) => Some(("See the earlier delivery", format!("deliveries/{earlier}"))),
        RoutingVerdict::Routed(Delivery {
            error: Some(AttemptError::Template),
            ..
        }) => editor("Try the template on it", "template"),
        _ => None,
    }
}

fn badge(verdict: &RoutingVerdict) -> AnyView {
    let text = match verdict {
        RoutingVerdict::Routed(delivery) => return delivery_badge(delivery),
        RoutingVerdict::AddedLater => "Added later",
        RoutingVerdict::NotSubscribed => "Not subscribed",
        RoutingVerdict::OtherChannel => "Another channel",
        RoutingVerdict::FilteredOut => "Filtered out",
        RoutingVerdict::SubscriptionsChanged | RoutingVerdict::TestOfAnother => "Not sent",
    };
    view! { <Badge tone=Tone::Plain text /> }.into_any()
}

fn reason(judged: &EndpointVerdict, restraint: Option<Restraint>, now: Timestamp) -> String {
    let delivery = match &judged.verdict {
        RoutingVerdict::Routed(delivery) => delivery,
        RoutingVerdict::AddedLater => return "The endpoint did not exist yet.".into(),
        RoutingVerdict::NotSubscribed => {
            return "It is not subscribed to this type of event.".into();
        }
        RoutingVerdict::OtherChannel => {
            return "It has channels, and the event is in none of them.".into();
        }
        RoutingVerdict::FilteredOut => return "The event does not match its filter.".into(),
        RoutingVerdict::SubscriptionsChanged => {
            return "It did not want this event then. Its subscriptions, channels or filter have changed since.".into();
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
        DeliveryStatus::Missed => {
            "When the event came, the endpoint was off or the month's limit was used up.".into()
        }
        DeliveryStatus::Abandoned if delivery.attempts == 0 => {
            "Given up before any attempt.".into()
        }
        DeliveryStatus::Abandoned if delivery.was_given_up_by_hand() => {
            format!("Somebody gave it up after {attempts}. {cause}")
        }
        DeliveryStatus::Abandoned
            if delivery
                .error
                .is_some_and(|error| !error.is_the_receivers()) =>
        {
            cause
        }
        DeliveryStatus::Abandoned => format!("Abandoned after {attempts}. {cause}"),
        DeliveryStatus::Pending if delivery.awaits_template() => {
            format!("It waits for a new template. {cause}")
        }
        DeliveryStatus::Pending if !judged.active => {
            format!("It waits for the endpoint to be switched on. {cause}")
        }
        DeliveryStatus::Pending if restraint == Some(Restraint::Suspended) => {
            "It waits until the suspension is lifted.".into()
        }
        DeliveryStatus::Pending if delivery.waiting_for.is_some() => {
            "It waits for an earlier delivery, since this endpoint takes each subject in order."
                .into()
        }
        DeliveryStatus::Pending if let Some(end) = hold_ends => {
            let ends = words::relative(end, now);
            format!("The receiver asked for a pause (429). The hold ends {ends}.")
        }
        DeliveryStatus::Pending
            if delivery.attempts == 0
                && matches!(restraint, Some(Restraint::MonthUsedUp { until, .. }) if delivery.next_retry_at == Some(until)) =>
        {
            "It waits for a higher limit, or for the next month.".into()
        }
        DeliveryStatus::Pending if delivery.attempts == 0 => "It is on its way.".into(),
        DeliveryStatus::Pending => format!("It will be tried again. {cause}"),
    }
}
