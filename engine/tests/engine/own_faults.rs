//! Hookpost's own failures are not the receiver's.

use crate::prelude::*;

on_both_stores!(
    while_the_proxy_is_away_one_request_a_second_is_tried_and_nothing_is_spent,
    a_proxy_that_refuses_tunnels_interrupts_them,
    a_407_to_a_plain_request_slows_that_endpoint_alone,
    a_receiver_that_the_proxy_cannot_reach_fails_as_usual,
    a_test_cut_off_by_a_crash_ends_although_its_endpoint_is_off,
);

/// Any failure that counted would show: there is no retry, and one switches an endpoint off.
async fn behind(kind: Kind, proxy: &str, authority: &Authority) -> World {
    let proxy = proxy.parse().ok();
    let root = authority.root();
    let world = World::configured(kind, move |config| {
        config.egress.proxy = proxy.clone();
        config.egress.roots = vec![root.clone()];
    })
    .await;
    world
        .set_policy(json!({ "retry_waits": [], "deactivate_after": 1 }))
        .await;
    world
}

async fn while_the_proxy_is_away_one_request_a_second_is_tried_and_nothing_is_spent(kind: Kind) {
    let proxy = Proxy::start().await;
    let authority = Authority::named("Tests");
    // Bound, so that nothing else can take the port, and not listening yet.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let away = format!("http://user:p%40ss@{}", socket.local_addr().unwrap());
    let world = behind(kind, &away, &authority).await;
    world.add_endpoint().await;
    assert_eq!(world.publish().await.error, Some(AttemptError::Interrupted));
    assert_eq!(
        world.engine.monitoring().egress_fault(),
        Some(EgressFault::ProxyUnreachable)
    );

    world.publish_many(20).await;
    for tried in 2..10 {
        world.advance(SECOND).await;
        assert_eq!(world.store.count("attempts").await, tried);
    }
    let _back = Link::on(socket.listen(64).unwrap(), &proxy.url);
    for _ in 0..2 {
        world.advance(5 * SECOND).await;
    }
    assert_eq!(world.count("delivered").await, 21);
    assert_eq!(world.engine.monitoring().egress_fault(), None);
}

async fn a_proxy_that_refuses_tunnels_interrupts_them(kind: Kind) {
    let proxy = Proxy::start().await;
    let authority = Authority::named("Tests");
    let world = behind(kind, &proxy.url, &authority).await;
    let url = authority.front(world.receiver.port, None).await;
    world.add_endpoint_with(json!({ "url": url })).await;
    proxy.set_password("changed");
    assert_eq!(world.publish().await.error, Some(AttemptError::Interrupted));
    assert_eq!(
        world.engine.monitoring().egress_fault(),
        Some(EgressFault::ProxyRefused)
    );

    proxy.set_password(Proxy::PASSWORD);
    world.advance(5 * SECOND).await;
    assert_eq!(world.count("delivered").await, 1);
    assert_eq!(
        world.receiver.requests()[0].header("proxy-authorization"),
        ""
    );

    world.receiver.answer(407);
    assert_eq!(
        world.publish().await.error,
        Some(AttemptError::Status),
        "inside a tunnel it is the receiver's"
    );
    assert_eq!(world.engine.monitoring().egress_fault(), None);
}

async fn a_407_to_a_plain_request_slows_that_endpoint_alone(kind: Kind) {
    let proxy = Proxy::start().await;
    let world = behind(kind, &proxy.url, &Authority::named("Tests")).await;
    let sly = Receiver::start().await;
    sly.answer(407);
    world.add_endpoint().await;
    let id = world
        .add_endpoint_with(json!({ "url": sly.url }))
        .await
        .webhook
        .id;
    assert_eq!(world.publish().await.error, Some(AttemptError::Interrupted));

    world.publish_many(20).await;
    world.advance(SECOND).await;
    assert_eq!((world.receiver.count(), sly.count()), (21, 2));
    assert_eq!(world.endpoint(id).await.consecutive_failures, 0);
    assert_eq!(world.engine.monitoring().egress_fault(), None);
}

async fn a_receiver_that_the_proxy_cannot_reach_fails_as_usual(kind: Kind) {
    let proxy = Proxy::start().await;
    let world = behind(kind, &proxy.url, &Authority::named("Tests")).await;
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("https://{}/", closed.local_addr().unwrap());
    world.add_endpoint_with(json!({ "url": url })).await;
    assert_eq!(world.publish().await.error, Some(AttemptError::Connect));
    assert_eq!(world.engine.monitoring().egress_fault(), None);
}

async fn a_test_cut_off_by_a_crash_ends_although_its_endpoint_is_off(kind: Kind) {
    let mut world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    world.receiver.answer(Answer::held(200));
    let can = world.can().await;
    tokio::select! {
        _ = world.engine.endpoints().send_test(&can, id, TestRequest::default()) => panic!("its answer is held"),
        () = world.receiver.wait_for(1) => {}
    }
    world.crash_and_restart().await;
    world.advance(40 * SECOND).await;

    let test = world.deliveries(json!({})).await.remove(0);
    assert_eq!((test.status, test.attempts), (DeliveryStatus::Abandoned, 1));
    assert_eq!(
        world.attempts(test.id).await[0].error,
        Some(AttemptError::Interrupted)
    );
}
