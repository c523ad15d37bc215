//! Passing a provider's request on to a handler that stays as it is.

use super::*;

on_both_stores!(
    a_request_is_passed_through_with_the_current_secret_which_no_echo_shows,
    only_who_may_manage_sources_sets_or_edits_a_passthrough,
    a_new_prefix_cuts_off_no_handler,
);

async fn a_request_is_passed_through_with_the_current_secret_which_no_echo_shows(kind: Kind) {
    let world = World::new(kind).await;
    let (source, other) = (add_source(&world).await, add_source(&world).await);
    let endpoint = world
        .add_endpoint_with(json!({ "passthrough": [source.id] }))
        .await;
    world.receiver.answer_by(|request| Answer {
        body: format!("Bad token {}", request.header("x-token")).into(),
        ..500.into()
    });
    post(&world, &source, TOKEN, " {\"n\": 1.10}\n")
        .await
        .unwrap();
    world.settle().await;
    change(&world, &source, json!({ "secret": "the-second-token" })).await;
    world.advance(MINUTE).await;
    let retry = &world.receiver.requests()[1];
    assert_eq!(
        (
            &retry.body[..],
            retry.header("x-token"),
            retry.header("x-tenant")
        ),
        (&b" {\"n\": 1.10}\n"[..], "the-second-token", "seven")
    );
    assert!(retry.is_standard_webhook_of(endpoint.secret.expose()));
    let attempt = world
        .attempts(world.deliveries(json!({})).await[0].id)
        .await
        .remove(0);
    assert_eq!(
        (
            &*attempt.request_headers["x-token"],
            attempt.response_body.as_deref()
        ),
        (HIDDEN, Some("Bad token [hidden]"))
    );
    assert!(!world.store.holds("the-second-token").await);

    post(&world, &other, TOKEN, "{}").await.unwrap();
    world
        .publish_event(json!({ "type": "token.request", "data": {} }))
        .await;
    world
        .engine
        .endpoints()
        .send_test(
            &world.can().await,
            endpoint.webhook.id,
            TestRequest::default(),
        )
        .await
        .unwrap();
    let others = &world.receiver.requests()[2..];
    assert!(
        others.len() == 3
            && others
                .iter()
                .all(|request| request.header("x-token").is_empty()
                    && request.json()["data"].is_object())
    );
}

async fn only_who_may_manage_sources_sets_or_edits_a_passthrough(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    let id = world
        .add_endpoint_with(json!({ "passthrough": [source.id] }))
        .await
        .webhook
        .id;
    let plain = world.add_endpoint().await;
    let customer = world
        .engine
        .permit::<can::Manage>(&world.key_holder("manage", "default").await, None)
        .await
        .unwrap();
    for (id, fields) in [
        (id, json!({ "url": format!("{}mine", world.receiver.url) })),
        (id, json!({ "passthrough": null })),
        (plain, json!({ "passthrough": [source.id] })),
    ] {
        assert_eq!(
            world
                .engine
                .endpoints()
                .change(&customer, id, from(fields))
                .await
                .unwrap_err()
                .code,
            Code::Forbidden
        );
    }
    let endpoints = world.engine.endpoints();
    let refusals = [
        endpoints.delete(&customer, id).await.err(),
        endpoints
            .rotate_secret(&customer, id, Rotation::default())
            .await
            .err(),
    ];
    assert_eq!(
        refusals.map(|problem| problem.unwrap().code),
        [Code::Forbidden; 2]
    );
    for fields in [
        json!({ "template": { "body": "{}" } }),
        json!({ "passthrough": [SourceId(7)] }),
    ] {
        assert_eq!(
            world.refusal_of_change(id, fields).await.field.as_deref(),
            Some("passthrough")
        );
    }
    let delete = async || {
        world
            .engine
            .sources()
            .delete(&world.can().await, source.id)
            .await
    };
    assert_eq!(delete().await.unwrap_err().status, 409);
    world.change(id, json!({ "passthrough": null })).await;
    delete().await.unwrap();
}

async fn a_new_prefix_cuts_off_no_handler(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    let old = format!("{}.*", source.type_prefix);
    let handler = world
        .add_endpoint_with(json!({ "passthrough": [source.id], "events": [old] }))
        .await
        .webhook
        .id;
    let refused = world
        .engine
        .sources()
        .change(
            &world.can().await,
            source.id,
            from(json!({ "type_prefix": "crm" })),
        )
        .await;
    assert!(refused.unwrap_err().detail.contains("Add crm.*"));
    world
        .change(handler, json!({ "events": [old, "crm.*"] }))
        .await;
    change(&world, &source, json!({ "type_prefix": "crm" })).await;
}
