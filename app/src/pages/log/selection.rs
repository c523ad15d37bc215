//! Ticking deliveries, and replaying them together.

use crate::calls::Delay;
use hookpost_model::Problem;
use std::collections::{HashMap, HashSet};

use hookpost_model::{
    BulkReplay, Code, DeliveryId, DeliveryStatus, EventId, Permission, Skipped, limits,
};

use super::listing::Listing;
use crate::{calls::LogRow, console::Tab, prelude::*};

const REPLAYED_AT_ONCE: usize = *limits::PAGE.end() as usize;

/// Only rows that are in the list count as selected, and those that "all that match" has found.
#[derive(Clone, Copy)]
pub struct Selection {
    listing: RwSignal<Listing>,
    ticked: RwSignal<HashSet<DeliveryId>>,
    /// Newest first, with the status that each had then.
    matching: RwSignal<Vec<(DeliveryId, DeliveryStatus)>>,
}

impl Selection {
    pub fn new(listing: RwSignal<Listing>) -> Self {
        Self {
            listing,
            ticked: RwSignal::default(),
            matching: RwSignal::default(),
        }
    }

    pub fn clear(self) {
        self.ticked.update(HashSet::clear);
        self.matching.update(Vec::clear);
    }

    /// Ticks what matches at this moment, on screen or not.
    async fn extend_to_matches(self, console: Console) -> Outcome {
        let filter = self.listing.read_untracked().search.filter.clone();
        let (mut found, mut cursor) = (Vec::new(), None);
        loop {
            let page = calls::read_matching(console.scope(), filter.clone(), cursor).await?;
            if self
                .listing
                .try_with_untracked(|listing| listing.search.filter == filter)
                != Some(true)
            {
                return Ok(());
            }
            found.extend(page.data);
            cursor = page.next_cursor;
            if found.len() as i64 > limits::COUNTED {
                let most = words::number(limits::COUNTED);
                let detail = format!(
                    "More than {most} match. Narrow the filters, or recover a time range from the endpoint's screen."
                );
                return Err(Problem::new(Code::TooLarge, detail).into());
            }
            if cursor.is_none() {
                break;
            }
        }
        self.set(&Vec::from_iter(found.iter().map(|(id, _)| *id)), true);
        self.matching.set(found);
        Ok(())
    }

    fn set(self, ids: &[DeliveryId], is_ticked: bool) {
        self.ticked.try_update(|ticked| {
            for id in ids {
                if is_ticked {
                    ticked.insert(*id);
                } else {
                    ticked.remove(id);
                }
            }
        });
    }

    /// Oldest first, which is the order to send them in.
    fn listed(self, wanted: impl Fn(DeliveryStatus) -> bool) -> Vec<DeliveryId> {
        let listing = self.listing.read();
        let deliveries = listing.rows.iter().rev().filter_map(|row| match row {
            LogRow::Delivery(logged) => Some(&logged.delivery),
            LogRow::Event(_) => None,
        });
        let shown = Vec::from_iter(deliveries.map(|delivery| (delivery.id, delivery.status)));
        let statuses = HashMap::<_, _>::from_iter(shown.iter().copied());
        let matching = self.matching.read();
        let others = matching
            .iter()
            .rev()
            .copied()
            .filter(|(id, _)| !statuses.contains_key(id));
        others
            .chain(shown.iter().copied())
            .filter(|(_, status)| wanted(*status))
            .map(|(id, _)| id)
            .collect()
    }

    fn selected(self, wanted: impl Fn(DeliveryStatus) -> bool) -> Vec<DeliveryId> {
        let mut ids = self.listed(wanted);
        self.ticked
            .with(|ticked| ids.retain(|id| ticked.contains(id)));
        ids
    }

    /// Those that were skipped stay selected.
    async fn replay(self, console: Console, ids: Vec<DeliveryId>, force: bool) -> Outcome {
        let (mut skipped, mut delays) = (Vec::new(), Vec::new());
        for part in ids.chunks(REPLAYED_AT_ONCE) {
            let replay = BulkReplay {
                ids: part.to_vec(),
                force,
            };
            let (outcome, delayed) = match calls::replay_deliveries(console.scope(), replay).await {
                // Nothing would keep a second press from sending these once more.
                Err(Failure(problem)) if force && problem.status >= 500 => {
                    self.set(part, false);
                    let sent = words::count(part.len() as i64, "delivery");
                    console.tab.announce(Tone::Bad, format!("No answer came, so {sent} may have been sent again. Look at their attempts before you select them anew."));
                    return Ok(());
                }
                answer => answer?,
            };
            delays.extend(delayed);
            let left: Vec<_> = outcome.skipped.iter().map(|skipped| skipped.id).collect();
            self.set(part, false);
            self.set(&left, true);
            skipped.extend(outcome.skipped);
        }
        let tone = if skipped.is_empty() && delays.is_empty() {
            Tone::Good
        } else {
            Tone::Warn
        };
        console
            .tab
            .announce(tone, report(ids.len(), &skipped, &delays));
        Ok(())
    }
}

fn report(asked: usize, skipped: &[Skipped], delays: &[Delay]) -> String {
    let at_once = asked - skipped.len() - delays.len();
    let under_way = delays
        .iter()
        .filter(|delay| **delay == Delay::AttemptUnderWay)
        .count();
    let held = delays.len() - under_way;
    let deliveries = |count: usize| words::count(count as i64, "delivery");
    let mut report = String::new();
    if at_once > 0 || delays.is_empty() {
        report += &format!("Replayed {}.", deliveries(at_once));
    }
    if held > 0 {
        report += &format!(
            " {} will go when the hold after a 429 ends.",
            deliveries(held)
        );
    }
    if under_way > 0 {
        report += &format!(
            " {} had an attempt under way already.",
            deliveries(under_way)
        );
    }
    let reasons = [
        (Code::EndpointInactive, "whose endpoint is off"),
        (Code::AlreadyDelivered, "that had arrived meanwhile"),
        (Code::Waiting, "that must wait for an earlier delivery"),
        (Code::LimitReached, "past this month's limit"),
        (Code::NotFound, "that had been removed"),
    ];
    for (code, reason) in reasons {
        let count = skipped.iter().filter(|one| one.code == code).count();
        if count > 0 {
            report += &format!(" Skipped {count} {reason}.");
        }
    }
    report
}

#[component]
pub fn RowCheckbox(id: DeliveryId, event_id: EventId, selection: Selection) -> impl IntoView {
    let hydrated = Tab::get().hydrated;
    Console::get().may(Permission::Manage).then(|| {
        view! {
            <label class="flex cursor-pointer py-2 pr-3">
                <input
                    type="checkbox"
                    class="mt-0 focus-visible:-outline-offset-2"
                    aria-label=format!("Select this delivery of {event_id}")
                    disabled=move || !hydrated.get()
                    prop:checked=move || selection.ticked.read().contains(&id)
                    on:change=move |event| selection.set(&[id], event_target_checked(&event))
                />
            </label>
        }
    })
}

#[component]
pub fn SelectionBar(selection: Selection) -> impl IntoView {
    let console = Console::get();
    let is_delivered = |status| status == DeliveryStatus::Delivered;
    let all = Memo::new(move |_| selection.listed(|_| true));
    let delivered = Memo::new(move |_| selection.selected(is_delivered));
    let undelivered = Memo::new(move |_| selection.selected(|status| !is_delivered(status)));
    let count = Memo::new(move |_| delivered.read().len() + undelivered.read().len());
    let is_whole = move || count.get() == all.read().len();
    let label = move || match count.get() {
        0 => "Select all".into(),
        count => format!("{} selected", words::number(count as i64)),
    };
    let offers_more = Memo::new(move |_| {
        is_whole()
            && selection.listing.read().cursor.is_some()
            && selection.matching.read().is_empty()
    });
    let extend =
        move || {
            offers_more.get().then(|| view! {
                <Button class="small" run=async move || selection.extend_to_matches(console).await>
                    "Select all that match"
                </Button>
            })
        };

    let has_undelivered = Memo::new(move |_| !undelivered.read().is_empty());
    let replay = async move || {
        let ids = undelivered.get_untracked();
        selection.replay(console, ids, false).await
    };
    let replay_button = move || {
        has_undelivered.get().then(|| {
            view! {
                <Button class="small primary" run=replay>
                    {move || format!("Replay {}", undelivered.read().len())}
                </Button>
            }
        })
    };

    let has_delivered = Memo::new(move |_| !delivered.read().is_empty());
    let asking = RwSignal::new(false);
    let resend = async move |_: Fields| {
        let ids = delivered.get_untracked();
        selection.replay(console, ids, true).await
    };
    let resend_button = move || {
        has_delivered.get().then(|| {
            view! {
                <Toggle flag=asking class="small">
                    {move || format!("Send {} delivered again", delivered.read().len())}
                </Toggle>
            }
        })
    };

    console.may(Permission::Manage).then(|| {
        view! {
            <div class="cluster">
                <label class="flex min-w-26 cursor-pointer items-center gap-3 text-sm font-medium">
                    <input
                        type="checkbox"
                        class="mt-0"
                        disabled=move || !console.tab.hydrated.get()
                        prop:checked=is_whole
                        prop:indeterminate=move || count.get() != 0 && !is_whole()
                        on:change=move |event| {
                            match event_target_checked(&event) {
                                true => selection.set(&all.get_untracked(), true),
                                false => selection.clear(),
                            }
                        }
                    />
                    {label}
                </label>
                {replay_button}
                {resend_button}
                {extend}
                <Dialog open=asking title="Send delivered events again?">
                    <Form action="Send again" run=resend>
                        <p>
                            "These have arrived before. Each is sent once more with the same event id, so a receiver that remembers ids will ignore it."
                        </p>
                    </Form>
                </Dialog>
            </div>
        }
    })
}
