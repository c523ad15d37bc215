use DeliveryStatus::*;
use serde_json::Value;

use crate::prelude::*;

on_both_stores!(
    a_password_is_sent_and_never_shown_or_carried_elsewhere,
    one_token_serves_until_it_nearly_expires_is_refused_or_its_settings_change,
    a_token_that_cannot_be_had_fails_the_attempt_and_shows_no_answer,
    credentials_that_cannot_work_are_refused_by_field,
    certificates_serve_their_endpoint_alone,
    a_trusted_certificate_may_be_the_receivers_own_or_its_issuers,
);

/// It gives `token-1`, `token-2` and so on, each for an hour.
async fn issuer() -> Receiver {
    let issuer = Receiver::start().await;
    let mut issued = 0;
    issuer.answer_by(move |_| {
        issued += 1;
        with_body(
            200,
            &json!({ "access_token": format!("token-{issued}"), "expires_in": "3600" }).to_string(),
        )
    });
    issuer
}

fn with_body(status: u16, body: &str) -> Answer {
    Answer {
        body: body.into(),
        ..status.into()
    }
}

fn oauth2(issuer: &Receiver) -> Value {
    json!({ "type": "oauth2", "token_url": issuer.url, "client_id": "shop", "client_secret": "a+b c", "scope": "hooks" })
}

async fn a_password_is_sent_and_never_shown_or_carried_elsewhere(kind: Kind) {
    let world = World::new(kind).await;
    let auth = json!({ "type": "basic", "username": "shop", "password": "pass-90210\n" });
    let made = world
        .add_endpoint_with(json!({ "auth": auth }))
        .await
        .webhook;
    world
        .receiver
        .answer_by(|request| with_body(200, request.header("authorization")));
    let delivery = world.publish().await;

    let encoded = "c2hvcDpwYXNzLTkwMjEw";
    assert_eq!(
        world.receiver.requests()[0].header("authorization"),
        format!("Basic {encoded}")
    );
    assert_eq!(made.auth_type, Some(AuthType::Basic));
    assert_eq!(
        world.attempts(delivery.id).await[0].request_headers["authorization"],
        HIDDEN
    );
    assert!(!world.store.holds("pass-90210").await && !world.store.holds(encoded).await);

    let elsewhere = Receiver::start().await;
    let refusal = world
        .refusal_of_change(made.id, json!({ "url": elsewhere.url }))
        .await;
    assert_eq!(refusal.field.as_deref(), Some("auth"));
    world
        .change(made.id, json!({ "url": elsewhere.url, "auth": null }))
        .await;
    world.publish().await;
    assert_eq!(elsewhere.requests()[0].header("authorization"), "");
}

async fn one_token_serves_until_it_nearly_expires_is_refused_or_its_settings_change(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [1], "retry_client_errors": false }))
        .await;
    let issuer = issuer().await;
    let endpoint = world
        .add_endpoint_with(json!({ "auth": oauth2(&issuer) }))
        .await
        .webhook
        .id;
    let token_of_next = async || {
        world.publish().await;
        world
            .receiver
            .requests()
            .pop()
            .unwrap()
            .header("authorization")
            .to_owned()
    };

    world.publish_many(20).await;
    let [asked] = &issuer.requests()[..] else {
        panic!("{} tokens were asked for", issuer.count())
    };
    assert_eq!(asked.body, "grant_type=client_credentials&scope=hooks");
    // `shop:a%2Bb+c`
    assert_eq!(asked.header("authorization"), "Basic c2hvcDphJTJCYitj");
    world
        .change(
            endpoint,
            json!({ "description": "No reason for a new token" }),
        )
        .await;
    world.advance(58 * MINUTE).await;
    assert_eq!(token_of_next().await, "Bearer token-1");
    world.advance(MINUTE).await;
    assert_eq!(token_of_next().await, "Bearer token-2");

    world.receiver.answer_by(|request| {
        if request.header("authorization") == "Bearer token-2" {
            401
        } else {
            200
        }
    });
    let refused = world.publish().await.id;
    world.advance(SECOND).await;
    assert_eq!(world.delivery(refused).await.status, Delivered);

    let mut in_body = oauth2(&issuer);
    in_body["credentials_in"] = json!("body");
    world.change(endpoint, json!({ "auth": in_body })).await;
    assert_eq!(token_of_next().await, "Bearer token-4");
    let asked = issuer.requests().pop().unwrap();
    assert_eq!(
        asked.body,
        "grant_type=client_credentials&scope=hooks&client_id=shop&client_secret=a%2Bb+c"
    );
    assert_eq!(asked.header("authorization"), "");

    world.add_endpoint_with(json!({ "auth": in_body })).await;
    world.publish().await;
    assert_eq!(issuer.count(), 5, "another endpoint has a token of its own");
    assert!(!world.store.holds("token-").await);
}

async fn a_token_that_cannot_be_had_fails_the_attempt_and_shows_no_answer(kind: Kind) {
    let world = World::new(kind).await;
    let issuer = Receiver::start().await;
    let endpoint = world
        .add_endpoint_with(json!({ "auth": oauth2(&issuer) }))
        .await
        .webhook
        .id;
    let cases = [
        (
            with_body(
                401,
                r#"{"error": "invalid_client", "error_description": "private"}"#,
            ),
            "answered 401 (invalid_client).",
        ),
        (with_body(200, "private"), "answered 200, but not with JSON"),
        (
            with_body(200, r#"{"access_token": "private\r\nx: y"}"#),
            "answered 200, but not with JSON",
        ),
        (
            Answer::with_header(302, "location", &world.receiver.url),
            "answered 302.",
        ),
    ];
    for (answer, expected) in cases {
        issuer.answer(answer);
        let delivery = world.publish().await;
        assert_eq!(
            (delivery.status, delivery.error),
            (Pending, Some(AttemptError::Auth))
        );
        let detail = world
            .attempts(delivery.id)
            .await
            .remove(0)
            .error_detail
            .unwrap();
        assert!(detail.contains(expected), "{detail}");
    }
    assert_eq!(world.endpoint(endpoint).await.consecutive_failures, 4);
    assert_eq!(world.receiver.count(), 0);
    assert!(!world.store.holds("private").await);
}

async fn credentials_that_cannot_work_are_refused_by_field(kind: Kind) {
    let world = World::new(kind).await;
    let endpoint = world.add_endpoint().await;
    let authority = Authority::named("Shop");
    let (certificate, _) = authority.issue("one");
    let (_, another_key) = authority.issue("other");
    let basic = json!({ "type": "basic", "username": "a", "password": "b" });
    let cases = [
        (
            json!({ "auth": { "type": "basic", "username": "a" } }),
            "auth.password",
        ),
        (
            json!({ "auth": { "type": "basic", "username": " ", "password": "" } }),
            "auth.username",
        ),
        (
            json!({ "auth": { "type": "basic", "username": "a:b", "password": "c" } }),
            "auth.username",
        ),
        (
            json!({ "auth": { "type": "basic", "username": "a", "password": "b", "scope": "c" } }),
            "auth.scope",
        ),
        (
            json!({ "auth": { "type": "oauth2", "token_url": "ftp://one.test", "client_id": "a", "client_secret": "b" } }),
            "auth.token_url",
        ),
        (
            json!({ "auth": basic, "headers": { "AUTHORIZATION": "c" } }),
            "auth",
        ),
        (
            json!({ "trusted_certificate": another_key }),
            "trusted_certificate",
        ),
        (
            json!({ "client_certificate": { "certificate": "", "private_key": another_key } }),
            "client_certificate.certificate",
        ),
        (
            json!({ "client_certificate": { "certificate": certificate, "private_key": another_key } }),
            "client_certificate.private_key",
        ),
    ];
    for (fields, field) in cases {
        assert_eq!(
            world
                .refusal_of_change(endpoint, fields)
                .await
                .field
                .as_deref(),
            Some(field)
        );
    }
}

async fn certificates_serve_their_endpoint_alone(kind: Kind) {
    let world = World::new(kind).await;
    let authority = Authority::named("Shop");
    let url = authority.front_for_own_clients(world.receiver.port).await;
    let (certificate, key) = authority.issue("hooks");
    let as_saved = format!("\u{feff}  {}", certificate.replace('\n', "\r\n  "));
    let identity = json!({ "certificate": as_saved, "private_key": key });
    let both = json!({ "url": url, "trusted_certificate": authority.pem(), "client_certificate": identity });
    let made = world.add_endpoint_with(both).await.webhook;
    assert_eq!(made.client_certificate_summary.unwrap().subject, "CN=hooks");
    assert_eq!(world.publish().await.status, Delivered);
    assert!(!world.store.holds(key.lines().nth(1).unwrap()).await);

    // The first one's connection and session are still there to be taken.
    let (stranger, its_key) = Authority::named("Stranger").issue("hooks");
    let strangers = json!({ "certificate": stranger, "private_key": its_key });
    let others = [
        (
            json!({ "url": url, "client_certificate": identity }),
            TlsFault::UnknownIssuer,
        ),
        (
            json!({ "url": url, "trusted_certificate": authority.pem() }),
            TlsFault::ClientCertificateRequired,
        ),
        (
            json!({ "url": url, "trusted_certificate": authority.pem(), "client_certificate": strangers }),
            TlsFault::ClientCertificateRefused,
        ),
    ];
    for (fields, fault) in others {
        world.add_endpoint_with(fields).await;
        let attempt = world.attempts(world.publish().await.id).await.remove(0);
        assert_eq!(attempt.error_detail.as_deref(), Some(fault.as_str()));
    }
    assert_eq!(world.receiver.count(), 4);
    let refusal = world
        .refusal_of_change(made.id, json!({ "url": world.receiver.url }))
        .await;
    assert_eq!(refusal.field.as_deref(), Some("client_certificate"));
}

async fn a_trusted_certificate_may_be_the_receivers_own_or_its_issuers(kind: Kind) {
    let public = Authority::named("Public");
    let root = public.root();
    let world =
        World::configured(kind, move |config| config.egress.roots = vec![root.clone()]).await;
    let private = Authority::named("Private");
    let port = world.receiver.port;
    // It never answers a POST, so a good handshake ends in a timeout.
    let self_signed = OpensslServer::start("", "").await;
    world.set_policy(json!({ "timeout_seconds": 1 })).await;
    let cases = [
        (self_signed.url.clone(), self_signed.pem.clone(), None),
        (
            self_signed.url.clone(),
            private.pem(),
            Some(TlsFault::SelfSignedAuthority),
        ),
        (private.front(port, None).await, private.pem(), None),
        (
            private.front(port, Some(Flaw::WrongName)).await,
            private.pem(),
            Some(TlsFault::WrongName),
        ),
        (
            private.front(port, Some(Flaw::Expired)).await,
            private.pem(),
            Some(TlsFault::Expired),
        ),
        (public.front(port, None).await, private.pem(), None),
    ];
    for (url, pem, fault) in cases {
        let endpoint = world
            .add_endpoint_with(json!({ "url": url, "trusted_certificate": pem }))
            .await
            .webhook
            .id;
        let attempt = world.attempts(world.publish().await.id).await.remove(0);
        let refused = attempt
            .error_detail
            .filter(|_| attempt.error == Some(AttemptError::Tls));
        assert_eq!(refused.as_deref(), fault.map(TlsFault::as_str), "{url}");
        world.switch(endpoint, false).await;
    }
    assert_eq!(world.receiver.count(), 2);
}
