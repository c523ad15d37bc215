//! Random histories of an ordered endpoint: failures, pauses, crashes and a second process.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::prelude::*;

on_both_stores!(no_event_is_ever_tried_before_its_predecessor_has_arrived);

const SUBJECTS: u64 = 5;

/// For each subject, the number of the last event that the receiver has accepted.
#[derive(Default)]
struct Seen {
    accepted: BTreeMap<u64, u64>,
    out_of_turn: Vec<String>,
}

impl Seen {
    fn note(&mut self, request: &Received, accepts: bool) {
        let data = &request.json()["data"];
        let (subject, number) = (
            data["subject"].as_u64().unwrap(),
            data["number"].as_u64().unwrap(),
        );
        let last = self.accepted.entry(subject).or_default();
        // A crash repeats the last one.
        if number != *last + 1 && number != *last {
            self.out_of_turn
                .push(format!("{number} after {last} of subject {subject}"));
        }
        if accepts {
            *last = number;
        }
    }
}

async fn no_event_is_ever_tried_before_its_predecessor_has_arrived(kind: Kind) {
    for seed in 0..3 {
        run_history(kind, seed).await;
    }
}

async fn run_history(kind: Kind, seed: u64) {
    let first = World::new(kind).await;
    first.set_policy(json!({ "retry_waits": vec![10; 30], "deactivate_after": 4, "auto_recover_seconds": 5 })).await;
    let endpoint = first
        .add_endpoint_with(json!({ "ordered": true }))
        .await
        .webhook
        .id;
    let seen = Arc::new(Mutex::new(Seen::default()));
    let (noted, mut chance) = (seen.clone(), StdRng::seed_from_u64(seed));
    first.receiver.answer_by(move |request| {
        let accepts = chance.random_bool(0.7);
        if request.json()["type"] == "moved" {
            noted.lock().unwrap().note(request, accepts);
        }
        if accepts { 200 } else { 500 }
    });
    let mut worlds = vec![first];
    if kind == Kind::Postgres {
        worlds.push(worlds[0].twin().await);
    }

    let mut random = StdRng::seed_from_u64(seed);
    let mut published = BTreeMap::<u64, u64>::new();
    for _ in 0..60 {
        let chosen = random.random_range(0..worlds.len());
        match random.random_range(0..10) {
            0..5 => {
                let mut events = Vec::new();
                for _ in 0..random.random_range(1..8) {
                    let subject = random.random_range(0..SUBJECTS);
                    let number = published.entry(subject).or_default();
                    *number += 1;
                    let name = (subject > 0).then(|| format!("s{subject}"));
                    events.push(from(json!({ "type": "moved", "subject": name, "data": { "subject": subject, "number": number } })));
                }
                worlds[chosen].store_events(events).await;
            }
            5 => worlds[chosen].crash_and_restart().await,
            6 => {
                worlds[chosen]
                    .change(endpoint, json!({ "active": random.random_bool(0.7) }))
                    .await
            }
            _ => let_time_pass(&worlds, 10 * SECOND).await,
        }
    }
    worlds[0].change(endpoint, json!({ "active": true })).await;
    for _ in 0..500 {
        if worlds[0].store.count("queue").await == 0 {
            break;
        }
        let_time_pass(&worlds, MINUTE).await;
    }

    let seen = seen.lock().unwrap();
    assert_eq!(seen.out_of_turn, [""; 0], "seed {seed}");
    assert_eq!(seen.accepted, published, "seed {seed}");
}

/// A lease must not run out under a request that is still on its way, so all settle first.
async fn let_time_pass(worlds: &[World], time: Duration) {
    loop {
        let before = worlds[0].receiver.count();
        for world in worlds {
            world.settle().await;
        }
        if worlds[0].receiver.count() == before {
            break;
        }
    }
    worlds[0].clock.advance(time);
}
