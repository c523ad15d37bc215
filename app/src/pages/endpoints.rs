use hookpost_model::{
    Permission, limits,
    views::{CARDS_PER_PAGE, EndpointBoard, EndpointCard},
};

use super::endpoint::BackfillOffer;
use crate::prelude::*;

#[component]
pub fn EndpointsPage() -> impl IntoView {
    let console = Console::get();
    let page = query_parameter("page");
    let page = Memo::new(move |_| {
        page.get()
            .and_then(|page| page.parse().ok())
            .unwrap_or(1)
            .clamp(1, limits::ENDPOINTS)
    });
    let board = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_endpoints(console.scope(), page.get())
    });
    board.view(move |board| view! { <Board board page /> }.into_any())
}

#[component]
fn Board(board: Memo<EndpointBoard>, page: Memo<i64>) -> impl IntoView {
    let console = Console::get();
    let total = Memo::new(move |_| board.read().total);
    let pages = move || {
        let page = page.get();
        let last = (total.get() + CARDS_PER_PAGE - 1) / CARDS_PER_PAGE;
        let link = |label: &'static str, to: i64| {
            view! {
                <a class="button small" href=console.href(format!("endpoints?page={to}"))>
                    {label}
                </a>
            }
        };
        (last > 1 || page > 1).then(|| {
            view! {
                <nav aria-label="Pages" class="cluster justify-end">
                    <span class="hint">{format!("Page {page} of {last}")}</span>
                    {(page > 1).then(|| link("Previous", (page - 1).min(last)))}
                    {(page < last).then(|| link("Next", page + 1))}
                </nav>
            }
        })
    };
    view! {
        <PageHeader title="Endpoints" lead="Where events go. Those in trouble come first.">
            {move || (total.get() > 0).then(|| view! { <AddLink /> })}
        </PageHeader>
        {move || (total.get() == 0).then(|| view! { <FirstStep /> })}
        {keyed(
            move || board.get().cards,
            |card| card.endpoint.id,
            |card| view! { <Card card /> }.into_any(),
        )}
        {pages}
    }
}

#[component]
fn AddLink() -> impl IntoView {
    let console = Console::get();
    let link = move || {
        view! {
            <a class="button primary" href=console.href("endpoints/new")>
                <Icon icon=icons::LuPlus />
                "Add endpoint"
            </a>
        }
    };
    move || {
        (console.may_edit() && (!console.is_suspended() || console.may(Permission::Administer)))
            .then(link)
    }
}

#[component]
fn FirstStep() -> impl IntoView {
    let console = Console::get();
    let offers_sample = console.peek(|visit| visit.sample.is_some() && visit.application.trusted);
    let add_sample = async move || calls::add_sample_endpoint(console.scope()).await;
    view! {
        <div class="card">
            <EmptyState
                icon=icons::LuWebhook
                title="No endpoints yet"
                text="An endpoint is a URL that gets your events, signed, and retried until they arrive."
            >
                <AddLink />
                {(offers_sample && console.may(Permission::Publish))
                    .then(|| {
                        view! {
                            <Button icon=icons::LuFlaskConical run=add_sample>
                                "Add the sample receiver"
                            </Button>
                        }
                    })}
            </EmptyState>
        </div>
    }
}

#[component]
fn Card(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let is_unused = Memo::new(move |_| card.read().recent.is_empty());
    let rows = move || match is_unused.get() {
        true => view! {
            <p class="hint px-4 py-3">
                "It has no deliveries yet, or none that are still kept. "
                {console
                    .may(Permission::Publish)
                    .then(|| {
                        view! {
                            <a class="link" href=console.href("send")>
                                "Send an event"
                            </a>
                        }
                    })}
            </p>
        }
        .into_any(),
        false => view! {
            <DeliveryTable
                deliveries=Signal::derive(move || card.get().recent)
                readiness=Memo::new(move |_| Readiness::from(&card.read().endpoint))
            />
        }
        .into_any(),
    };
    view! {
        <article class="card">
            <EndpointHead card linked=true>
                <OutageSwitch card />
            </EndpointHead>
            <BackfillOffer card />
            <div class="border-t">{rows}</div>
        </article>
    }
}

/// On the sample receiver's card only.
#[component]
fn OutageSwitch(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let is_down = Memo::new(move |_| {
        console.visit.with(|visit| {
            visit
                .sample
                .as_ref()
                .filter(|sample| sample.url == card.read().endpoint.url)
                .map(|sample| sample.is_down)
        })?
    });
    move || {
        let is_down = is_down.get().filter(|_| console.may(Permission::Publish))?;
        let switch = async move || {
            calls::simulate_outage(console.scope(), id, !is_down).await?;
            console.done(match (is_down, console.policy().heals()) {
                (false, _) => "The receiver is down. Look at the card, then end the outage.",
                (true, true) => {
                    "The receiver is back. Hookpost notices at its next try, and catches up."
                }
                (true, false) => "The receiver is back. Now reactivate and catch up.",
            });
            Ok(())
        };
        Some(view! {
            <Button icon=icons::LuZap run=switch>
                {if is_down { "End the outage" } else { "Simulate an outage" }}
            </Button>
        })
    }
}
