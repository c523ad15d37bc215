//! Random histories, against a model of the rules that fits on one screen.

use std::sync::{Arc, Mutex};

use DeliveryStatus::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::prelude::*;

on_both_stores!(every_delivery_ends_as_the_model_predicts);

const WAITS: [u32; 2] = [10, 100];
const OFF_AFTER: i64 = 6;

struct Owed {
    status: DeliveryStatus,
    attempts: i64,
    step: usize,
    due_at: Timestamp,
    resume_at: Option<Timestamp>,
}

impl Owed {
    fn restart(&mut self, now: Timestamp) {
        (self.status, self.step, self.due_at) = (Pending, 0, now);
    }
}

/// An endpoint that takes one request at a time, so that the order of its attempts is certain.
struct Modelled {
    id: EndpointId,
    is_on: bool,
    failures: i64,
    deliveries: Vec<Owed>,
}

impl Modelled {
    fn send_what_is_due(&mut self, now: Timestamp, is_healthy: bool) {
        while self.is_on {
            let due = self
                .deliveries
                .iter_mut()
                .filter(|owed| owed.status == Pending && owed.due_at <= now);
            let Some(owed) = due.min_by_key(|owed| owed.due_at) else {
                return;
            };
            owed.attempts += 1;
            let resume_at = owed.resume_at.take();
            match WAITS.get(owed.step) {
                _ if is_healthy => owed.status = Delivered,
                _ if let Some(planned) = resume_at => owed.due_at = planned,
                Some(wait) => (owed.step, owed.due_at) = (owed.step + 1, now + SECOND * *wait),
                None => owed.status = Abandoned,
            }
            self.failures = if is_healthy { 0 } else { self.failures + 1 };
            self.is_on = self.failures < OFF_AFTER;
        }
    }
}

async fn every_delivery_ends_as_the_model_predicts(kind: Kind) {
    for seed in 0..4 {
        run_history(World::without_healing(kind).await, seed).await;
    }
}

async fn run_history(mut world: World, seed: u64) {
    world
        .set_policy(json!({ "retry_waits": WAITS, "deactivate_after": OFF_AFTER }))
        .await;
    let (mut random, health, mut model) = (
        StdRng::seed_from_u64(seed),
        Arc::new(Mutex::new([true; 3])),
        Vec::new(),
    );
    let seen = health.clone();
    world.receiver.answer_by(move |request| {
        if seen.lock().unwrap()[request.path[1..].parse::<usize>().unwrap()] {
            200
        } else {
            500
        }
    });
    for index in 0..3 {
        let made = world
            .add_endpoint_with(
                json!({ "url": format!("{}{index}", world.receiver.url), "max_in_flight": 1 }),
            )
            .await;
        model.push(Modelled {
            id: made.webhook.id,
            is_on: true,
            failures: 0,
            deliveries: Vec::new(),
        });
    }

    for turn in 0..120 {
        let (now, index) = (world.engine.now(), random.random_range(0..3));
        let endpoint = &mut model[index];
        match random.random_range(0..14) {
            0..4 => {
                let count = world.publish_many(random.random_range(1..4)).await.len();
                for endpoint in &mut model {
                    let status = if endpoint.is_on { Pending } else { Missed };
                    endpoint.deliveries.extend((0..count).map(|_| Owed {
                        status,
                        attempts: 0,
                        step: 0,
                        due_at: now,
                        resume_at: None,
                    }));
                }
            }
            4 | 5 => health.lock().unwrap()[index] ^= true,
            6 | 7 => {
                endpoint.is_on ^= true;
                endpoint.failures *= i64::from(!endpoint.is_on);
                if endpoint.is_on {
                    endpoint
                        .deliveries
                        .iter_mut()
                        .for_each(|owed| owed.due_at = owed.due_at.min(now));
                }
                world.switch(endpoint.id, endpoint.is_on).await;
            }
            8 if !endpoint.deliveries.is_empty() => {
                let (real, place) = (
                    world.deliveries(json!({ "webhook_id": endpoint.id })).await,
                    random.random_range(0..endpoint.deliveries.len()),
                );
                let owed = &mut endpoint.deliveries[place];
                let is_allowed = endpoint.is_on && owed.status != Delivered;
                assert_eq!(
                    world
                        .replay(real[real.len() - 1 - place].id, false)
                        .await
                        .is_ok(),
                    is_allowed
                );
                match owed.status {
                    _ if !is_allowed => {}
                    Pending => owed.resume_at = Some(std::mem::replace(&mut owed.due_at, now)),
                    _ => owed.restart(now),
                }
            }
            9 if endpoint.is_on => {
                let lost: Vec<_> = endpoint
                    .deliveries
                    .iter_mut()
                    .filter(|owed| matches!(owed.status, Abandoned | Missed))
                    .collect();
                assert_eq!(
                    world.recover(endpoint.id, json!({ "rate": 100_000 })).await,
                    Ok(lost.len() as i64)
                );
                lost.into_iter().for_each(|owed| owed.restart(now));
            }
            10 => {
                world.restart().await;
                // Two processes' ids of one millisecond are in no order, and a real restart takes longer.
                world.advance(MILLISECOND).await;
            }
            _ => {
                world
                    .advance(SECOND * [1, 10, 100, 5000][random.random_range(0..4)])
                    .await
            }
        }
        for (endpoint, is_healthy) in model.iter_mut().zip(*health.lock().unwrap()) {
            endpoint.send_what_is_due(world.engine.now(), is_healthy);
        }
        if turn % 10 == 9 {
            compare(&world, &model, &format!("seed {seed}, turn {turn}")).await;
        }
    }

    world.receiver.answer(200);
    for endpoint in &model {
        world.switch(endpoint.id, true).await;
    }
    world.advance(HOUR).await;
    assert_eq!(
        world.count("pending").await,
        0,
        "seed {seed}: something had nothing to wake it"
    );
}

async fn compare(world: &World, model: &[Modelled], when: &str) {
    let modelled = model.iter().flat_map(|endpoint| &endpoint.deliveries);
    let pending = modelled
        .filter(|delivery| delivery.status == Pending)
        .count();
    let gauges = world
        .engine
        .monitoring()
        .gauges(&world.can().await)
        .await
        .unwrap();
    assert_eq!(gauges.backlog, pending as i64, "{when}");
    for endpoint in model {
        let real = world.endpoint(endpoint.id).await;
        assert_eq!(
            (real.active, real.consecutive_failures),
            (endpoint.is_on, endpoint.failures),
            "{when}"
        );
        let real = world.deliveries(json!({ "webhook_id": endpoint.id })).await;
        let real: Vec<_> = real
            .iter()
            .rev()
            .map(|it| (it.status, it.attempts, it.next_retry_at))
            .collect();
        let predicted = endpoint.deliveries.iter().map(|it| {
            (
                it.status,
                it.attempts,
                (it.status == Pending).then_some(it.due_at),
            )
        });
        assert_eq!(real, predicted.collect::<Vec<_>>(), "{when}");
    }
}
