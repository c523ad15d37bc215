//! A new endpoint's offer to send it what was published before it was added.

use hookpost_model::{DAY, Inclusion, NewRecovery, Permission, Timestamp, views::EndpointCard};
use leptos::task::spawn_local;

use super::recover::RangeForm;
use crate::prelude::*;

/// How far back the offer looks. The dialog can go further.
const DAYS_BACK: u32 = 30;

/// Shown on an endpoint's first day, until it has had a recovery, and only if there is something to send.
#[component]
pub fn BackfillOffer(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let added_at = id.created_at();
    let since: Timestamp = (added_at - DAY * DAYS_BACK).start_of_hour();
    let is_new = Memo::new(move |_| {
        card.read().recovery.is_none()
            && console.now() < added_at + DAY
            && console.may(Permission::Manage)
    });
    let has_earlier = RwSignal::new(false);
    Effect::new(move || {
        if !is_new.get() {
            return;
        }
        let earlier = NewRecovery {
            since: Some(since),
            until: Some(added_at),
            include: Some(vec![Inclusion::Unsent]),
            dry_run: true,
            ..NewRecovery::default()
        };
        spawn_local(async move {
            // Without an answer there is no offer. The recovery dialog can still do the same.
            let count = calls::recover(console.scope(), id, earlier).await;
            has_earlier.try_set(count.is_ok_and(|(count, _)| count > 0));
        });
    });
    let open = RwSignal::new(false);
    let offer = move || {
        (is_new.get() && has_earlier.get()).then(|| {
            view! {
                <div class="px-4 pb-4">
                    <Callout tone=Tone::Info>
                        <div class="cluster justify-between">
                            <p>
                                "Events that it is subscribed to were published before it was added."
                            </p>
                            <Toggle flag=open class="small">
                                "Send earlier events"
                            </Toggle>
                        </div>
                    </Callout>
                </div>
            }
        })
    };
    view! {
        {offer}
        <Dialog open title="Send earlier events">
            <RangeForm card backfill_since=since />
        </Dialog>
    }
}
