//! What one party must not learn, or keep, of another's.

use hookpost_engine::{Caller, Config, Engine, Identity, can};

use crate::{embedding::caller, prelude::*};

on_both_stores!(
    an_echoed_header_is_concealed_and_an_alert_names_only_the_origin,
    an_internal_event_is_absent_for_a_customer_unless_it_was_sent_to_them,
    a_provision_key_opens_no_portal_to_default,
    sessions_and_visits_end_with_the_way_in_that_began_them,
    the_last_owner_who_depends_on_no_group_stays,
    the_audit_log_has_scopes_roles_and_what_a_role_ended_but_no_empty_save,
);

const PASSWORD: &str = "correct horse battery";

async fn an_echoed_header_is_concealed_and_an_alert_names_only_the_origin(kind: Kind) {
    let world = World::new(kind).await;
    let url = format!("{}services/path-token", world.receiver.url);
    world
        .add_endpoint_with(json!({ "url": url, "headers": { "x-account": "acme42", "x-token": "acme42rest90210" } })).await;
    world.set_policy(json!({ "retry_waits": [] })).await;
    world.receiver.answer_by(|request| Answer {
        body: format!("you sent {}", request.header("x-token")).into(),
        ..Answer::with_header(401, "x-echo", request.header("x-token"))
    });
    world.publish().await;

    assert!(world.store.holds("you sent").await && !world.store.holds("rest90210").await);
    let overview = world
        .engine
        .stats()
        .overview(
            &world.can().await,
            &from(json!({ "since": world.engine.now() })),
        )
        .await;
    assert_eq!(
        json!(overview.unwrap().alerts[0].data)["url"],
        world.receiver.url.trim_end_matches('/')
    );
}

async fn an_internal_event_is_absent_for_a_customer_unless_it_was_sent_to_them(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    engine
        .catalogue()
        .put(
            &world.can().await,
            "fraud.flagged",
            from(json!({ "description": "", "internal": true })),
        )
        .await
        .unwrap();
    let since = engine.now();
    let hidden = world.store_many("Fraud.Flagged", 1).await[0].id;
    let endpoint = world.add_endpoint().await;
    let sent = world.store_many("fraud.flagged", 1).await[0].id;
    let customer = caller(&world, "manage", "default").await;
    let read = engine.permit::<can::Read>(&customer, None).await.unwrap();
    let manage = engine.permit::<can::Manage>(&customer, None).await.unwrap();

    let listed = engine
        .events()
        .list(&read, &EventFilter::default(), &Paging::default())
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(listed.data.iter().map(|event| event.id)),
        [sent]
    );
    let fed = engine.feed().read(&read, &from(json!({}))).await.unwrap();
    assert_eq!(crate::feed::ids(&fed), [sent]);
    assert_eq!(
        engine.find(&read, &hidden.to_string()).await.unwrap().hits,
        []
    );
    let refusals = [
        engine.events().get(&read, hidden).await.err(),
        engine
            .events()
            .send_to(
                &manage,
                hidden,
                SendTo {
                    webhook_id: endpoint,
                },
            )
            .await
            .err(),
        engine
            .endpoints()
            .preview(&manage, from(json!({ "event_id": hidden })))
            .await
            .err(),
    ];
    assert_eq!(
        refusals.map(|problem| problem.map(|it| it.code)),
        [Some(Code::NotFound); 3]
    );
    let backfill = json!({ "include": ["unsent"], "since": since });
    assert_eq!(
        engine
            .recoveries()
            .start(&manage, endpoint, from(backfill.clone()))
            .await
            .unwrap()
            .count,
        0
    );
    world.settle().await;
    assert_eq!(world.receiver.count(), 1);
    assert_eq!(world.recover(endpoint, backfill).await, Ok(1));
}

async fn a_provision_key_opens_no_portal_to_default(kind: Kind) {
    let world = World::new(kind).await;
    world.add_customer("acme", &world.receiver.url).await;
    let backend = caller(&world, "provision", "*").await;
    let link = async |name| {
        let can = world.engine.permit(&backend, Some(name)).await?;
        world
            .engine
            .portal()
            .create_link(&can, NewPortalLink::default())
            .await
            .map(drop)
    };
    assert_eq!(link("acme").await, Ok(()));
    assert_eq!(link("default").await.unwrap_err().status, 403);
}

async fn visit_by(engine: &Engine, maker: &Caller) -> Secret {
    let can = engine.permit(maker, Some("default")).await.unwrap();
    let link = engine
        .portal()
        .create_link(&can, NewPortalLink::default())
        .await
        .unwrap();
    let token = link.url.expose().rsplit('/').next().unwrap().into();
    engine.portal().enter(&token).await.unwrap().token
}

async fn sessions_and_visits_end_with_the_way_in_that_began_them(kind: Kind) {
    let admin_key = |key: &'static str| {
        move |config: &mut Config| config.admin_key = Some(key.repeat(20).into())
    };
    let mut world = World::configured(kind, admin_key("one")).await;
    let engine = world.engine.clone();
    engine
        .users()
        .create(
            &world.can().await,
            "ada@example.com",
            Role::Owner,
            PASSWORD.into(),
        )
        .await
        .unwrap();
    let session = engine
        .sessions()
        .sign_in(credentials("ada@example.com", PASSWORD), HERE)
        .await
        .unwrap()
        .token;
    let visit = visit_by(
        &engine,
        &engine
            .keys()
            .authenticate(&"one".repeat(20).into())
            .await
            .unwrap(),
    )
    .await;
    assert!(
        engine.portal().authenticate(&visit).await.is_ok()
            && engine.sessions().authenticate(&session).await.is_ok()
    );
    world.stop().await;

    let reconfigured = |config: &mut Config| {
        admin_key("two")(config);
        config.ways_in = WaysIn::Provider;
    };
    let engine = World::open(&world.store, &world.clock, &reconfigured)
        .await
        .unwrap();
    assert!(engine.portal().authenticate(&visit).await.is_err());
    assert!(engine.sessions().authenticate(&session).await.is_err());
}

async fn the_last_owner_who_depends_on_no_group_stays(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin) = (&world.engine, world.can().await);
    let ada = engine
        .users()
        .create(&admin, "ada@example.com", Role::Owner, PASSWORD.into())
        .await
        .unwrap()
        .id;
    let by_group = Identity {
        doubt: None,
        issuer: "https://id.example".into(),
        subject: "bo".into(),
        email: Some("bo@example.com".into()),
        is_email_verified: true,
        role: Some(Role::Owner),
    };
    engine
        .sessions()
        .sign_in_as(&by_group, HERE)
        .await
        .unwrap()
        .unwrap();
    assert!(
        engine
            .users()
            .change(&admin, ada, to_role(Role::Member))
            .await
            .is_err()
    );
    assert!(engine.users().remove(&admin, ada).await.is_err());
}

async fn the_audit_log_has_scopes_roles_and_what_a_role_ended_but_no_empty_save(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin) = (&world.engine, world.can().await);
    let newest = async || {
        let entries = engine
            .audit()
            .list(&world.can().await, &from(json!({})), &Paging::first(1))
            .await;
        json!(entries.unwrap().data[0].changes)
    };
    caller(&world, "publish", "default").await;
    assert_eq!(newest().await["scope"]["to"], "publish");
    engine
        .users()
        .create(&admin, "ada@example.com", Role::Owner, PASSWORD.into())
        .await
        .unwrap();
    let link = engine
        .users()
        .invite(&admin, NewUser::unlimited("bo@example.com", Role::Owner))
        .await
        .unwrap();
    let token = crate::access::token_in(&link.invitation_url);
    let session = engine
        .users()
        .join(&token, "", PASSWORD.into(), HERE)
        .await
        .unwrap();
    assert_eq!(newest().await["role"]["to"], "owner");

    let bo = engine
        .sessions()
        .authenticate(&session.token)
        .await
        .unwrap();
    engine
        .users()
        .invite(
            &engine.permit(&bo, None).await.unwrap(),
            NewUser::unlimited("cy@example.com", Role::Viewer),
        )
        .await
        .unwrap();
    visit_by(engine, &bo).await;
    let users = engine.users().colleagues(&admin).await.unwrap();
    let colleague = users
        .iter()
        .find(|it| it.user.email == "bo@example.com")
        .unwrap();
    assert_eq!(colleague.ended_by(Role::Viewer, true), (1, 1));
    engine
        .users()
        .change(&admin, colleague.user.id, to_role(Role::Viewer))
        .await
        .unwrap();
    let changes = newest().await;
    assert_eq!(
        [
            &changes["invitations_ended"]["to"],
            &changes["portal_visits_ended"]["to"]
        ],
        [1, 1]
    );

    let id = world
        .add_endpoint_with(json!({ "description": "same", "headers": { "a": "same" } }))
        .await
        .webhook
        .id;
    let entries = world.store.count("audit").await;
    world
        .change(
            id,
            json!({ "description": "same", "headers": { "a": "same" }, "active": true }),
        )
        .await;
    world.set_policy(json!({})).await;
    engine
        .users()
        .change(&admin, colleague.user.id, to_role(Role::Viewer))
        .await
        .unwrap();
    engine
        .branding()
        .change(&admin, from(json!({})))
        .await
        .unwrap();
    engine
        .applications()
        .set_alert_addresses(&world.can().await, Vec::new())
        .await
        .unwrap();
    assert_eq!(world.store.count("audit").await, entries);
}
