//! Statuses. Each has a word and a shape as well as a colour.

use hookpost_model::{
    AttemptError, Delivery, DeliveryStatus, EndpointHealth, views::TroubledEndpoint,
};
use icondata_core::Icon as IconData;

use crate::prelude::*;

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
        DeliveryStatus::Pending if delivery.attempts == 0 => {
            (Tone::Info, "Pending", Some(icons::LuClock))
        }
        DeliveryStatus::Pending => (Tone::Warn, "Retrying", Some(icons::LuRotateCw)),
        DeliveryStatus::Abandoned if delivery.test => (Tone::Bad, "Failed", None),
        DeliveryStatus::Abandoned => (Tone::Bad, "Abandoned", None),
        DeliveryStatus::Missed => (Tone::Plain, "Missed", None),
    };
    view! { <Badge tone text icon /> }.into_any()
}

/// `limit` is the policy's `deactivate_after`, where that is known.
pub fn endpoint_badge(health: EndpointHealth, failures: i64, limit: u32) -> AnyView {
    let (tone, text) = match (health, failures, limit) {
        (EndpointHealth::Active, ..) => (Tone::Good, "Active".into()),
        (EndpointHealth::Paused, ..) => (Tone::Plain, "Paused".into()),
        (EndpointHealth::Deactivated, ..) => (Tone::Bad, "Deactivated".into()),
        (EndpointHealth::Failing, 0, _) => (Tone::Warn, "Failing · most attempts".into()),
        (EndpointHealth::Failing, _, 0) => (
            Tone::Warn,
            format!("Failing · {} in a row", words::number(failures)),
        ),
        (EndpointHealth::Failing, ..) => (Tone::Warn, format!("Failing · {failures} of {limit}")),
    };
    let icon = (health == EndpointHealth::Paused).then_some(icons::LuCirclePause);
    view! { <Badge tone text icon /> }.into_any()
}

/// One that is in trouble although it answers is there for its backlog.
pub fn trouble_badge(endpoint: &TroubledEndpoint) -> AnyView {
    match endpoint.health {
        EndpointHealth::Active => {
            view! { <Badge tone=Tone::Warn text="Behind" icon=Some(icons::LuClock) /> }.into_any()
        }
        health => endpoint_badge(health, endpoint.consecutive_failures, 0),
    }
}

/// The status code, or else what went wrong before there was one.
pub fn response_of(code: Option<i64>, error: Option<AttemptError>) -> String {
    code.map(|code| code.to_string())
        .or(error.map(|error| error.to_string()))
        .unwrap_or_else(|| "–".into())
}
