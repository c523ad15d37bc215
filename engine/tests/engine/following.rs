//! Following attempts as they end.

use crate::prelude::*;

on_both_stores!(
    each_reader_gets_each_attempt_and_a_lost_answer_loses_none,
    nothing_is_noted_once_nobody_follows
);

async fn after(world: &World, cursor: Option<&str>) -> Result<EndedAttempts> {
    world
        .engine
        .deliveries()
        .follow(
            &world.can().await,
            &Following {
                cursor: cursor.map(String::from),
            },
        )
        .await
}

async fn each_reader_gets_each_attempt_and_a_lost_answer_loses_none(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.publish().await;
    let start = after(&world, None).await.unwrap().next_cursor;
    world.receiver.answer(500);
    world.publish().await;
    let first = after(&world, Some(&start)).await.unwrap();
    world.receiver.answer(200);
    world.advance(30 * SECOND).await;
    assert_eq!(after(&world, Some(&start)).await.unwrap(), first);
    let second = after(&world, Some(&first.next_cursor)).await.unwrap();
    let seen = Vec::from_iter(
        first
            .data
            .iter()
            .chain(&second.data)
            .map(|attempt| (attempt.number, attempt.response_code)),
    );
    assert_eq!(seen, [(1, Some(500)), (2, Some(200))]);
    assert_eq!(
        after(&world, Some(&second.next_cursor)).await.unwrap().data,
        []
    );
}

async fn nothing_is_noted_once_nobody_follows(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let cursor = after(&world, None).await.unwrap().next_cursor;
    world.publish().await;
    world.advance(3 * MINUTE).await;
    world.publish().await;
    assert_eq!(world.store.count("attempt_trail").await, 0);
    assert_eq!(
        after(&world, Some(&cursor)).await.unwrap_err().code,
        Code::CursorExpired
    );
    assert_eq!(
        after(&world, Some(&i64::MIN.to_string()))
            .await
            .unwrap_err()
            .code,
        Code::CursorExpired
    );
}
