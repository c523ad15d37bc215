//! An endpoint that answers quickly has its next deliveries leased before they can start.

use crate::prelude::*;

on_both_stores!(
    they_wait_for_a_place_and_all_arrive,
    those_that_wait_too_long_go_back_and_are_no_attempts,
    none_starts_after_a_pause_an_erasure_or_a_429,
    a_crash_repeats_at_most_twice_max_in_flight,
);

const PLACES: usize = 4;
const EVENTS: usize = 20;

/// After one quick success, [`PLACES`] requests are held with this status, and as many leases wait.
async fn with_leases_ahead(kind: Kind, status: u16) -> (World, EndpointId) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "max_in_flight": PLACES }))
        .await
        .webhook
        .id;
    world.publish().await;
    world.receiver.answer(Answer::held(status));
    let event = || from(json!({ "type": "a", "subject": "ada", "data": {} }));
    world
        .store_events(std::iter::repeat_with(event).take(EVENTS).collect())
        .await;
    world.receiver.wait_for(1 + PLACES).await;
    assert_eq!(world.in_flight().await, 2 * PLACES);
    (world, id)
}

async fn they_wait_for_a_place_and_all_arrive(kind: Kind) {
    let (world, _) = with_leases_ahead(kind, 200).await;
    assert_eq!(world.receiver.count(), 1 + PLACES);
    world.receiver.release();
    world.settle().await;
    assert_eq!(
        (world.count("delivered").await, world.receiver.count()),
        (1 + EVENTS, 1 + EVENTS)
    );
}

async fn those_that_wait_too_long_go_back_and_are_no_attempts(kind: Kind) {
    let (world, _) = with_leases_ahead(kind, 200).await;
    world.clock.advance(SECOND);
    eventually("they are back", async || world.in_flight().await == PLACES).await;
    world.receiver.release();
    world.settle().await;
    assert_eq!(
        (
            world.count("delivered").await,
            world.store.count("attempts").await
        ),
        (1 + EVENTS, 1 + EVENTS)
    );
}

async fn none_starts_after_a_pause_an_erasure_or_a_429(kind: Kind) {
    for cause in ["pause", "erasure", "429"] {
        let (world, id) = with_leases_ahead(kind, if cause == "429" { 429 } else { 200 }).await;
        match cause {
            "pause" => world.change(id, json!({ "active": false })).await,
            "erasure" => {
                _ = world
                    .engine
                    .events()
                    .erase(&world.can().await, &from(json!({ "subject": "ada" })))
                    .await
                    .unwrap()
            }
            _ => {}
        }
        world.receiver.release();
        world.settle().await;
        assert_eq!(
            (world.receiver.count(), world.in_flight().await),
            (1 + PLACES, 0),
            "{cause}"
        );
    }
}

async fn a_crash_repeats_at_most_twice_max_in_flight(kind: Kind) {
    let (mut world, _) = with_leases_ahead(kind, 200).await;
    world.receiver.answer(200);
    world.crash_and_restart().await;
    world.settle().await;
    world.advance(MINUTE).await;
    assert_eq!(world.count("delivered").await, 1 + EVENTS);
    assert_eq!(
        world
            .store
            .count("attempts WHERE error = 'interrupted'")
            .await,
        2 * PLACES
    );
}
