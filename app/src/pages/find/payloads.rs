//! No index covers payloads, so the browser goes back through them a step at a time.

use hookpost_model::{
    Page, Timestamp, time_of_id,
    views::{Found, Hit},
};
use leptos::task::spawn_local;

use super::{hit, removals::without_removed};
use crate::prelude::*;

/// The search rests once it has found this many more.
const ENOUGH: usize = 20;

#[derive(Clone, Default, PartialEq)]
struct Search {
    hits: Vec<Hit>,
    cursor: Option<String>,
    /// It goes on while it has fewer hits than this.
    wanted: usize,
    is_at_end: bool,
    failure: Option<String>,
}

impl Search {
    fn is_running(&self) -> bool {
        !self.is_at_end && self.hits.len() < self.wanted
    }

    fn switch(&mut self) {
        self.failure = None;
        self.wanted = if self.is_running() {
            0
        } else {
            self.hits.len() + ENOUGH
        };
    }

    fn take(&mut self, step: Outcome<Page<Hit>>) {
        match step {
            Ok(page) => {
                self.hits.extend(page.data);
                self.is_at_end = page.next_cursor.is_none();
                self.cursor = page.next_cursor;
            }
            Err(Failure(problem)) => {
                self.failure = Some(problem.detail);
                self.wanted = 0;
            }
        }
    }

    /// A cursor starts with the id at which the next step begins.
    fn looked_back_to(&self) -> Option<Timestamp> {
        let id = self.cursor.as_ref()?.split('-').next()?;
        id.parse().ok().map(time_of_id)
    }
}

/// `found` is what the screen shows already.
#[component]
pub fn PayloadMatches(text: String, found: Signal<Option<Found>>) -> impl IntoView {
    let console = Console::get();
    let search = RwSignal::new(Search {
        wanted: ENOUGH,
        ..Search::default()
    });
    let is_asking = StoredValue::new(false);
    Effect::new(move || {
        if !search.read().is_running() || is_asking.get_value() {
            return;
        }
        is_asking.set_value(true);
        let cursor = search.read().cursor.clone();
        let step = calls::read_payload_matches(console.scope(), text.clone(), cursor);
        spawn_local(async move {
            let step = step.await;
            is_asking.try_set_value(false);
            search.try_update(|search| search.take(step));
        });
    });
    let hits = without_removed(move || {
        let shown = found.get().map(|found| found.hits).unwrap_or_default();
        let mut hits = search.read().hits.clone();
        hits.retain(|hit| !shown.contains(hit));
        hits
    });
    view! {
        <Section
            title="Payloads"
            lead="Events that hold this text, letter case included. Newest first."
            flush=true
        >
            <ul class="divide-y">
                <For each=move || hits.get() key=|hit| hit::id(&hit.thing) children=hit::item />
            </ul>
            <Progress search />
        </Section>
    }
}

#[component]
fn Progress(search: RwSignal<Search>) -> impl IntoView {
    let is_at_end = Memo::new(move |_| search.read().is_at_end);
    let state = move || {
        let search = search.read();
        match (&search.failure, search.is_at_end) {
            (Some(detail), _) => detail.clone().into_any(),
            (None, true) if search.hits.is_empty() => {
                "No event that is still kept holds it.".into_any()
            }
            (None, true) => "Every event that is still kept has been searched.".into_any(),
            (None, false) => {
                let reach = search.looked_back_to().map(|at| {
                    view! {
                        "Looked back to "
                        <Time at />
                        "."
                    }
                });
                (search.is_running().then_some("Searching… "), reach).into_any()
            }
        }
    };
    let switch = async move || {
        search.update(Search::switch);
        Ok(())
    };
    view! {
        <div class="cluster justify-between px-4 py-3">
            <p class="text-muted">{state}</p>
            <Show when=move || !is_at_end.get()>
                <Button class="small" run=switch>
                    {move || if search.read().is_running() { "Stop" } else { "Look further back" }}
                </Button>
            </Show>
        </div>
    }
}
