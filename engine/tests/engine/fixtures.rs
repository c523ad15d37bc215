//! Stores as each release left them. Every later release must open them, whole.

use std::{fs, path::Path};

use hookpost_engine::{Caller, can};

use crate::{
    prelude::*,
    sample_store::{FIXTURES, PASSWORD, SECRET, mailing_to, staff},
};

on_both_stores!(
    every_released_store_opens_whole,
    a_recovery_that_healing_had_put_off_goes_on_after_an_upgrade,
    a_rate_from_svix_and_an_open_invitation_come_through_an_upgrade,
    an_endpoint_that_was_left_off_heals_after_an_upgrade,
    an_endpoint_keeps_every_setting_through_an_upgrade,
    the_first_releases_attempts_and_latencies_are_shown_as_they_were
);

const LATER: &str = "2026-01-05T11:00:00Z";

async fn restore(kind: Kind, release: &Path, receiver: &Receiver) -> Store {
    let store = Store::new(kind).await;
    match kind {
        Kind::Sqlite => {
            _ = fs::copy(
                release.join("hookpost.db"),
                store.folder().join("hookpost.db"),
            )
            .unwrap()
        }
        Kind::Postgres => {
            _ = store
                .sql(&fs::read_to_string(release.join("postgres.sql")).unwrap())
                .await
        }
    }
    // Its receiver is long gone, and another program may have that port.
    store
        .sql(&format!(
            "UPDATE endpoints SET url = '{}', description = 'Ärzte' WHERE application_id = 1",
            receiver.url
        ))
        .await;
    store
}

async fn a_recovery_that_healing_had_put_off_goes_on_after_an_upgrade(kind: Kind) {
    let receiver = Receiver::start().await;
    let store = restore(kind, &Path::new(FIXTURES).join("0.2.0"), &receiver).await;
    let plan = |include: &str, tried_since: Option<i64>, then| {
        json!({
            "from_event": 0, "before_event": i64::MAX, "asked_from": 0, "asked_before": 0, "include": [include],
            "types": [], "tried_since_millis": tried_since, "rate": 1000, "paced_until_micros": 0, "then": then,
        })
    };
    let healing = plan("abandoned", Some(0), Some(plan("delivered", None, None)));
    store
        .sql(&format!(
            "UPDATE tasks SET plan = '{healing}' WHERE kind = 'recovery'"
        ))
        .await;
    let world = World::on(store, LATER.parse().unwrap(), |_| {}).await;
    for _ in 0..3 {
        world.advance(SECOND).await;
    }
    assert_eq!(
        (world.count("delivered").await, receiver.event_ids().len()),
        (6, 6)
    );
}

async fn a_rate_from_svix_and_an_open_invitation_come_through_an_upgrade(kind: Kind) {
    let store = restore(
        kind,
        &Path::new(FIXTURES).join("0.2.0"),
        &Receiver::start().await,
    )
    .await;
    let expires_at = (LATER.parse::<Timestamp>().unwrap() + DAY).millis();
    let invite = |email: &str| {
        format!(
            "INSERT INTO tokens (digest, kind, read_only, email, role, expires_at) SELECT sealed || '{email}', 'invitation', FALSE, '{email}', 'viewer', {expires_at} FROM endpoints"
        )
    };
    let rate = r#"UPDATE applications SET annotations = '{"throttle_rate":25}' WHERE id = 1"#;
    store
        .sql(&[rate, &invite("bo@example.com"), &invite("cy@example.com")].join(";"))
        .await;
    let world = World::on(store, LATER.parse().unwrap(), |_| {}).await;
    let app = world
        .engine
        .applications()
        .get(&world.can().await)
        .await
        .unwrap();
    assert_eq!(json!(app.limits), json!({ "deliveries_per_second": 25 }));
    let users = world
        .engine
        .users()
        .list(&world.can().await, &Paging::default())
        .await
        .unwrap()
        .data;
    let invited = users.iter().filter(|user| {
        user.invitation_expires_at.is_some() && user.clearance == Clearance::default()
    });
    assert_eq!(
        std::collections::BTreeSet::from_iter(invited.map(|user| user.id)).len(),
        2
    );
}

async fn an_endpoint_that_was_left_off_heals_after_an_upgrade(kind: Kind) {
    let receiver = Receiver::start().await;
    let store = restore(kind, &Path::new(FIXTURES).join("0.2.0"), &receiver).await;
    store.sql("UPDATE lanes SET off_reason = 'failures', last_off_at = 1, failing_since = 0, wake_at = NULL").await;
    let world = World::on(store, LATER.parse().unwrap(), |_| {}).await;
    for _ in 0..3 {
        world.advance(SECOND).await;
    }
    assert_eq!(world.count("delivered").await, 6);
}

async fn an_endpoint_keeps_every_setting_through_an_upgrade(kind: Kind) {
    let receiver = Receiver::start().await;
    let store = restore(kind, &Path::new(FIXTURES).join("0.2.0"), &receiver).await;
    let filter = r#"{ "data": {"total": 1.10, "tags": ["a"]} }"#;
    let settings = format!(
        r#"UPDATE endpoints SET description = '"Ärzte" \ 1', events = '["a.*"]', channels = '["eu"]', max_in_flight = 7,
        rate_limit = 0.25, metadata = '{{"tier":"gold"}}', filter_json = '{filter}', template = '{{"body":"{{{{ type }}}}"}}', template_id = 1"#
    );
    store.sql(&settings).await;
    let world = World::on(store, LATER.parse().unwrap(), |_| {}).await;

    let endpoint = world
        .engine
        .endpoints()
        .named(&world.can().await, "old_7")
        .await
        .unwrap();
    let respelled = r#"{ "data": {"total": 1.10, "tags": {"$eq": ["a"]}} }"#;
    assert_eq!(endpoint.filter.as_ref().unwrap().as_str(), respelled);
    let shown = json!(endpoint);
    let expected = json!({
        "description": r#""Ärzte" \ 1"#, "events": ["a.*"], "channels": ["eu"], "max_in_flight": 7, "rate_limit": 0.25,
        "metadata": { "tier": "gold" }, "template": { "body": "{{ type }}", "content_type": "application/json" },
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&shown[name], value, "{name}");
    }
}

async fn the_first_releases_attempts_and_latencies_are_shown_as_they_were(kind: Kind) {
    let receiver = Receiver::start().await;
    let store = restore(kind, &Path::new(FIXTURES).join("0.1.0"), &receiver).await;
    // The bucket from 250 to 500 ms.
    store
        .sql(
            "DELETE FROM hourly_stats; INSERT INTO hourly_stats VALUES (1767603600000, 1, 7, 0, 9)",
        )
        .await;
    let first = "FROM attempts ORDER BY delivery_id, number LIMIT 1";
    let stamp: serde_json::Value = store.sql(&format!("SELECT stamp {first}")).await[0]
        .parse()
        .unwrap();
    let headers: serde_json::Value = store.sql(&format!("SELECT response_headers {first}")).await
        [0]
    .parse()
    .unwrap();
    let world = World::on(store, LATER.parse().unwrap(), |config| {
        config.deliver = false
    })
    .await;

    let oldest = world.deliveries(json!({})).await.pop().unwrap();
    let attempt = world.attempts(oldest.id).await.remove(0);
    assert_eq!(attempt.request_headers["hookpost-signature"], stamp["s"]);
    assert_eq!(attempt.request_headers["webhook-signature"], stamp["w"]);
    assert_eq!(json!(attempt.response_headers), headers);
    let stats = world
        .engine
        .stats()
        .get(&world.reading().await, &StatsFilter::default())
        .await
        .unwrap();
    assert!(matches!(
        (stats.failed, stats.latency_ms.p50),
        (9, Some(360..=390))
    ));
}

async fn every_released_store_opens_whole(kind: Kind) {
    let releases: Vec<_> = fs::read_dir(FIXTURES)
        .unwrap()
        .map(|release| release.unwrap().path())
        .collect();
    assert!(!releases.is_empty());
    for release in releases {
        let (mail, receiver) = (MailServer::start().await, Receiver::start().await);
        let store = restore(kind, &release, &receiver).await;
        let world = World::on(store, LATER.parse().unwrap(), mailing_to(&mail)).await;
        for _ in 0..3 {
            world.advance(SECOND).await;
        }

        let (engine, requests) = (&world.engine, receiver.requests());
        assert_eq!(
            (world.count("delivered").await, requests.len()),
            (6, 4),
            "two retries, and the rest of a recovery"
        );
        assert!(
            requests
                .iter()
                .all(|request| request.is_standard_webhook_of(SECRET)
                    && request.header("x-token") == "kept")
        );
        let all_time = from(json!({ "since": "2020-01-01T00:00:00Z" }));
        let used = engine
            .usage()
            .totals(&world.reading().await, &all_time)
            .await
            .unwrap();
        let sum = |count: fn(&UsageCounts) -> i64| {
            used.iter().map(|(_, counts)| count(counts)).sum::<i64>()
        };
        assert_eq!(
            [
                sum(|used| used.events),
                sum(|used| used.deliveries),
                sum(|used| used.attempts)
            ],
            [6, 6, 11]
        );
        let found = engine.find(&world.reading().await, "ärzte").await.unwrap();
        assert_eq!(found.hits.len(), 1);
        assert_eq!(
            engine
                .applications()
                .get(&world.can().await)
                .await
                .unwrap()
                .alias
                .unwrap(),
            "default"
        );
        let oldest = world.deliveries(json!({})).await.pop().unwrap();
        assert_eq!(
            world.attempts(oldest.id).await[0].request_headers["hookpost-attempt"],
            "1"
        );
        assert!(mail.mails().iter().any(|mail| mail.contains("is failing")));
        assert!(
            engine
                .sessions()
                .sign_in(credentials("owner@example.com", PASSWORD), HERE)
                .await
                .is_ok()
        );
        assert_eq!(
            engine
                .keys()
                .list(&world.can().await, &Paging::default())
                .await
                .unwrap()
                .data[0]
                .name,
            "Shop"
        );
        assert_eq!(
            engine.catalogue().all(&world.can().await).await.unwrap()[0].description,
            "Paid"
        );
        assert_eq!(
            engine
                .policy()
                .of_instance(&world.can().await)
                .await
                .unwrap()
                .retry_waits,
            []
        );
        assert_eq!(
            engine
                .stats()
                .get(&world.reading().await, &StatsFilter::default())
                .await
                .unwrap()
                .failed,
            5
        );
        let repeat = world
            .store_events(vec![from(
                json!({ "type": "a", "subject": "s", "idempotency_key": "k", "data": {} }),
            )])
            .await;
        assert!(repeat[0].created_at < engine.now() - HOUR);
        if !release.ends_with("0.1.0") {
            check_what_0_1_0_lacked(&world, &requests[0]).await;
        }
        if !release.ends_with("0.1.0") && !release.ends_with("0.2.0") {
            check_what_0_2_0_lacked(&world).await;
        }
    }
}

async fn check_what_0_1_0_lacked(world: &World, request: &Received) {
    let engine = &world.engine;
    assert_eq!(
        (request.header("old-id"), &request.json()["data"]),
        (request.event_id(), &json!(null))
    );
    let endpoint = engine
        .endpoints()
        .named(&world.can().await, "old_7")
        .await
        .unwrap();
    assert!(
        engine
            .endpoints()
            .read_secret(&world.can().await, endpoint.id)
            .await
            .is_ok()
    );
    assert!(
        engine
            .sessions()
            .sign_in_as(&staff("renamed@example.com"), HERE)
            .await
            .unwrap()
            .is_ok()
    );
    let (caller, request) = (Caller::command(), "a request".into());
    let repeat = engine.once(&caller, once_within(DAY, &request), async |_| {
        Ok::<_, ()>(vec![2])
    });
    assert_eq!(repeat.await.unwrap(), Ok(vec![1]));
}

async fn check_what_0_2_0_lacked(world: &World) {
    let engine = &world.engine;
    let app = engine
        .applications()
        .get(&world.can_in("limited").await)
        .await
        .unwrap();
    assert_eq!(app.limits.deliveries_per_month, Some(5));
    let reading = world.can_in::<can::Read>("limited").await.into();
    let endpoint = engine
        .endpoints()
        .list(&reading, &EndpointFilter::default(), &Paging::default())
        .await
        .unwrap()
        .data
        .remove(0);
    // This needs the stored token.
    let change = from(json!({ "destination": endpoint.destination }));
    assert_eq!(
        engine
            .endpoints()
            .change(&world.can_in("limited").await, endpoint.id, change)
            .await
            .unwrap()
            .url,
        "tls://nats.invalid/a"
    );
    crate::sources::check_sample(world).await;
    let users = engine
        .users()
        .list(&world.can().await, &Paging::default())
        .await
        .unwrap()
        .data;
    assert!(users.iter().any(|user| user.has_second_factor));
}
