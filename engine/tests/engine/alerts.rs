use hookpost_engine::Mailer;

use crate::prelude::*;

on_both_stores!(
    alerts_are_events_of_system_whose_own_endpoints_raise_none,
    a_mail_server_that_is_down_delays_mail_and_nothing_else,
    abandoned_deliveries_are_mailed_as_one_digest_an_hour,
    an_outage_that_ends_within_the_delay_is_never_mailed,
    an_outage_that_outlasts_the_delay_is_mailed_and_so_is_its_end,
    a_mail_that_is_refused_for_good_is_not_retried,
    a_brands_mail_leads_to_its_own_pages_and_never_to_the_console,
    mail_outlives_a_failed_login_and_goes_over_starttls_to_todays_addresses,
    an_ordered_endpoints_mail_says_that_events_wait,
);

/// Mail goes without delay, and no endpoint heals.
async fn with_mail(kind: Kind) -> (World, MailServer) {
    let (world, server) = with_mail_by_default(kind).await;
    world
        .set_policy(json!({ "alert_delay_seconds": 0, "auto_recover_seconds": 0 }))
        .await;
    (world, server)
}

async fn with_mail_by_default(kind: Kind) -> (World, MailServer) {
    let server = MailServer::start().await;
    let mailer = Mailer::new(
        &server.url.replace("//", "//user:password@"),
        "hookpost@example.com",
        &[],
    )
    .unwrap();
    let world = World::configured(kind, move |config| config.mailer = Some(mailer.clone())).await;
    world
        .engine
        .applications()
        .set_alert_addresses(&world.can().await, vec![" Dev@Example.com ".into()])
        .await
        .unwrap();
    world
        .add_endpoint_with(json!({ "url": format!("{}services/hush?token=hush", world.receiver.url), "description": "Warehouse" }))
        .await;
    world.receiver.answer(500);
    (world, server)
}

async fn alerts_are_events_of_system_whose_own_endpoints_raise_none(kind: Kind) {
    let (world, pager) = (World::new(kind).await, Receiver::start().await);
    world.set_policy(json!({ "retry_waits": [] })).await;
    world
        .engine
        .endpoints()
        .create(
            &world.can_in("system").await,
            from(json!({ "url": pager.url })),
        )
        .await
        .unwrap();
    let id = world.add_endpoint().await;
    pager.answer(500);
    world.receiver.answer(500);
    for _ in 0..6 {
        world.publish().await;
    }
    world.receiver.answer(200);
    world.publish_many(5).await;
    world.switch(id, false).await;
    world.switch(id, true).await;

    let mut expected = vec!["delivery.abandoned"; 6];
    expected.insert(5, "endpoint.failing");
    expected.push("endpoint.recovered");
    assert_eq!(world.alerts().await, expected);
    let data = &pager.requests()[0].json()["data"];
    assert_eq!(
        (&data["application_id"], &data["webhook_id"]),
        (&json!(AppId::DEFAULT), &json!(id))
    );
    assert_eq!(data["client_id"], "default");
    assert_eq!(data["application_name"], "Default");
    assert_eq!(pager.count(), expected.len());
}

async fn a_mail_server_that_is_down_delays_mail_and_nothing_else(kind: Kind) {
    let (mut world, server) = with_mail(kind).await;
    server.set_down(true);
    world.publish_many(5).await;
    world.receiver.answer(200);
    world.advance(MINUTE).await;
    assert_eq!(
        (world.count("delivered").await, server.mails().len()),
        (5, 0)
    );

    world.restart().await;
    let other = world.twin().await;
    server.set_down(false);
    for _ in 0..2 {
        world.clock.advance(HOUR);
        tokio::join!(world.settle(), other.settle());
    }
    let mails = server.mails();
    assert_eq!(mails.len(), 2, "each once, though two processes ran");
    for news in ["is failing", "has recovered"] {
        assert!(mails.iter().any(|mail| mail.contains(news)), "{mails:?}");
    }
    assert!(
        mails
            .iter()
            .all(|mail| mail.contains("To: dev@example.com") && !mail.contains("hush"))
    );
}

async fn abandoned_deliveries_are_mailed_as_one_digest_an_hour(kind: Kind) {
    let (world, server) = with_mail(kind).await;
    world
        .set_policy(json!({ "retry_waits": [], "alert_link": "https://example.com/help" }))
        .await;
    for _ in 0..4 {
        world.publish().await;
    }
    world.advance(3 * SECOND).await;
    assert!(
        server.mails()[0].contains("4 webhooks were abandoned"),
        "{:?}",
        server.mails()
    );
    world.receiver.answer(200);
    world.publish_many(10).await;
    world.receiver.answer(500);
    world.publish_many(3).await;
    world.advance(HOUR - SECOND).await;
    assert_eq!(server.mails().len(), 1);
    world.advance(SECOND).await;
    let digest = &server.mails()[1];
    assert!(
        digest.contains("3 webhooks were abandoned") && digest.contains("https://example.com/help"),
        "{digest}"
    );
}

async fn an_outage_that_ends_within_the_delay_is_never_mailed(kind: Kind) {
    let (world, server) = with_mail_by_default(kind).await;
    world.publish_many(30).await;
    assert_eq!(
        world.alerts().await,
        ["endpoint.failing", "endpoint.deactivated"]
    );
    world.receiver.answer(200);
    world.advance(5 * SECOND).await;

    world.receiver.answer(500);
    let id = world.publish().await.webhook_id;
    world.publish_many(30).await;
    world.receiver.answer(200);
    world.switch(id, true).await;
    world.advance(DAY).await;
    assert_eq!(server.mails(), [""; 0]);
}

async fn an_outage_that_outlasts_the_delay_is_mailed_and_so_is_its_end(kind: Kind) {
    let (world, server) = with_mail_by_default(kind).await;
    let id = world.publish().await.webhook_id;
    world.publish_many(30).await;
    world.advance(299 * SECOND).await;
    assert_eq!(server.mails().len(), 0);
    world.advance(SECOND).await;
    assert_eq!(server.mails().len(), 2);

    world.receiver.answer(200);
    world.advance(MINUTE).await;
    let mail = server.mails().remove(2);
    for part in [
        "has recovered",
        "Warehouse",
        &id.to_string(),
        world.receiver.url.trim_end_matches('/'),
    ] {
        assert!(mail.contains(part), "{mail}");
    }
}

async fn a_mail_that_is_refused_for_good_is_not_retried(kind: Kind) {
    let (world, server) = with_mail(kind).await;
    world
        .set_policy(json!({ "retry_waits": [7 * 86_400] }))
        .await;
    let addresses = vec!["nobody@example.com".into(), "dev@example.com".into()];
    world
        .engine
        .applications()
        .set_alert_addresses(&world.can().await, addresses)
        .await
        .unwrap();
    world.publish_many(5).await;
    world.advance(HOUR).await;
    assert_eq!((server.refusals(), server.mails().len()), (1, 1));
}

async fn a_brands_mail_leads_to_its_own_pages_and_never_to_the_console(kind: Kind) {
    let (world, server) = with_mail(kind).await;
    world.add_customer("acme", &world.receiver.url).await;
    let addresses = vec!["dev@acme.example".into()];
    world
        .engine
        .applications()
        .set_alert_addresses(&world.can_in("acme").await, addresses)
        .await
        .unwrap();
    let can = world.can().await;
    let brand = async |fields| {
        world
            .engine
            .branding()
            .change(&can, from(fields))
            .await
            .unwrap()
    };
    let next_mail = async |application, status, events| {
        world.receiver.answer(status);
        for _ in 0..events {
            world
                .try_to_publish(application, json!({ "type": "a", "data": {} }))
                .await
                .unwrap();
            world.settle().await;
        }
        server.mails().pop().unwrap()
    };

    brand(json!({ "color": "#0a7d55" })).await;
    let mail = next_mail("acme", 500, 5).await;
    assert!(
        !mail.contains("/apps/") && !mail.contains("Hookpost"),
        "{mail}"
    );

    brand(json!({ "name": "Shopwright", "support_url": "https://example.com/help" })).await;
    let mail = next_mail("acme", 200, 1).await;
    assert!(
        mail.contains("Shopwright") && mail.contains("https://example.com/help"),
        "{mail}"
    );
    let to_the_staff = next_mail("default", 500, 5).await;
    assert!(
        to_the_staff.contains("/apps/") && !to_the_staff.contains("/help"),
        "{to_the_staff}"
    );

    let policy =
        json!({ "alert_link": "https://example.com/{client_id}/{webhook_id}", "retry_waits": [] });
    world.set_policy(policy).await;
    assert!(
        next_mail("acme", 500, 5)
            .await
            .contains("https://example.com/acme/whk_")
    );
    world.advance(3 * SECOND).await;
    let digest = server.mails().pop().unwrap();
    assert!(
        digest.contains("abandoned") && digest.contains("https://example.com/acme/whk_"),
        "{digest}"
    );
}

async fn mail_outlives_a_failed_login_and_goes_over_starttls_to_todays_addresses(kind: Kind) {
    let (world, server) = with_mail(kind).await;
    server.demand_tls();
    server.set_refuses_logins(true);
    world.publish_many(5).await;
    assert_eq!(server.mails(), [""; 0]);

    world
        .engine
        .applications()
        .set_alert_addresses(&world.can().await, vec!["new@example.com".into()])
        .await
        .unwrap();
    server.set_refuses_logins(false);
    world.advance(HOUR).await;
    let [mail] = &server.mails()[..] else {
        panic!("{:?}", server.mails())
    };
    assert!(
        mail.contains("To: new@example.com") && mail.contains("is failing"),
        "{mail}"
    );
}

async fn an_ordered_endpoints_mail_says_that_events_wait(kind: Kind) {
    let (world, server) = with_mail(kind).await;
    world.set_policy(json!({ "deactivate_after": 2 })).await;
    let id = world.publish().await.webhook_id;
    world.change(id, json!({ "ordered": true })).await;
    world.advance(HOUR).await;
    let mail = server.mails().pop().unwrap();
    assert!(
        mail.contains("none is lost") && !mail.contains("missed"),
        "{mail}"
    );
}
