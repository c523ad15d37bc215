//! Rounds over tables in memory, while receivers answer as they like, commits fail, leases run out
//! and the process crashes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use hookpost_model::{
    AppId, AttemptError, DeliveryId, EndpointId, EndpointSettings, EventId, NewEvent, Timestamp,
};
use hookpost_testkit::seeded;
use proptest::{collection::vec, prelude::*, sample::Index};
use tokio::sync::oneshot;

use super::{Context, Plan, Rows};
use crate::{
    dispatch::{
        destination::{Reception, Report},
        lease::{self, Attempt, Job},
        routing::{Audience, Publish, RoutedEvent, Routing},
        scheduler::Turn,
        slots::Slots,
        snapshots::Snapshot,
        work::{Waiting, Work},
    },
    egress::Failure,
    ids::Ids,
    store::{
        applications::StoredSettings, endpoints::StoredEndpoint, lane::LaneKey,
        ledger::in_memory::Tables, queue::State, settings::SettingsText,
    },
    vault::{EndpointSecrets, MasterKey, Vault},
};

const APP: AppId = AppId(7);
const PLAIN: EndpointId = EndpointId(11);
const ORDERED: EndpointId = EndpointId(12);
const MAX_IN_FLIGHT: usize = 2;
const SLOTS: usize = 16;
const PAST_ANY_WAIT: Duration = Duration::from_secs(100);

#[derive(Debug, Clone)]
enum Step {
    Publish {
        subject: u8,
    },
    /// Without a reception the lease is given back.
    Finish(Index, Option<Reception>),
    Round {
        most: usize,
        is_quick: bool,
        commits: bool,
    },
    Wait(Duration),
    Crash,
}

fn step() -> impl Strategy<Value = Step> {
    let reception = prop_oneof![
        6 => Just(Some(Reception::Accepted)),
        2 => Just(Some(Reception::Retry { not_before: None })),
        1 => Just(Some(Reception::Throttled { until: None })),
        1 => Just(Some(Reception::Rejected { is_gone: false })),
        1 => any::<bool>().prop_map(|backs_off| Some(Reception::OurFault { backs_off })),
        1 => Just(None),
    ];
    prop_oneof![
        8 => (0..3u8).prop_map(|subject| Step::Publish { subject }),
        12 => (any::<Index>(), reception).prop_map(|(which, reception)| Step::Finish(which, reception)),
        12 => (1..5usize, any::<bool>(), prop::bool::weighted(0.9)).prop_map(|(most, is_quick, commits)| Step::Round { most, is_quick, commits }),
        3 => prop_oneof![4 => 0..2000u64, 1 => Just(30_000)].prop_map(|millis| Step::Wait(Duration::from_millis(millis))),
        1 => Just(Step::Crash),
    ]
}

struct Simulation {
    now: Timestamp,
    snapshot: Arc<Snapshot>,
    slots: Slots,
    ids: Ids,
    tables: Tables,
    work: Work,
    open: Vec<Job<()>>,
    /// When the lease of each delivery ends, until its outcome is handed in.
    leases: HashMap<DeliveryId, Timestamp>,
    subjects: HashMap<EventId, Option<String>>,
}

impl Simulation {
    fn new() -> Self {
        let vault = Vault {
            current: MasterKey::generate().expose().parse().unwrap(),
            previous: None,
        };
        let secrets = EndpointSecrets {
            secret: "a secret".into(),
            previous_secret: None,
            headers: [].into(),
            credentials: Default::default(),
        };
        let mut tables = Tables::default();
        let rows = [PLAIN, ORDERED].map(|endpoint| {
            let StoredEndpoint {
                mut row, mut lane, ..
            } = StoredEndpoint::blank(LaneKey { app: APP, endpoint });
            row.url = "https://receiver.test/".into();
            row.settings = SettingsText::of(&EndpointSettings {
                max_in_flight: MAX_IN_FLIGHT as i64,
                ..Default::default()
            })
            .stored();
            row.seal(&vault, &secrets);
            lane.ordered = endpoint == ORDERED;
            tables.lanes.insert(endpoint, lane);
            row
        });
        let settings =
            StoredSettings::with_policy(APP, r#"{"deactivate_after": 0, "retry_waits": [1, 1]}"#);
        Self {
            now: Timestamp::from_millis(1_000_000),
            snapshot: Snapshot::new(settings, rows.into(), &Default::default(), &vault).into(),
            slots: Slots::new(SLOTS),
            ids: Ids::new(1),
            tables,
            work: Work::default(),
            open: Vec::new(),
            leases: HashMap::new(),
            subjects: HashMap::new(),
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Publish { subject } => {
                let event = NewEvent {
                    subject: Some(subject.to_string()),
                    ..NewEvent::new("a", serde_json::json!({}).into())
                };
                let routing = Routing {
                    events: vec![RoutedEvent::to([PLAIN, ORDERED])],
                    snapshots: vec![self.snapshot.clone()],
                    is_second_try: false,
                };
                let publish = Publish::new(APP, [event].into(), Audience::Subscribers);
                self.work
                    .publishes
                    .push(Waiting::new(publish, routing, oneshot::channel().0));
            }
            Step::Finish(_, _) if self.open.is_empty() => {}
            Step::Finish(which, reception) => self.finish(which.index(self.open.len()), reception),
            Step::Round {
                most,
                is_quick,
                commits,
            } => self.round(most, is_quick, commits),
            Step::Wait(time) => self.now = self.now + time,
            Step::Crash => (self.open, self.work) = Default::default(),
        }
    }

    fn finish(&mut self, place: usize, reception: Option<Reception>) {
        let attempt = reception.map(|reception| {
            let failure =
                (reception != Reception::Accepted).then(|| Failure::new(AttemptError::Status, ""));
            let report = Report {
                reception,
                duration: Duration::ZERO,
                failure,
                transcript: Default::default(),
            };
            Attempt {
                report,
                started_at: self.now,
                finished_at: self.now,
                chance: 0.5,
            }
        });
        self.work
            .outcomes
            .push(self.open.remove(place).finish(attempt).outcome);
    }

    fn round(&mut self, most: usize, is_quick: bool, commits: bool) {
        let (tables, now) = (&self.tables, self.now);
        let ready = tables
            .lanes
            .values()
            .filter(|lane| lane.wake_at.is_some_and(|time| time <= now));
        self.work.turns = ready
            .map(|lane| Turn {
                lane: lane.key(),
                most,
            })
            .collect();
        let ended = || {
            self.work
                .outcomes
                .iter()
                .map(|outcome| outcome.lease.entry.delivery_id)
        };
        let rows = Rows {
            snapshots: [(APP, self.snapshot.clone())].into(),
            lanes: tables.lanes.values().cloned().collect(),
            quick: if is_quick {
                vec![PLAIN, ORDERED]
            } else {
                Vec::new()
            },
            leases: ended()
                .filter_map(|delivery| tables.lease(delivery))
                .collect(),
            successors: ended()
                .filter_map(|delivery| tables.successor(delivery))
                .collect(),
            fronts: self
                .work
                .turns
                .iter()
                .flat_map(|turn| tables.front(turn.lane.endpoint, turn.entries_to_read()))
                .collect(),
            ..Rows::default()
        };
        let context = Context {
            retention: hookpost_model::DAY,
            now,
            gathered_at: now,
            is_sending: true,
            slots: &self.slots,
            ids: &self.ids,
        };
        let planned = Plan::of(&self.work, rows, context).close(now + Duration::from_secs(1));
        if !commits {
            return;
        }
        for outcome in std::mem::take(&mut self.work).outcomes {
            let ends_at = lease::term(&outcome.lease.route, outcome.lease.granted_at).end;
            self.leases.retain(|delivery, end| {
                (*delivery, *end) != (outcome.lease.entry.delivery_id, ends_at)
            });
        }
        self.subjects.extend(
            planned
                .ledger
                .events
                .iter()
                .map(|event| (event.id, event.subject.clone())),
        );
        self.tables.write(planned.ledger, now);
        for job in planned
            .claims
            .into_iter()
            .chain(planned.jobs.into_iter().map(|job| job.carrying(())))
        {
            self.start(job);
        }
        self.check_nothing_is_out_of_sight();
    }

    fn start(&mut self, job: Job<()>) {
        let entry = &job.lease.entry;
        let until = lease::term(&job.lease.route, self.now).end;
        assert_eq!(
            self.tables.queue[&entry.delivery_id].state(),
            State::Leased { until }
        );
        let earlier = self.leases.insert(entry.delivery_id, until);
        assert!(
            earlier.is_none_or(|ends_at| ends_at <= self.now),
            "{entry:?} is leased twice"
        );
        let has_overtaken = self.tables.queue.values().any(|other| {
            other.endpoint_id == entry.endpoint_id
                && other.event_id < entry.event_id
                && self.subjects[&other.event_id] == self.subjects[&entry.event_id]
        });
        assert!(
            entry.endpoint_id == PLAIN || !has_overtaken,
            "{entry:?} goes out of order"
        );
        assert!(
            self.open
                .iter()
                .filter(|open| open.lease.route.id == entry.endpoint_id)
                .count()
                < 2 * MAX_IN_FLIGHT
        );
        self.open.push(job);
    }

    fn check_nothing_is_out_of_sight(&self) {
        for entry in self.tables.queue.values() {
            let lane = &self.tables.lanes[&entry.endpoint_id];
            if let Some(due_at) = entry.due_at() {
                assert!(
                    lane.has_due(due_at) && lane.wake_at.is_some(),
                    "{lane:?} does not know of {entry:?}"
                );
            }
            let is_first = entry
                .line()
                .is_none_or(|line| self.tables.line(line)[0] == entry);
            assert_eq!(entry.state() == State::Parked, !is_first, "{entry:?}");
        }
    }

    /// From now on every request succeeds.
    fn drain(&mut self) {
        for _ in 0..=2 * (self.tables.queue.len() + 2 * self.work.publishes.len()) + 2 {
            while !self.open.is_empty() {
                self.finish(0, Some(Reception::Accepted));
            }
            self.now = self.now + PAST_ANY_WAIT;
            self.round(MAX_IN_FLIGHT, false, true);
        }
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_delivery_is_lost_or_leased_twice_lines_keep_their_order_and_every_slot_comes_back(steps in vec(step(), 0..150)) {
        let mut simulation = Simulation::new();
        steps.into_iter().for_each(|step| simulation.take(step));
        simulation.drain();

        let Simulation { tables, slots, subjects, .. } = simulation;
        prop_assert_eq!(tables.queue.len(), 0);
        prop_assert_eq!(tables.deliveries.len(), 2 * subjects.len());
        for (delivery, loss) in &tables.deliveries {
            let attempts = Vec::from_iter(tables.attempts.range((*delivery, 0)..(*delivery, i64::MAX)));
            prop_assert_eq!(attempts.last().map(|(key, succeeded)| (key.1, **succeeded)), Some((attempts.len() as i64, loss.is_none())));
        }
        prop_assert_eq!(slots.capacity().room_of_application(APP), SLOTS / 2);
    }
}
