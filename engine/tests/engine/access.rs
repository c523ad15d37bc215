use std::net::IpAddr;

use hookpost_engine::{Caller, can};

use crate::prelude::*;

on_both_stores!(
    a_link_is_dead_once_used_expired_or_revoked,
    a_portal_visit_lasts_twelve_hours_and_ends_with_its_maker,
    sign_in_is_throttled_by_origin_and_tells_no_address_apart,
    sessions_end_at_once_on_every_process,
    a_new_password_ends_the_links_that_the_user_made,
    the_last_owner_stays,
    a_key_expires_and_its_use_is_noted_at_most_once_a_minute,
    every_change_is_audited_without_secret_or_payload,
);

const PASSWORD: &str = "correct horse battery";

fn token(link: OneTimeLink) -> Secret {
    token_in(&link.url)
}

pub fn token_in(url: &Secret) -> Secret {
    url.expose().rsplit('/').next().unwrap().into()
}

async fn add_user(world: &World, email: &str, role: Role) -> UserId {
    world
        .engine
        .users()
        .create(&world.can().await, email, role, PASSWORD.into())
        .await
        .unwrap()
        .id
}

async fn portal_token(world: &World, maker: &Caller) -> Secret {
    let can = world
        .engine
        .permit::<can::LinkPortal>(maker, Some("default"))
        .await
        .unwrap();
    token(
        world
            .engine
            .portal()
            .create_link(&can, NewPortalLink::default())
            .await
            .unwrap(),
    )
}

async fn a_link_is_dead_once_used_expired_or_revoked(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin, dead) = (&world.engine, world.can().await, Some(Code::LinkExpired));
    let enter = async |token: &Secret| {
        engine
            .portal()
            .enter(token)
            .await
            .err()
            .map(|problem| problem.code)
    };
    let join = async |token: &Secret| {
        engine
            .users()
            .join(token, "a@example.com", PASSWORD.into(), HERE)
            .await
            .err()
            .map(|problem| problem.code)
    };

    let (used, expired) = (
        portal_token(&world, admin.caller()).await,
        portal_token(&world, admin.caller()).await,
    );
    world.advance(15 * MINUTE - MILLISECOND).await;
    assert_eq!(
        engine.portal().link_opens(&used).await.as_deref(),
        Ok("Default"),
        "looking does not use it up"
    );
    assert_eq!((enter(&used).await, enter(&used).await), (None, dead));
    world.advance(MILLISECOND).await;
    assert_eq!(enter(&expired).await, dead);
    let revoked = portal_token(&world, admin.caller()).await;
    assert_eq!(
        join(&revoked).await,
        dead,
        "one kind of link is not another"
    );
    engine
        .portal()
        .end_access(&world.can().await)
        .await
        .unwrap();
    assert_eq!(enter(&revoked).await, dead);

    let first_owner = async || engine.users().first_owner_link().await.unwrap().map(token);
    let (used, spare) = (first_owner().await.unwrap(), first_owner().await.unwrap());
    assert_eq!(
        (
            join(&used).await,
            join(&used).await,
            join(&spare).await,
            first_owner().await
        ),
        (None, dead, dead, None)
    );
    let invite = async |email| {
        engine
            .users()
            .invite(&admin, NewUser::unlimited(email, Role::Viewer))
            .await
            .unwrap()
    };
    let (withdrawn, expired) = (invite("b@example.com").await, invite("c@example.com").await);
    engine
        .users()
        .remove(&admin, withdrawn.user.id)
        .await
        .unwrap();
    let [withdrawn, expired] =
        [withdrawn, expired].map(|invited| token_in(&invited.invitation_url));
    assert_eq!(join(&withdrawn).await, dead);
    world.advance(7 * DAY).await;
    assert_eq!(join(&expired).await, dead);
}

async fn a_portal_visit_lasts_twelve_hours_and_ends_with_its_maker(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin) = (&world.engine, world.can().await);
    let key = engine
        .keys()
        .create(&admin, from(json!({ "name": "Site", "scope": "admin" })))
        .await
        .unwrap();
    let visit = async |maker: &Caller| {
        engine
            .portal()
            .enter(&portal_token(&world, maker).await)
            .await
            .unwrap()
            .token
    };
    let (by_key, by_command) = (
        visit(&engine.keys().authenticate(&key.secret).await.unwrap()).await,
        visit(admin.caller()).await,
    );
    let is_in = async |token: &Secret| engine.portal().authenticate(token).await.is_ok();

    world.advance(12 * HOUR - MILLISECOND).await;
    assert!(is_in(&by_key).await && engine.sessions().authenticate(&by_key).await.is_err());
    engine.keys().revoke(&admin, key.key.id).await.unwrap();
    assert_eq!(
        (is_in(&by_key).await, is_in(&by_command).await),
        (false, true)
    );
    world.advance(MILLISECOND).await;
    assert!(!is_in(&by_command).await);
}

async fn sign_in_is_throttled_by_origin_and_tells_no_address_apart(kind: Kind) {
    let world = World::new(kind).await;
    add_user(&world, "owner@example.com", Role::Owner).await;
    let refusal = async |email, password: &str, from| {
        world
            .engine
            .sessions()
            .sign_in(credentials(email, password), from)
            .await
            .err()
    };
    let guesser = IpAddr::from([127, 0, 0, 2]);

    for expected in [401, 401, 401, 401, 401, 429] {
        let known = refusal("owner@example.com", "a wrong guess", guesser)
            .await
            .unwrap();
        assert_eq!(known.status, expected);
        assert_eq!(
            Some(known),
            refusal("nobody@example.com", "a wrong guess", guesser).await
        );
    }
    assert_eq!(
        refusal("owner@example.com", PASSWORD, guesser)
            .await
            .unwrap()
            .status,
        429
    );
    assert_eq!(refusal(" Owner@Example.com ", PASSWORD, HERE).await, None);
    world.advance(15 * MINUTE).await;
    assert_eq!(refusal("owner@example.com", PASSWORD, guesser).await, None);

    for _ in 0..5 {
        refusal("owner@example.com", "a wrong guess", guesser).await;
    }
    let admin = world.can().await;
    world
        .engine
        .users()
        .reset_password(&admin, "owner@example.com", PASSWORD.into())
        .await
        .unwrap();
    assert_eq!(refusal("owner@example.com", PASSWORD, guesser).await, None);
}

async fn sessions_end_at_once_on_every_process(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, other) = (&world.engine, world.twin().await);
    let user = add_user(&world, "dev@example.com", Role::Member).await;
    let sign_in = async || {
        engine
            .sessions()
            .sign_in(credentials("dev@example.com", PASSWORD), HERE)
            .await
            .unwrap()
            .token
    };
    let is_in = async |token: &Secret| other.engine.sessions().authenticate(token).await.is_ok();

    let (laptop, phone) = (sign_in().await, sign_in().await);
    engine.sessions().sign_out(&laptop).await.unwrap();
    assert_eq!((is_in(&laptop).await, is_in(&phone).await), (false, true));
    let caller = engine.sessions().authenticate(&phone).await.unwrap();
    let renewed = engine
        .sessions()
        .change_password(&caller, PASSWORD.into(), "another long one".into())
        .await
        .unwrap()
        .token;
    assert_eq!((is_in(&phone).await, is_in(&renewed).await), (false, true));
    engine
        .users()
        .remove(&world.can().await, user)
        .await
        .unwrap();
    assert!(!is_in(&renewed).await);
}

async fn a_new_password_ends_the_links_that_the_user_made(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    add_user(&world, "owner@example.com", Role::Owner).await;
    let session = engine
        .sessions()
        .sign_in(credentials("owner@example.com", PASSWORD), HERE)
        .await
        .unwrap();
    let intruder = engine
        .sessions()
        .authenticate(&session.token)
        .await
        .unwrap();
    let as_owner = engine.permit(&intruder, None).await.unwrap();
    let invited = engine
        .users()
        .invite(
            &as_owner,
            NewUser::unlimited("other@example.com", Role::Owner),
        )
        .await
        .unwrap();
    let invitation = token_in(&invited.invitation_url);
    let portal = engine
        .portal()
        .enter(&portal_token(&world, &intruder).await)
        .await
        .unwrap();

    engine
        .users()
        .reset_password(
            &world.can().await,
            "owner@example.com",
            "quite another password".into(),
        )
        .await
        .unwrap();
    assert!(
        engine
            .users()
            .join(&invitation, "other@example.com", PASSWORD.into(), HERE)
            .await
            .is_err()
    );
    assert!(engine.portal().authenticate(&portal.token).await.is_err());
}

async fn the_last_owner_stays(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin) = (&world.engine, world.can().await);
    let (one, other) = (
        add_user(&world, "a@example.com", Role::Owner).await,
        add_user(&world, "b@example.com", Role::Owner).await,
    );
    let (removed, demoted) = tokio::join!(
        engine.users().remove(&admin, one),
        engine.users().change(&admin, other, to_role(Role::Viewer))
    );
    let refusals: Vec<_> = [removed, demoted.map(drop)]
        .into_iter()
        .filter_map(|outcome| Some(outcome.err()?.code))
        .collect();
    assert_eq!(refusals, [Code::LastOwner]);
}

async fn a_key_expires_and_its_use_is_noted_at_most_once_a_minute(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin, start) = (&world.engine, world.can().await, world.engine.now());
    let new = from(
        json!({ "name": "Shop", "scope": "publish", "application": "default", "expires_at": start + 90 * SECOND }),
    );
    let secret = engine.keys().create(&admin, new).await.unwrap().secret;
    for (wait, noted) in [(0, 0), (30, 0), (31, 61)] {
        world.advance(wait * SECOND).await;
        engine.keys().authenticate(&secret).await.unwrap();
        let last_use = async || {
            engine
                .keys()
                .list(&admin, &Paging::default())
                .await
                .unwrap()
                .data[0]
                .last_used_at
        };
        world.settle().await;
        eventually("the use is noted", async || {
            last_use().await == Some(start + noted * SECOND)
        })
        .await;
    }
    assert!(
        engine
            .events()
            .publisher(secret.clone(), None)
            .await
            .is_ok()
    );
    world.advance(29 * SECOND).await;
    assert_eq!(
        engine
            .events()
            .publisher(secret, None)
            .await
            .err()
            .map(|problem| problem.status),
        Some(401)
    );
}

async fn every_change_is_audited_without_secret_or_payload(kind: Kind) {
    let world = World::new(kind).await;
    let made = world.add_endpoint_with(json!({})).await;
    world
        .store_events(vec![from(
            json!({ "type": "a", "subject": "user-7", "data": {} }),
        )])
        .await;
    world.switch(made.webhook.id, false).await;
    world.recover(made.webhook.id, json!({})).await.unwrap_err();
    world
        .engine
        .events()
        .erase(&world.can().await, &from(json!({ "subject": "user-7" })))
        .await
        .unwrap();

    let entries = world
        .engine
        .audit()
        .list(
            &world.can().await,
            &AuditFilter::default(),
            &Paging::default(),
        )
        .await
        .unwrap()
        .data;
    let said: Vec<_> = entries
        .iter()
        .rev()
        .map(|entry| format!("{} {} {}", entry.actor, entry.action, entry.target))
        .collect();
    let id = made.webhook.id;
    let erased = format!("command subject.erased {}", AppId::DEFAULT);
    assert_eq!(
        said,
        [
            format!("command webhook.created {id}"),
            format!("command webhook.paused {id}"),
            erased
        ]
    );
}
