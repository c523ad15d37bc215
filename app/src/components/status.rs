//! Statuses. Each has a word and a shape as well as a colour.

use hookpost_model::{
    AttemptError, Delivery, DeliveryStatus, Endpoint, EndpointHealth, views::TroubledEndpoint,
};
use icondata_core::Icon as IconData;

use crate::prelude::*;

/// So many losses among the last ten deliveries make an endpoint failing.
pub const MOST_OF_TEN: i64 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Good,
    Warn,
    Bad,
    Info,
    Plain,
}

impl Tone {
    fn class_and_icon(self) -> (&'static str, IconData) {
        match self {
            Self::Good => ("good", icons::LuCircleCheck),
            Self::Warn => ("warn", icons::LuTriangleAlert),
            Self::Bad => ("bad", icons::LuCircleX),
            Self::Info => ("info", icons::LuInfo),
            Self::Plain => ("", icons::LuCircleMinus),
        }
    }
}

#[component]
pub fn Icon(icon: IconData) -> impl IntoView {
    view! {
        <svg
            class="size-4 shrink-0"
            viewBox="0 0 24 24"
            fill="none"
            stroke="currentColor"
            stroke-width="2"
            stroke-linecap="round"
            stroke-linejoin="round"
            aria-hidden="true"
            inner_html=icon.data
        ></svg>
    }
}

#[component]
pub fn Badge(
    tone: Tone,
    #[prop(into)] text: String,
    #[prop(optional_no_strip)] icon: Option<IconData>,
) -> impl IntoView {
    let (class, usual) = tone.class_and_icon();
    view! {
        <span class=format!("badge {class}")>
            <Icon icon=icon.unwrap_or(usual) />
            {text}
        </span>
    }
}

#[component]
pub fn Callout(tone: Tone, children: Children) -> impl IntoView {
    let (class, icon) = tone.class_and_icon();
    view! {
        <div class=format!("callout {class}")>
            <span class="mt-0.5">
                <Icon icon />
            </span>
            <div class="min-w-0 grow">{children()}</div>
        </div>
    }
}

pub fn delivery_badge(delivery: &Delivery) -> AnyView {
    let (tone, text, icon) = match delivery.status {
        DeliveryStatus::Delivered => (Tone::Good, "Delivered", None),
        DeliveryStatus::Pending if delivery.waiting_for.is_some() => {
            (Tone::Info, "Waiting", Some(icons::LuHourglass))
        }
        DeliveryStatus::Pending if delivery.awaits_template() => {
            (Tone::Bad, "Stuck", Some(icons::LuHourglass))
        }
        DeliveryStatus::Pending if delivery.attempts == 0 => {
            (Tone::Info, "Pending", Some(icons::LuClock))
        }
        DeliveryStatus::Pending => (Tone::Warn, "Retrying", Some(icons::LuRotateCw)),
        DeliveryStatus::Abandoned if delivery.given_up => (Tone::Plain, "Given up", None),
        DeliveryStatus::Abandoned if delivery.test => (Tone::Bad, "Failed", None),
        DeliveryStatus::Abandoned => (Tone::Bad, "Abandoned", None),
        DeliveryStatus::Missed => (Tone::Plain, "Missed", None),
    };
    view! { <Badge tone text icon /> }.into_any()
}

/// What an endpoint's badge is made from.
#[derive(Clone, Copy)]
pub struct Vitals {
    pub health: EndpointHealth,
    pub failures: i64,
    /// The policy's `deactivate_after`, or 0 where that is not known.
    pub limit: u32,
    pub recent_losses: i64,
    pub is_stuck: bool,
}

impl From<&Endpoint> for Vitals {
    fn from(endpoint: &Endpoint) -> Self {
        Self {
            health: endpoint.health,
            failures: endpoint.consecutive_failures,
            limit: 0,
            recent_losses: 0,
            is_stuck: endpoint.stuck_lines > 0,
        }
    }
}

pub fn endpoint_badge(
    Vitals {
        health,
        failures,
        limit,
        recent_losses,
        is_stuck,
    }: Vitals,
) -> AnyView {
    let failing = |how: String| (Tone::Warn, format!("Failing{how}"));
    let (tone, text) = match health {
        EndpointHealth::Active if is_stuck => (Tone::Warn, "Stuck".into()),
        EndpointHealth::Active => (Tone::Good, "Active".into()),
        EndpointHealth::Paused => (Tone::Plain, "Paused".into()),
        EndpointHealth::Deactivated => (Tone::Bad, "Deactivated".into()),
        EndpointHealth::Failing => match (failures, limit) {
            (0, _) if recent_losses >= MOST_OF_TEN => {
                failing(format!(" · {recent_losses} of 10 lost"))
            }
            (0, _) => failing(" · most of the last 10".into()),
            (_, 0) => failing(format!(" · {} in a row", words::number(failures))),
            _ => failing(format!(" · {failures} of {limit}")),
        },
    };
    let icon = (health == EndpointHealth::Paused).then_some(icons::LuCirclePause);
    view! { <Badge tone text icon /> }.into_any()
}

/// One that is in trouble although it answers is there for a stuck line, or else for its backlog.
pub fn trouble_badge(endpoint: &TroubledEndpoint) -> AnyView {
    let is_stuck = endpoint.is_stuck();
    if endpoint.health == EndpointHealth::Active && !is_stuck {
        return view! { <Badge tone=Tone::Warn text="Behind" icon=Some(icons::LuClock) /> }
            .into_any();
    }
    endpoint_badge(Vitals {
        health: endpoint.health,
        failures: endpoint.consecutive_failures,
        limit: 0,
        recent_losses: endpoint.recent_losses,
        is_stuck,
    })
}

/// The status code, or else what went wrong before there was one.
pub fn response_of(code: Option<i64>, error: Option<AttemptError>) -> String {
    code.map(|code| code.to_string())
        .or(error.map(|error| error.to_string()))
        .unwrap_or_else(|| "–".into())
}
