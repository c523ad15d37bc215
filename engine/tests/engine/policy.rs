//! The instance's policy changes only where somebody meant it to.

use crate::prelude::*;

on_both_stores!(
    the_policy_file_sets_and_locks_only_the_fields_that_it_names,
    what_this_release_cannot_read_survives_an_edit_of_something_else,
);

async fn the_policy_file_sets_and_locks_only_the_fields_that_it_names(kind: Kind) {
    let world = World::configured(kind, |config| {
        config.policy_file = from(json!({ "jitter": 0.5 }))
    })
    .await;
    world.set_policy(json!({ "timeout_seconds": 7 })).await;
    let (engine, admin) = (&world.engine, world.can().await);
    engine.policy().apply_file(&admin).await.unwrap();
    let policy = engine
        .policy()
        .of_instance(&world.can().await)
        .await
        .unwrap();
    assert_eq!(
        (policy.jitter, policy.timeout_seconds),
        (Number(0.5), Number(7.0))
    );

    world
        .set_policy(json!({ "jitter": 0.5, "timeout_seconds": 8 }))
        .await;
    for jitter in [json!(0.1), json!(null)] {
        let refusal = engine
            .policy()
            .change(&admin, &from(json!({ "jitter": jitter })))
            .await;
        assert_eq!(refusal.unwrap_err().code, Code::SetByFile);
    }
}

async fn what_this_release_cannot_read_survives_an_edit_of_something_else(kind: Kind) {
    let world = World::new(kind).await;
    world
        .store
        .sql(r#"UPDATE instance SET policy = '{"from_later": "kept-1"}'"#)
        .await;
    world.set_policy(json!({ "jitter": 0.5 })).await;
    assert!(world.store.holds("kept-1").await);

    world
        .store
        .sql("UPDATE applications SET policy = '{kept-2' WHERE client_id = 'default'")
        .await;
    let rename = from(json!({ "name": "Renamed" }));
    world
        .engine
        .applications()
        .change(&world.can().await, "default", rename)
        .await
        .unwrap();
    assert!(world.store.holds("{kept-2").await);
}
