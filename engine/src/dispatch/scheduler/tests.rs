use std::collections::{HashSet, VecDeque};

use hookpost_model::{AppId, EndpointId, Timestamp};
use hookpost_testkit::seeded;
use proptest::{collection::vec, prelude::*, sample::Index};

use super::{Capacity, Demand, Response, Turns};
use crate::store::lane::LaneKey;

const BYTES: usize = 10_000;
const NEWCOMER: AppId = AppId(999);

fn lane(app: usize, endpoint: usize) -> LaneKey {
    LaneKey {
        app: AppId(app as i64 + 1),
        endpoint: EndpointId((app * 10_000 + endpoint) as i64),
    }
}

fn demand(bytes: usize) -> Demand {
    Demand {
        concurrency: 256,
        bytes,
        ..Demand::UNKNOWN
    }
}

/// Starts requests for the lanes in turn until none has room, and returns how many.
fn fill(capacity: &mut Capacity, lanes: &[LaneKey], bytes: usize) -> usize {
    let mut started = 0;
    while let Some(lane) = lanes
        .iter()
        .find(|lane| capacity.room(**lane, demand(bytes)) > 0)
    {
        capacity.take(*lane, bytes);
        started += 1;
    }
    started
}

#[derive(Debug, Clone)]
enum Action {
    Start(LaneKey, usize),
    End(Index, Response),
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let start = (0..4usize, 0..6usize, 0..1000usize);
    let response = prop_oneof![Just(Response::Answered), Just(Response::TimedOut)];
    let action = prop_oneof![
        3 => start.prop_map(|(app, endpoint, bytes)| Action::Start(lane(app, endpoint), bytes)),
        1 => (any::<Index>(), response).prop_map(|(which, response)| Action::End(which, response)),
    ];
    vec(action, 0..300)
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn the_ceilings_hold_and_every_slot_comes_back(ceiling in 4..64usize, actions in actions()) {
        let mut capacity = Capacity::new(ceiling, BYTES);
        let mut open = Vec::new();
        for action in actions {
            match action {
                Action::Start(lane, bytes) if capacity.room(lane, demand(bytes)) > 0 => {
                    capacity.take(lane, bytes);
                    open.push((lane, bytes));
                }
                Action::End(which, response) if !open.is_empty() => {
                    let (lane, bytes) = open.swap_remove(which.index(open.len()));
                    capacity.learn(lane.endpoint, response);
                    capacity.give_back(lane, bytes);
                }
                _ => {}
            }
            prop_assert!(open.len() <= ceiling);
            prop_assert!(open.iter().map(|(_, bytes)| bytes).sum::<usize>() <= BYTES);
        }
        for (lane, bytes) in open {
            capacity.give_back(lane, bytes);
        }
        for app in (0..4).map(|app| lane(app, 0).app).chain([NEWCOMER]) {
            prop_assert_eq!(capacity.room_of_application(app), ceiling / 2);
            prop_assert!(capacity.admits(app, BYTES / 2));
        }
    }

    #[test]
    fn one_application_gets_a_quarter_and_leaves_room_for_the_next(
        ceiling in 4..1024usize,
        endpoints in 1..40usize,
    ) {
        let mut capacity = Capacity::new(ceiling, BYTES);
        let lanes = Vec::from_iter((0..endpoints).map(|endpoint| lane(0, endpoint)));
        let started = fill(&mut capacity, &lanes, 1);
        prop_assert!((ceiling / 4..=ceiling / 2).contains(&started));
        prop_assert!(capacity.room_of_application(NEWCOMER) >= ceiling / 4);
    }

    #[test]
    fn large_bodies_of_one_application_leave_room_for_the_next(bytes in 1..BYTES / 2) {
        let mut capacity = Capacity::new(256, BYTES);
        let lanes = Vec::from_iter((0..20).map(|endpoint| lane(0, endpoint)));
        prop_assert!(fill(&mut capacity, &lanes, bytes) > 0);
        prop_assert!(capacity.admits(NEWCOMER, BYTES / 4));
    }

    /// Every lane always has more to send, the clock stands still, and requests end one at a time.
    #[test]
    fn no_lane_starves(ceiling in 4..32usize, endpoints in vec(1..12usize, 1..6), at_once in 1..8usize) {
        let now = Timestamp::default();
        let mut capacity = Capacity::new(ceiling, BYTES);
        let mut turns = Turns::default();
        let mut unserved = HashSet::new();
        for (app, count) in endpoints.iter().enumerate() {
            for lane in (0..*count).map(|endpoint| lane(app, endpoint)) {
                turns.line_up(lane, now, demand(1));
                unserved.insert(lane);
            }
        }
        let mut open = VecDeque::new();
        for _ in 0..12 * endpoints.len() * ceiling {
            let picked = turns.next(now, &capacity, at_once);
            for &super::Turn { lane, .. } in &picked {
                if capacity.room(lane, demand(1)) > 0 {
                    capacity.take(lane, 1);
                    open.push_back(lane);
                    unserved.remove(&lane);
                    turns.leave(lane);
                    turns.line_up(lane, now, demand(1));
                }
            }
            if picked.is_empty() && let Some(lane) = open.pop_front() {
                capacity.give_back(lane, 1);
            }
        }
        prop_assert_eq!(unserved, HashSet::new());
    }
}

#[test]
fn an_application_with_one_lane_does_not_wait_behind_one_with_a_thousand() {
    let now = Timestamp::default();
    let mut turns = Turns::default();
    for endpoint in 0..1000 {
        turns.line_up(lane(0, endpoint), now, demand(1));
    }
    turns.line_up(lane(1, 0), now, demand(1));
    let picked = turns.next(now, &Capacity::new(8192, BYTES), 3);
    assert_eq!(
        Vec::from_iter(picked.iter().map(|turn| turn.lane)),
        [lane(0, 0), lane(1, 0), lane(0, 1)]
    );
}

#[test]
fn timeouts_narrow_an_endpoint_to_one_request_and_answers_widen_it_again() {
    let mut capacity = Capacity::new(8192, BYTES);
    let lane = lane(0, 0);
    let mut round = |response| {
        let started = fill(&mut capacity, &[lane], 0);
        for _ in 0..started {
            capacity.learn(lane.endpoint, response);
            capacity.give_back(lane, 0);
        }
        started
    };
    assert_eq!(round(Response::TimedOut), 256);
    assert_eq!(
        [(); 5].map(|()| round(Response::Answered)),
        [1, 2, 8, 256, 256]
    );
}
