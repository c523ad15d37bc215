//! Searching again every second would cost too much, so Find only asks whether its events still exist.

use std::collections::HashSet;

use hookpost_model::{
    EventId, limits,
    views::{Hit, Thing},
};
use leptos::task::spawn_local;

use crate::prelude::*;

fn event_of(hit: &Hit) -> Option<EventId> {
    match &hit.thing {
        Thing::Event(event) => Some(event.id),
        Thing::Delivery(delivery) => Some(delivery.event_id),
        Thing::Application(_) | Thing::Endpoint(_) => None,
    }
}

pub fn without_removed(hits: impl Fn() -> Vec<Hit> + Send + Sync + 'static) -> Memo<Vec<Hit>> {
    let console = Console::get();
    let removed = RwSignal::new(HashSet::new());
    let kept = Memo::new(move |_| {
        let mut hits = hits();
        hits.retain(|hit| event_of(hit).is_none_or(|event| !removed.read().contains(&event)));
        hits
    });
    let is_asking = StoredValue::new(false);
    browser::every_second(move || {
        if is_asking.get_value() {
            return;
        }
        is_asking.set_value(true);
        let shown = Vec::from_iter(kept.read_untracked().iter().filter_map(event_of));
        let scope = console.scope();
        spawn_local(async move {
            for ids in shown.chunks(*limits::PAGE.end() as usize) {
                let gone = calls::read_removed(scope.clone(), ids.to_vec()).await;
                removed.try_update(|removed| removed.extend(gone.unwrap_or_default()));
            }
            is_asking.try_set_value(false);
        });
    });
    kept
}
