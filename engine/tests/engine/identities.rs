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
        .sign_in_as(&identity)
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
        .invite(&admin, "bo@example.com", Role::Member)
        .await
        .unwrap();
    let no_password =
        world
            .engine
            .sessions()
            .sign_in("ada@example.com", "".into(), [127, 0, 0, 1].into());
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
    assert_eq!(world.engine.users().invitations(&admin).await.unwrap(), []);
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
            .sign_in_as(&identity("7", "ada@example.com", role))
            .await
            .unwrap()
    };
    let first = sign_in(Some(Role::Owner)).await.unwrap();
    let owner = engine.sessions().authenticate(&first.token).await.unwrap();
    engine
        .users()
        .invite(
            &engine.permit(&owner, None).await.unwrap(),
            "bo@example.com",
            Role::Owner,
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
    assert_eq!(engine.users().invitations(&admin).await.unwrap(), []);
    let id = engine.users().list(&admin).await.unwrap()[0].user.id;
    assert_eq!(
        engine
            .users()
            .set_role(&admin, id, Role::Owner)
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
    let audit = engine
        .audit()
        .list(&admin, &AuditFilter::default(), &Paging::default())
        .await
        .unwrap();
    let actions = Vec::from_iter(audit.data.iter().map(|entry| &entry.action));
    assert_eq!(
        actions,
        ["user.role_changed", "user.invited", "user.joined"]
    );
}
