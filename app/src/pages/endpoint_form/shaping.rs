//! The folds that say which events an endpoint gets, in what form and in what order.

use hookpost_model::Endpoint;

use super::{filter::FilterFold, template::TemplateFold, trial::Trial};
use crate::prelude::*;

/// `?try=filter` or `?try=template` opens that one.
pub fn shaping_folds(endpoint: Option<&Endpoint>, trial: Trial) -> AnyView {
    let opened = query_parameter("try").get_untracked();
    let [filter_open, template_open] =
        ["filter", "template"].map(|name| RwSignal::new(opened.as_deref() == Some(name)));
    trial.gather_when(move || filter_open.get() || template_open.get());
    let channels = endpoint
        .map(|endpoint| endpoint.channels.join(", "))
        .unwrap_or_default();
    let filter = endpoint.and_then(|endpoint| Some(endpoint.filter.as_ref()?.as_str().to_owned()));
    let template = endpoint.and_then(|endpoint| endpoint.template.clone());
    let ordered = endpoint.is_some_and(|endpoint| endpoint.ordered);
    view! {
        <ChannelsFold stored=channels />
        <FilterFold stored=filter.unwrap_or_default() trial open=filter_open />
        <TemplateFold stored=template trial open=template_open />
        <OrderFold stored=ordered />
    }
    .into_any()
}

#[component]
fn ChannelsFold(stored: String) -> impl IntoView {
    let is_set = RwSignal::new(!stored.is_empty());
    view! {
        <Fold title="Channels" lead="Only events that were published to certain channels." is_set>
            <div on:input=move |event| is_set.set(!event_target_value(&event).trim().is_empty())>
                <Field
                    name="channels"
                    label="Channels"
                    value=stored
                    placeholder="eu, project-42"
                    hint="Exact names, separated by commas. It gets the events that share one. With none, channels make no difference."
                />
            </div>
        </Fold>
    }
}

#[component]
fn OrderFold(stored: bool) -> impl IntoView {
    let is_set = RwSignal::new(stored);
    view! {
        <Fold title="Order" lead="One event at a time for each subject." is_set>
            <div on:change=move |event| is_set.set(event_target_checked(&event))>
                <Checkbox
                    name="ordered"
                    label="Deliver each subject's events in order"
                    hint="While one fails, later ones of its subject wait, until it arrives or is given up. Other subjects go on. Events without a subject form one line."
                    checked=stored
                />
            </div>
        </Fold>
    }
}
