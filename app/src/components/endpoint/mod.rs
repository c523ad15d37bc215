//! The parts that an endpoint's card and its own screen share.

mod cautions;
mod condition;
mod stuck;
mod test_result;

use cautions::Cautions;
use condition::{EndpointCondition, Hold};
pub use condition::{catching_up_on, switch_on_verb};
use hookpost_model::{Endpoint, Permission, views::EndpointCard};
use test_result::TestResult;

use crate::prelude::*;

#[component]
fn EndpointSummary(card: Memo<EndpointCard>, #[prop(optional)] linked: bool) -> impl IntoView {
    let console = Console::get();
    let endpoint = Memo::new(move |_| card.read().endpoint.clone());
    let trouble =
        Memo::new(move |_| card.with(|card| (card.recent_losses, !card.stuck.is_empty())));
    move || {
        let Endpoint {
            id,
            url,
            description,
            events,
            ..
        } = endpoint.get();
        let shaping = shaping_of(&endpoint.read());
        let (recent_losses, is_stuck) = trouble.get();
        let badge = endpoint_badge(Vitals {
            limit: console.policy().deactivate_after,
            recent_losses,
            is_stuck,
            ..Vitals::from(&*endpoint.read())
        });
        let badge = match console.is_suspended() && endpoint.read().active {
            true => view! { <Badge tone=Tone::Warn text="Suspended" /> }.into_any(),
            false => badge,
        };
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
                <div class="cluster hint gap-1">{chips}{others}{shaping}</div>
            </div>
        }
    }
}

/// What follows the subscriptions, so that "All events" misleads nobody.
fn shaping_of(endpoint: &Endpoint) -> Option<impl IntoView + use<>> {
    let channels = words::count(endpoint.channels.len() as i64, "channel");
    let parts = [
        (!endpoint.channels.is_empty(), channels.as_str()),
        (endpoint.filter.is_some(), "filtered"),
        (endpoint.template.is_some(), "templated"),
        (!endpoint.passthrough.is_empty(), "passed through"),
        (endpoint.ordered, "in order"),
    ];
    let text: String = parts
        .into_iter()
        .filter(|(applies, _)| *applies)
        .flat_map(|(_, part)| [" · ", part])
        .collect();
    (!text.is_empty()).then(|| view! { <span>{text}</span> })
}

/// The head of a card: what the endpoint is, its actions, a test's result, and its condition.
#[component]
pub fn EndpointHead(
    card: Memo<EndpointCard>,
    #[prop(optional)] linked: bool,
    children: Children,
) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let subscriptions = Memo::new(move |_| card.read().endpoint.events.0.clone());
    let tested = RwSignal::new(None);
    let test = async move || {
        tested.try_set(None);
        tested.try_set(Some(calls::send_test(console.scope(), id).await?));
        Ok(())
    };
    view! {
        <div class="flex flex-wrap items-start gap-3 p-4">
            <EndpointSummary card linked />
            {console
                .may(Permission::Manage)
                .then(|| {
                    view! {
                        <div class="cluster">
                            {children()}
                            <span class="contents" hidden=move || console.is_suspended()>
                                <Button run=test>"Send test"</Button>
                            </span>
                        </div>
                    }
                })}
        </div>
        <div class="px-4 pb-4 empty:hidden">
            <UnlistedWarning subscriptions />
        </div>
        <Cautions card />
        <TestResult card tested />
        <Hold card />
        <condition::Expired card />
        <stuck::StuckLines card />
        <EndpointCondition card />
    }
}

/// Changes whenever a test or a check would be made to another URL, or with other secrets.
pub fn target_of(card: Memo<EndpointCard>) -> Memo<impl PartialEq + Clone + Send + Sync> {
    Memo::new(move |_| {
        let EndpointCard {
            endpoint,
            secrets_mark,
            ..
        } = &*card.read();
        (
            endpoint.url.clone(),
            endpoint.previous_secret_expires_at,
            secrets_mark.clone(),
        )
    })
}
