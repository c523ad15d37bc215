use crate::prelude::*;

on_both_stores!(
    a_failing_delivery_gets_eight_attempts_at_the_published_waits,
    jitter_only_lengthens_a_wait,
    the_status_decides_what_follows,
    retry_after_lengthens_a_wait_up_to_an_hour,
    a_429_holds_the_endpoints_other_deliveries,
    an_attempt_cut_off_by_a_crash_is_made_again_and_costs_nothing,
    an_attempt_cut_off_by_a_crash_goes_before_the_backlog,
    a_late_outcome_changes_nothing,
    an_outcome_in_time_is_recorded_beside_a_late_one,
    an_application_overrides_the_instance_until_it_inherits_again,
);

async fn a_failing_delivery_gets_eight_attempts_at_the_published_waits(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    let id = world.publish().await.id;

    for (made, wait) in (1..).zip([30, 120, 600, 1800, 7200, 21_600, 43_200]) {
        assert_eq!(
            world.delivery(id).await.next_retry_at,
            Some(world.engine.now() + SECOND * wait)
        );
        world.advance(SECOND * wait - MILLISECOND).await;
        assert_eq!(world.receiver.count(), made);
        world.advance(MILLISECOND).await;
        assert_eq!(world.receiver.count(), made + 1);
    }
    world.advance(7 * DAY).await;
    let delivery = world.delivery(id).await;
    assert_eq!(
        (delivery.status, delivery.attempts, delivery.next_retry_at),
        (DeliveryStatus::Abandoned, 8, None)
    );
    let numbers: Vec<_> = world
        .receiver
        .requests()
        .iter()
        .map(|request| request.header("hookpost-attempt").to_owned())
        .collect();
    assert_eq!(numbers, ["1", "2", "3", "4", "5", "6", "7", "8"]);
}

async fn jitter_only_lengthens_a_wait(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [100], "jitter": 0.2, "deactivate_after": 0 }))
        .await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(40).await;

    let deliveries = world.deliveries(json!({})).await;
    let waits: Vec<_> = deliveries
        .iter()
        .map(|delivery| delivery.next_retry_at.unwrap().since(world.engine.now()))
        .collect();
    assert!(
        waits
            .iter()
            .all(|wait| (100 * SECOND..=120 * SECOND).contains(wait)),
        "{waits:?}"
    );
    assert_ne!(waits.iter().min(), waits.iter().max());
}

async fn the_status_decides_what_follows(kind: Kind) {
    use AttemptError::*;
    use DeliveryStatus::*;
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_client_errors": false }))
        .await;
    world.add_endpoint().await;
    let cases = [
        (202, Delivered, None),
        (204, Delivered, None),
        (301, Pending, Some(Redirect)),
        (404, Abandoned, Some(Status)),
        (500, Pending, Some(Status)),
        (429, Pending, Some(Status)),
    ];
    for (code, status, error) in cases {
        world
            .receiver
            .answer(Answer::with_header(code, "location", "/elsewhere"));
        let delivery = world.publish().await;
        assert_eq!(
            (delivery.status, delivery.error, delivery.response_code),
            (status, error, Some(code.into()))
        );
    }
    assert!(
        world
            .receiver
            .requests()
            .iter()
            .all(|request| request.path == "/"),
        "no redirect is followed"
    );
}

async fn retry_after_lengthens_a_wait_up_to_an_hour(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let cases = [
        (503, "90", 90),
        (503, "5", 30),
        (503, "45.0", 45),
        (503, "-1", 30),
        (503, "inf", 30),
        (503, "Mon, 05 Jan 2026 09:10:00 GMT", 600),
        (503, "99999999999999999999999", 3600),
        (503, "soon", 30),
        (500, "90", 30),
    ];
    for (code, header, seconds) in cases {
        world
            .receiver
            .answer(Answer::with_header(code, "retry-after", header));
        assert_eq!(
            world.publish().await.next_retry_at,
            Some(world.engine.now() + SECOND * seconds),
            "{header}"
        );
    }
}

async fn a_429_holds_the_endpoints_other_deliveries(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world
        .receiver
        .answer(Answer::with_header(429, "retry-after", "120"));
    world.publish().await;
    world.receiver.answer(200);

    assert_eq!(world.publish().await.attempts, 0);
    world.advance(120 * SECOND - MILLISECOND).await;
    assert_eq!(world.receiver.count(), 1);
    world.advance(MILLISECOND).await;
    assert_eq!(world.count("delivered").await, 2);
}

async fn an_attempt_cut_off_by_a_crash_is_made_again_and_costs_nothing(kind: Kind) {
    let mut world = World::new(kind).await;
    world.set_policy(json!({ "retry_waits": [5] })).await;
    let endpoint = world.add_endpoint().await;
    world.receiver.answer(Answer::held(200));
    world.store_many("order.paid", 1).await;
    world.receiver.wait_for(1).await;

    world.crash_and_restart().await;
    world.receiver.answer(500);
    world.advance(10 * SECOND).await;
    assert_eq!(
        world.receiver.count(),
        1,
        "the first request may still be running"
    );
    world.advance(30 * SECOND).await;

    let delivery = world.deliveries(json!({})).await.remove(0);
    let errors: Vec<_> = world
        .attempts(delivery.id)
        .await
        .iter()
        .map(|attempt| attempt.error.unwrap())
        .collect();
    assert_eq!(errors, [AttemptError::Interrupted, AttemptError::Status]);
    assert_eq!(
        (
            delivery.status,
            world.endpoint(endpoint).await.consecutive_failures
        ),
        (DeliveryStatus::Pending, 1)
    );
}

async fn an_attempt_cut_off_by_a_crash_goes_before_the_backlog(kind: Kind) {
    let mut world = World::new(kind).await;
    world.add_endpoint_with(json!({ "rate_limit": 0.1 })).await;
    world.receiver.answer(Answer::held(200));
    world.store_many("order.paid", 50).await;
    world.receiver.wait_for(1).await;

    world.crash_and_restart().await;
    world.receiver.answer(200);
    for _ in 0..4 {
        world.advance(10 * SECOND).await;
    }

    let first = world.deliveries(json!({})).await.pop().unwrap();
    assert_eq!(
        (first.status, first.attempts),
        (DeliveryStatus::Delivered, 2)
    );
    assert_eq!(world.count("pending").await, 46);
}

async fn a_late_outcome_changes_nothing(kind: Kind) {
    let mut slow = World::new(kind).await;
    slow.set_policy(json!({ "timeout_seconds": 60 })).await;
    let endpoint = slow.add_endpoint().await;
    slow.receiver.answer(Answer::held(500));
    slow.store_many("order.paid", 1).await;
    slow.receiver.wait_for(1).await;
    slow.workers.as_ref().unwrap().begin_leaving();

    let other = slow.twin().await;
    other.receiver.answer(200);
    other.advance(MINUTE).await;
    assert_eq!(
        other.receiver.count(),
        1,
        "the lease outlasts the longest timeout"
    );
    other.advance(MINUTE).await;
    // A chore that the clock's jump has started may still wake the lane.
    const WAKE_AT: usize = 8;
    let all_but_wake_times = async || {
        let mut rows = other.store.dump().await;
        for lane in rows.iter_mut().filter(|row| row.starts_with("lanes ")) {
            let mut columns = Vec::from_iter(lane.split(','));
            columns.remove(WAKE_AT);
            *lane = columns.join(",");
        }
        rows
    };
    let before = all_but_wake_times().await;
    slow.receiver.release();
    slow.stop().await;

    assert_eq!(all_but_wake_times().await, before);
    assert_eq!(
        (
            other.count("delivered").await,
            other.endpoint(endpoint).await.consecutive_failures
        ),
        (1, 0)
    );
}

async fn an_outcome_in_time_is_recorded_beside_a_late_one(kind: Kind) {
    let mut slow = World::new(kind).await;
    slow.set_policy(json!({ "timeout_seconds": 60 })).await;
    slow.add_endpoint().await;
    slow.receiver.answer(Answer::held(500));
    slow.store_many("order.paid", 1).await;
    slow.receiver.wait_for(1).await;
    slow.clock.advance(MINUTE);
    slow.store_many("order.paid", 1).await;
    slow.receiver.wait_for(2).await;
    slow.workers.as_ref().unwrap().begin_leaving();

    let other = slow.twin().await;
    other.receiver.answer(200);
    other.advance(MINUTE).await;
    slow.receiver.release();
    slow.stop().await;

    let mut codes = Vec::new();
    for delivery in other.deliveries(json!({})).await {
        codes.push(Vec::from_iter(
            other
                .attempts(delivery.id)
                .await
                .iter()
                .map(|attempt| attempt.response_code),
        ));
    }
    assert_eq!(codes, [vec![Some(500)], vec![None, Some(200)]]);
}

#[tokio::test]
async fn a_claim_that_was_held_up_sends_nothing_and_costs_nothing() {
    let world = World::new(Kind::Postgres).await;
    let endpoint = world.add_endpoint().await;
    let blocker = world.store.block_writes_to("deliveries").await;
    let hold_up = async {
        let waiting =
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
            AND query LIKE '%INSERT INTO deliveries%'";
        eventually("the claim waits", async || {
            world.store.count(waiting).await == 1
        })
        .await;
        // The lease has not ended, but a whole timeout no longer fits in it.
        world.clock.advance(16 * SECOND);
        drop(blocker);
    };
    let (delivery, ()) = tokio::join!(world.publish(), hold_up);
    assert_eq!(
        (world.receiver.count(), delivery.error),
        (0, Some(AttemptError::Interrupted))
    );
    assert_eq!(world.endpoint(endpoint).await.consecutive_failures, 0);

    world.advance(5 * SECOND).await;
    assert_eq!(
        (world.receiver.count(), world.count("delivered").await),
        (1, 1)
    );
}

async fn an_application_overrides_the_instance_until_it_inherits_again(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "retry_waits": [7] })).await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    for (waits, expected) in [(json!([0.5]), 500), (json!(null), 7000)] {
        let change = from(json!({ "policy": { "retry_waits": waits } }));
        world
            .engine
            .applications()
            .change(&world.can().await, "default", change)
            .await
            .unwrap();
        assert_eq!(
            world.publish().await.next_retry_at,
            Some(world.engine.now() + MILLISECOND * expected)
        );
    }
}
