//! Whose account an identity provider's word opens.

use hookpost_engine::{Identity, can};

use crate::prelude::*;

on_both_stores!(
    an_account_made_here_is_linked_once_and_keeps_its_role,
    a_claimed_role_follows_the_claim_and_its_session_lasts_a_day
);

fn identity(subject: &str, email: &str, role: Option<Role>) -> Identity {
    Identity {
        doubt: None,
        issuer: "https://id.example".into(),
        subject: subject.into(),
        email: Some(email.into()),
        is_email_verified: true,
        role,
    }
}

async fn signs_in_as(
    world: &World,
    identity: Identity,
) -> Result<(String, Standing), SignInFailure> {
    let session = world
        .engine
        .sessions()
        .sign_in_as(&identity, HERE)
        .await
        .unwrap()?;
    let caller = world
        .engine
        .sessions()
        .authenticate(&session.token)
        .await
        .unwrap();
    Ok((caller.name().into(), caller.standing()))
}

async fn an_account_made_here_is_linked_once_and_keeps_its_role(kind: Kind) {
    let world = World::new(kind).await;
    let admin = world.can::<can::Administer>().await;
    world
        .engine
        .users()
        .create_first_owner(&admin, "ada@example.com", None)
        .await
        .unwrap();
    world
        .engine
        .users()
        .invite(&admin, NewUser::unlimited("bo@example.com", Role::Member))
        .await
        .unwrap();
    let no_password = world
        .engine
        .sessions()
        .sign_in(credentials("ada@example.com", ""), HERE);
    assert!(no_password.await.is_err());

    for (email, role) in [
        ("ada@example.com", Role::Owner),
        ("bo@example.com", Role::Member),
    ] {
        let unverified = Identity {
            is_email_verified: false,
            ..identity(email, email, Some(Role::Viewer))
        };
        assert_eq!(
            signs_in_as(&world, unverified).await,
            Err(SignInFailure::UnverifiedEmail)
        );

        let themselves = Ok((email.into(), Standing::User(role)));
        assert_eq!(
            signs_in_as(
                &world,
                identity(email, &email.to_uppercase(), Some(Role::Viewer))
            )
            .await,
            themselves
        );
        assert_eq!(
            signs_in_as(&world, identity(email, "renamed@example.com", None)).await,
            themselves
        );
        assert_eq!(
            signs_in_as(&world, identity("another", email, Some(Role::Owner))).await,
            Err(SignInFailure::EmailTaken)
        );
    }
    assert!(
        world
            .engine
            .users()
            .colleagues(&admin)
            .await
            .unwrap()
            .iter()
            .all(|it| it.user.invitation_expires_at.is_none())
    );
    assert_eq!(
        signs_in_as(&world, identity("new", "no address", Some(Role::Owner))).await,
        Err(SignInFailure::NoEmail)
    );
    assert_eq!(
        signs_in_as(&world, identity("new", "new@example.com", None)).await,
        Err(SignInFailure::NoRole)
    );
    assert_eq!(world.store.count("users").await, 2);
}

async fn a_claimed_role_follows_the_claim_and_its_session_lasts_a_day(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin) = (&world.engine, world.can::<can::Administer>().await);
    let sign_in = async |role| {
        engine
            .sessions()
            .sign_in_as(&identity("7", "ada@example.com", role), HERE)
            .await
            .unwrap()
    };
    let first = sign_in(Some(Role::Owner)).await.unwrap();
    let owner = engine.sessions().authenticate(&first.token).await.unwrap();
    engine
        .users()
        .invite(
            &engine.permit(&owner, None).await.unwrap(),
            NewUser::unlimited("bo@example.com", Role::Owner),
        )
        .await
        .unwrap();

    sign_in(Some(Role::Viewer)).await.unwrap();
    assert_eq!(
        engine
            .sessions()
            .authenticate(&first.token)
            .await
            .unwrap()
            .standing(),
        Standing::User(Role::Viewer)
    );
    assert!(
        engine
            .users()
            .colleagues(&admin)
            .await
            .unwrap()
            .iter()
            .all(|it| it.user.invitation_expires_at.is_none())
    );
    let id = engine.users().colleagues(&admin).await.unwrap()[0].user.id;
    assert_eq!(
        engine
            .users()
            .change(&admin, id, to_role(Role::Owner))
            .await
            .unwrap_err()
            .code,
        Code::Invalid
    );

    let reset =
        engine
            .users()
            .reset_password(&admin, "ada@example.com", "a long enough password".into());
    assert_eq!(reset.await.unwrap_err().code, Code::Invalid);

    world.advance(DAY).await;
    assert!(engine.sessions().authenticate(&first.token).await.is_err());
    let audit = world.audited(json!({})).await;
    let actions = Vec::from_iter(audit.iter().map(|entry| &entry.action));
    assert_eq!(
        actions,
        [
            "user.sign_in",
            "user.role_changed",
            "user.invited",
            "user.sign_in",
            "user.joined"
        ]
    );
}
