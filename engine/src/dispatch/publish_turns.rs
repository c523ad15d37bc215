//! Which of the waiting publishes the next round takes. Applications take turns, so that what one
//! has queued holds up no other.

use super::work::{APPLICATIONS_PER_ROUND, Size};
use std::collections::HashMap;

use hookpost_model::AppId;

use super::work::Waiting;

/// A round takes no further publish once it has this much, so that it stays short.
const PER_ROUND: Size = Size {
    rows: 4096,
    bytes: 4 << 20,
};
/// Nor a further one of an application. A publish of this size by itself is a large one.
const PER_APPLICATION: Size = Size {
    rows: 1024,
    bytes: 1 << 20,
};

fn is_large(waiting: &Waiting) -> bool {
    !waiting.size.is_under(PER_APPLICATION)
}

#[derive(Default)]
pub(super) struct PublishTurns {
    rounds: u64,
    /// The last round that took a publish of each application, while any are waiting.
    served_in: HashMap<AppId, u64>,
    last_took_a_large_one: bool,
}

impl PublishTurns {
    /// A round takes one large publish at most, and the small ones that arrived meanwhile then get a
    /// round without any. So a small one waits for one large one, however many are queued.
    pub fn take(&mut self, waiting: &mut Vec<Waiting>) -> Vec<Waiting> {
        self.rounds += 1;
        if !self.served_in.is_empty() {
            waiting.sort_by_cached_key(|waiting| {
                waiting
                    .publish
                    .apps()
                    .iter()
                    .filter_map(|app| self.served_in.get(app).copied())
                    .max()
            });
        }
        let mut taken = take_small(waiting);
        let may_take_a_large_one = taken.is_empty() || !self.last_took_a_large_one;
        let large = waiting
            .iter()
            .position(is_large)
            .filter(|_| may_take_a_large_one);
        self.last_took_a_large_one = large.is_some();
        taken.extend(large.map(|place| waiting.remove(place)));

        if waiting.is_empty() {
            self.served_in.clear();
        } else {
            let served = taken.iter().flat_map(|waiting| waiting.publish.apps());
            self.served_in.extend(served.map(|app| (*app, self.rounds)));
        }
        taken
    }
}

fn take_small(waiting: &mut Vec<Waiting>) -> Vec<Waiting> {
    let mut sizes = HashMap::<AppId, Size>::new();
    let mut total = Size::default();
    let fits = |waiting: &mut Waiting| {
        let apps = waiting.publish.apps();
        let has_room = |app| match sizes.get(app) {
            Some(own) => own.is_under(PER_APPLICATION),
            None => sizes.len() < APPLICATIONS_PER_ROUND,
        };
        if is_large(waiting) || !total.is_under(PER_ROUND) || !apps.iter().all(has_room) {
            return false;
        }
        total.add(waiting.size);
        for app in apps {
            sizes.entry(*app).or_default().add(waiting.size);
        }
        true
    };
    waiting.extract_if(.., fits).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use tokio::sync::oneshot;

    use super::*;
    use crate::dispatch::Publish;

    fn publish(app: i64, rows: usize) -> Waiting {
        Waiting {
            publish: Publish::across(vec![AppId(app)], [].into()),
            routing: crate::dispatch::routing::Routing::default(),
            size: Size { rows, bytes: 0 },
            reply: oneshot::channel().0,
            since: Instant::now(),
        }
    }

    fn next_round(turns: &mut PublishTurns, waiting: &mut Vec<Waiting>) -> Vec<i64> {
        turns
            .take(waiting)
            .iter()
            .map(|taken| taken.publish.apps()[0].0)
            .collect()
    }

    #[test]
    fn a_small_publish_waits_for_one_large_one_and_starves_none() {
        let mut turns = PublishTurns::default();
        let mut waiting = Vec::from_iter((10..74).map(|app| publish(app, 11_000)));
        assert_eq!(next_round(&mut turns, &mut waiting), [10]);
        waiting.push(publish(7, 2));
        assert_eq!(next_round(&mut turns, &mut waiting), [7]);
        waiting.push(publish(7, 2));
        assert_eq!(next_round(&mut turns, &mut waiting), [7, 11]);
    }

    #[test]
    fn large_publishes_go_by_turns_of_applications() {
        let mut turns = PublishTurns::default();
        let mut waiting = Vec::from([1, 1, 1, 2, 2].map(|app| publish(app, 2000)));
        let order = [(); 5].map(|()| next_round(&mut turns, &mut waiting)[0]);
        assert_eq!(order, [1, 2, 1, 2, 1]);
    }
}
