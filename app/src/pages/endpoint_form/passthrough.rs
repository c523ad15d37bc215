use hookpost_model::SourceId;

use crate::{calls::SourceLabel, prelude::*};

/// Only where there are sources.
pub fn passthrough_fold(
    sources: Vec<SourceLabel>,
    chosen: Vec<SourceId>,
    starts_open: bool,
) -> Option<AnyView> {
    if sources.is_empty() {
        return None;
    }
    let is_set = RwSignal::new(!chosen.is_empty());
    let follow = move |event: web_sys::Event| {
        is_set.set(fields_of(&event).is_some_and(|fields| fields.is_checked("passthrough")))
    };
    let choice = move |(id, label): SourceLabel| view! { <Checkbox name="passthrough" label value=id.to_string() checked=chosen.contains(&id) /> };
    let fold = view! {
        <Fold
            title="Passthrough"
            lead="For a handler that expects a provider's own requests."
            is_set
            open=RwSignal::new(starts_open)
        >
            <div class="stack gap-2" on:change=follow>
                {sources.into_iter().map(choice).collect_view()}
            </div>
            <p class="hint">
                "Events from these sources are sent with their original body and headers, signed with the source's secret. The handler keeps that secret, and needs none of ours."
            </p>
        </Fold>
    };
    Some(fold.into_any())
}

pub fn chosen_in(fields: &Fields) -> Vec<SourceId> {
    let mut chosen = Vec::from_iter(
        fields
            .list("passthrough")
            .iter()
            .filter_map(|id| id.parse().ok()),
    );
    chosen.sort_unstable();
    chosen
}

pub fn as_text(sources: &[SourceId]) -> String {
    Vec::from_iter(sources.iter().map(SourceId::to_string)).join(", ")
}
