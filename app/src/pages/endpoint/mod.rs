//! One endpoint's screen.

mod backfill;
mod check;
mod recover;
mod secret;
mod shaping;

pub use backfill::BackfillOffer;
use hookpost_model::{Endpoint, EndpointHealth, EndpointId, Permission, views::EndpointCard};

use crate::{calls::EndpointDetail, prelude::*};

pub fn endpoint_page(id: EndpointId) -> AnyView {
    let console = Console::get();
    let cursor = query_parameter("cursor");
    let detail = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_endpoint(console.scope(), id, cursor.get())
    });
    detail.view(move |detail| view! { <Detail id detail /> }.into_any())
}

#[component]
fn Detail(id: EndpointId, detail: Memo<EndpointDetail>) -> impl IntoView {
    let console = Console::get();
    let card = Memo::new(move |_| detail.read().card.clone());
    let stats = Memo::new(move |_| detail.read().stats.clone());
    let endpoint = Memo::new(move |_| card.read().endpoint.clone());
    let counts = Memo::new(move |_| stats.read().deliveries.clone());
    let range = Memo::new(move |_| last_days(1, console.now()));
    let may_pause = Memo::new(move |_| endpoint.read().health != EndpointHealth::Paused);
    let pause = async move || calls::set_active(console.scope(), id, false).await;
    let pace = move || {
        let Endpoint {
            max_in_flight,
            rate_limit,
            ..
        } = *endpoint.read();
        let rate = rate_limit
            .map(|rate| format!(", {} a second", rate.0))
            .unwrap_or_default();
        format!("Up to {max_in_flight} at once{rate}")
    };
    let headers = move || {
        Some(endpoint.read().header_names.join(", "))
            .filter(|names| !names.is_empty())
            .unwrap_or("None".into())
    };
    view! {
        <PageHeader title="Endpoint" back=("Endpoints", "endpoints".into()) />
        <div class="card">
            <EndpointHead card>
                {console
                    .may_edit()
                    .then(|| {
                        view! {
                            <a class="button" href=console.href(format!("endpoints/{id}/edit"))>
                                "Edit"
                            </a>
                        }
                    })}
                {move || may_pause.get().then(|| view! { <Button run=pause>"Pause"</Button> })}
            </EndpointHead>
            <BackfillOffer card />
            <div class="border-t p-4">
                <Facts>
                    <Fact label="Id">
                        <Id text=id.to_string() />
                    </Fact>
                    {move || alias_fact(endpoint.read().alias.clone())}
                    <Fact label="Pace">{pace}</Fact>
                    {move || match endpoint.get().destination {
                        Some(fields) => {
                            let fields = Vec::from_iter(
                                fields.iter().map(|(name, value)| format!("{name}: {value}")),
                            );
                            view! { <Fact label="Destination">{chips(&fields)}</Fact> }.into_any()
                        }
                        None => view! { <Fact label="Custom headers">{headers}</Fact> }.into_any(),
                    }}
                    <shaping::ShapingFacts endpoint />
                    {move || metadata_fact(endpoint.read().metadata.clone())}
                </Facts>
            </div>
        </div>
        <Section title="Last 24 hours">
            <Outcomes counts range endpoint=id />
            <Activity stats range />
        </Section>
        <Deliveries card detail />
        <shaping::FilterAndTemplate endpoint />
        {console
            .may(Permission::Manage)
            .then(|| {
                view! {
                    {endpoint
                        .with_untracked(|endpoint| {
                            endpoint.destination.is_none() && endpoint.passthrough.is_empty()
                        })
                        .then(|| view! { <check::ReceiverCheck card /> })}
                    <secret::SigningSecret card />
                    <Deletion endpoint />
                }
            })}
    }
}

#[component]
fn Deliveries(card: Memo<EndpointCard>, detail: Memo<EndpointDetail>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let readiness = Memo::new(move |_| Readiness::from(&card.read().endpoint));
    let is_empty = Memo::new(move |_| detail.read().deliveries.data.is_empty());
    let actions = move || {
        view! {
            <a class="button" href=console.href(format!("log?endpoint={id}"))>
                "Filter in the log"
            </a>
            {console.may(Permission::Manage).then(|| view! { <recover::RecoverRange card /> })}
        }
    };
    let rows = move || match is_empty.get() {
        true => view! {
            <EmptyState
                icon=icons::LuInbox
                title="No deliveries"
                text="Events that it is subscribed to will show here."
            />
        }
        .into_any(),
        false => view! {
            <DeliveryTable
                deliveries=Signal::derive(move || detail.read().deliveries.data.clone())
                readiness
            />
        }
        .into_any(),
    };
    view! {
        <Section title="Deliveries" flush=true actions>
            {rows}
            <Pager next=Memo::new(move |_| detail.read().deliveries.next_cursor.clone()) />
        </Section>
    }
}

#[component]
fn Deletion(endpoint: Memo<Endpoint>) -> impl IntoView {
    let console = Console::get();
    let delete = async move || {
        let Endpoint { id, url, .. } = endpoint.get_untracked();
        calls::delete_endpoint(console.scope(), id).await?;
        console.done(format!("The endpoint {url} is deleted."));
        console.go_to("endpoints");
        Ok(())
    };
    let actions = move || {
        view! {
            <Confirm label="Delete endpoint" title="Delete this endpoint?" run=delete>
                "Its secret, its deliveries and their attempts go with it, and what is still waiting is never sent. This cannot be undone."
            </Confirm>
        }
    };
    view! {
        <Section
            title="Delete"
            lead="To stop sending for a while and keep what happens meanwhile, pause it instead."
            actions
        />
    }
}
