//! Receivers and networks that misbehave.

use std::{io, net::IpAddr, sync::Arc};

use futures_util::future::BoxFuture;
use hookpost_engine::{Lookup, WorkerFailure};

use crate::prelude::*;

on_both_stores!(
    a_connection_of_a_trusted_application_is_never_lent_to_another,
    each_way_of_failing_is_named_and_retried,
    a_name_is_reached_by_whichever_of_its_addresses_listens,
    any_response_after_a_2xx_is_a_success_and_is_kept_short,
    a_connection_that_the_receiver_closed_is_not_used_again,
    a_private_authority_can_be_trusted_and_tls_failures_are_told_apart,
    an_untidy_head_after_a_2xx_is_a_success,
    a_silent_address_leaves_time_for_the_next,
    what_openssl_is_often_set_up_with_has_its_own_cause,
    a_panic_in_the_background_is_noticed,
);

/// Names that lead only to loopback.
struct Names;

impl Lookup for Names {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move {
            match name {
                "one.test" => Ok(vec![[127, 0, 0, 1].into()]),
                "two.test" => Ok(vec![[127, 0, 0, 2].into(), [127, 0, 0, 1].into()]),
                "panic.test" => panic!("this panic is part of a test"),
                _ => Err(io::ErrorKind::NotFound.into()),
            }
        })
    }
}

async fn with_names(kind: Kind) -> World {
    World::configured(kind, |config| config.egress.lookup = Arc::new(Names)).await
}

/// The first attempt of an event for a new endpoint.
async fn attempt_at(world: &World, url: &str) -> (Delivery, Attempt) {
    let id = world
        .add_endpoint_with(json!({ "url": url }))
        .await
        .webhook
        .id;
    let delivery = world.publish().await;
    world.switch(id, false).await;
    let attempt = world.attempts(delivery.id).await.remove(0);
    (delivery, attempt)
}

async fn a_connection_of_a_trusted_application_is_never_lent_to_another(kind: Kind) {
    let authority = Authority::named("Tests");
    let root = authority.root();
    let world = World::configured(kind, move |config| {
        (config.egress.lookup, config.egress.roots) = (Arc::new(Names), vec![root.clone()]);
    })
    .await;
    // Public https by its looks, so that only the look-up can refuse it, and a pooled connection makes none.
    let url = authority
        .front(world.receiver.port, None)
        .await
        .replace("127.0.0.1", "one.test");
    world.add_endpoint_with(json!({ "url": url })).await;
    world.publish().await;
    world.publish().await;
    let requests = world.receiver.requests();
    assert_eq!(
        requests[0].peer_port, requests[1].peer_port,
        "the connection is open and reused"
    );

    world
        .engine
        .applications()
        .create(
            &world.can().await,
            from(json!({ "name": "Acme", "client_id": "acme" })),
        )
        .await
        .unwrap();
    let can = world.can_in("acme").await;
    let endpoint = world
        .engine
        .endpoints()
        .create(&can, from(json!({ "url": url })))
        .await
        .unwrap()
        .webhook
        .id;
    let test = world
        .engine
        .endpoints()
        .send_test(&can, endpoint, TestRequest::default())
        .await
        .unwrap();
    assert_eq!(
        (test.error, world.receiver.count()),
        (Some(AttemptError::Blocked), 2)
    );
}

async fn each_way_of_failing_is_named_and_retried(kind: Kind) {
    let world = with_names(kind).await;
    // Bound, so that nothing else can take the port, and not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let cases = [
        ("https://unknown.test/".into(), 10.0, AttemptError::Dns),
        (
            format!("http://{}/", closed.local_addr().unwrap()),
            10.0,
            AttemptError::Connect,
        ),
        (
            raw_receiver(b"", true).await.0,
            10.0,
            AttemptError::Protocol,
        ),
        (
            raw_receiver(b"hello\r\n\r\n", false).await.0,
            10.0,
            AttemptError::Protocol,
        ),
        (raw_receiver(b"", false).await.0, 0.1, AttemptError::Timeout),
    ];
    for (url, timeout, error) in cases {
        world
            .set_policy(json!({ "timeout_seconds": timeout }))
            .await;
        let (delivery, attempt) = attempt_at(&world, &url).await;
        assert_eq!(
            (attempt.error, delivery.status),
            (Some(error), DeliveryStatus::Pending),
            "{url}"
        );
        assert!(!attempt.error_detail.unwrap().contains("127.0.0.1"));
        world.advance(30 * SECOND).await;
        world.switch(delivery.webhook_id, true).await;
        assert_eq!(world.delivery(delivery.id).await.attempts, 2, "{url}");
        world.switch(delivery.webhook_id, false).await;
    }
}

async fn a_name_is_reached_by_whichever_of_its_addresses_listens(kind: Kind) {
    let world = with_names(kind).await;
    let (delivery, _) =
        attempt_at(&world, &format!("http://two.test:{}/", world.receiver.port)).await;
    assert_eq!(delivery.status, DeliveryStatus::Delivered);
}

async fn any_response_after_a_2xx_is_a_success_and_is_kept_short(kind: Kind) {
    let world = World::new(kind).await;
    let cases = [
        (vec![b'x'; 5 << 20], "x".repeat(8192)),
        (b"a\0b\xff".into(), "a\0b\u{fffd}".into()),
    ];
    for (body, kept) in cases {
        world.receiver.answer(Answer { body, ..200.into() });
        let (delivery, attempt) = attempt_at(&world, &world.receiver.url).await;
        assert_eq!(
            (delivery.status, attempt.response_body),
            (DeliveryStatus::Delivered, Some(kept))
        );
    }

    world.set_policy(json!({ "timeout_seconds": 2 })).await;
    let (delivery, attempt) = attempt_at(&world, &trickling_receiver().await).await;
    assert_eq!(delivery.status, DeliveryStatus::Delivered);
    assert!(
        (1..=5).contains(&attempt.response_body.unwrap().len()),
        "the deadline covers the body too"
    );
}

async fn a_connection_that_the_receiver_closed_is_not_used_again(kind: Kind) {
    let world = World::new(kind).await;
    let (url, mut closed) =
        raw_receiver(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n", true).await;
    world.add_endpoint_with(json!({ "url": url })).await;
    for sent in 1..=3 {
        let delivery = world.publish().await;
        assert_eq!(
            (delivery.status, delivery.attempts),
            (DeliveryStatus::Delivered, 1)
        );
        closed.wait_for(|count| *count == sent).await.unwrap();
    }
}

async fn a_private_authority_can_be_trusted_and_tls_failures_are_told_apart(kind: Kind) {
    let (known, unknown) = (Authority::named("Known"), Authority::named("Unknown"));
    let root = known.root();
    let world =
        World::configured(kind, move |config| config.egress.roots = vec![root.clone()]).await;
    let cases = [
        (&known, None, None),
        (&known, Some(Flaw::Expired), Some(TlsFault::Expired)),
        (&known, Some(Flaw::WrongName), Some(TlsFault::WrongName)),
        (&unknown, None, Some(TlsFault::UnknownIssuer)),
    ];
    for (authority, flaw, fault) in cases {
        let (_, attempt) =
            attempt_at(&world, &authority.front(world.receiver.port, flaw).await).await;
        assert_eq!(attempt.error, fault.and(Some(AttemptError::Tls)));
        assert_eq!(attempt.error_detail.as_deref(), fault.map(TlsFault::as_str));
    }
}

async fn a_panic_in_the_background_is_noticed(kind: Kind) {
    let mut world = with_names(kind).await;
    world
        .add_endpoint_with(json!({ "url": "https://panic.test/" }))
        .await;
    assert_eq!(world.engine.monitoring().check_ready().await, Ok(()));
    world.store_many("order.paid", 1).await;
    assert!(matches!(
        world.workers.as_mut().unwrap().failure().await,
        WorkerFailure::Died(_)
    ));
    assert_eq!(
        world
            .engine
            .monitoring()
            .check_ready()
            .await
            .unwrap_err()
            .status,
        503
    );
}

async fn an_untidy_head_after_a_2xx_is_a_success(kind: Kind) {
    let world = World::new(kind).await;
    let many: String = (0..500).map(|n| format!("x-{n}: {n}\r\n")).collect();
    let heads = [
        "HTTP/1.1 200 OK\r\nx-note: one\r\n two\r\n\r\n",
        "HTTP/1.1 200 OK\r\nx-note : one\r\n\r\n",
        "HTTP/1.1 200 OK\r\nx-note: o\x01ne\r\n\r\n",
        "HTTP/1.1 200 OK\r\nx-note: o\0ne\r\n\r\n",
        "HTTP/1.1 200 OK\r\nno colon\r\n\r\n",
        "HTTP/1.1 200 OK\r\ncontent-length: none\r\n\r\n",
        "HTTP/1.1 200 OK\nx-note: one\n\n",
        "HTTP/1.0 200\r\n\r\n",
        &format!("HTTP/1.1 200 OK\r\n{many}\r\n"),
    ];
    for head in heads {
        let (url, _) = raw_receiver(head.as_bytes(), true).await;
        let (delivery, _) = attempt_at(&world, &url).await;
        assert_eq!(
            (delivery.status, delivery.attempts),
            (DeliveryStatus::Delivered, 1),
            "{head:?}"
        );
    }
}

async fn a_silent_address_leaves_time_for_the_next(kind: Kind) {
    let world = with_names(kind).await;
    world.set_policy(json!({ "timeout_seconds": 6 })).await;
    // Linux ignores further connections to a listener whose backlog is full.
    let address = ([127, 0, 0, 2], world.receiver.port).into();
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(address).unwrap();
    let _silent = socket.listen(0).unwrap();
    let _filler = tokio::net::TcpStream::connect(address).await.unwrap();

    let url = format!("http://two.test:{}/", world.receiver.port);
    let (delivery, _) = attempt_at(&world, &url).await;
    assert_eq!(delivery.status, DeliveryStatus::Delivered);
}

async fn what_openssl_is_often_set_up_with_has_its_own_cause(kind: Kind) {
    let leaf = "-addext basicConstraints=critical,CA:FALSE";
    let cases = [
        ("", "", TlsFault::SelfSignedAuthority),
        (
            leaf,
            "-tls1_2 -cipher ECDHE-RSA-AES128-SHA256",
            TlsFault::NoSharedCipher,
        ),
        (
            leaf,
            "-tls1_2 -Verify 1",
            TlsFault::ClientCertificateRequired,
        ),
        (
            leaf,
            "-tls1_3 -Verify 1",
            TlsFault::ClientCertificateRequired,
        ),
    ];
    for (req_options, server_options, fault) in cases {
        let server = OpensslServer::start(req_options, server_options).await;
        let root = server.certificate.clone();
        let world =
            World::configured(kind, move |config| config.egress.roots = vec![root.clone()]).await;
        let (_, attempt) = attempt_at(&world, &server.url).await;
        assert_eq!(
            attempt.error_detail.as_deref(),
            Some(fault.as_str()),
            "{server_options}"
        );
        assert_eq!(attempt.error, Some(AttemptError::Tls));
    }
}
