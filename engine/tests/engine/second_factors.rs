//! Codes from an authenticator app, and recovery codes.

use hookpost_engine::{Credentials, MasterKey, can};
use totp_rs::Totp;

use crate::prelude::*;

on_both_stores!(
    each_code_works_once,
    guesses_are_throttled_wherever_they_come_from,
    a_demand_holds_a_user_until_they_have_one,
    an_owner_or_a_new_password_resets_it,
    it_is_sealed_and_follows_the_master_key,
);

const PASSWORD: &str = "a long enough password";

/// A user, and their authenticator app.
pub struct Holder {
    id: UserId,
    email: &'static str,
    app: Totp,
    recovery_codes: Vec<Secret>,
    session: Secret,
}

impl Holder {
    pub async fn new(world: &World, email: &'static str) -> Self {
        let (engine, factors) = (&world.engine, world.engine.second_factors());
        let id = engine
            .users()
            .create(&world.can().await, email, Role::Member, PASSWORD.into())
            .await
            .unwrap()
            .id;
        let first = engine
            .sessions()
            .sign_in(credentials(email, PASSWORD), HERE)
            .await
            .unwrap()
            .token;
        let caller = engine.sessions().authenticate(&first).await.unwrap();
        assert!(factors.begin(&caller, "a guess".into()).await.is_err());
        let app = Totp::from_url(
            factors
                .begin(&caller, PASSWORD.into())
                .await
                .unwrap()
                .url
                .expose(),
        )
        .unwrap();
        let (recovery_codes, session) = factors
            .confirm(&caller, &code_of(&app, engine.now()).into())
            .await
            .unwrap();
        assert!(engine.sessions().authenticate(&first).await.is_err());
        Self {
            id,
            email,
            app,
            recovery_codes,
            session: session.token,
        }
    }

    async fn refusal(&self, world: &World, code: &str) -> Option<Code> {
        let given = Credentials {
            code: code.into(),
            ..credentials(self.email, PASSWORD)
        };
        let from = [127, 0, 0, rand::random()].into();
        world
            .engine
            .sessions()
            .sign_in(given, from)
            .await
            .err()
            .map(|problem| problem.code)
    }
}

fn code_of(app: &Totp, time: Timestamp) -> String {
    app.generate(time.seconds().unsigned_abs()).to_string()
}

async fn each_code_works_once(kind: Kind) {
    let world = World::new(kind).await;
    let ada = Holder::new(&world, "ada@example.com").await;
    let used_to_confirm = code_of(&ada.app, world.engine.now());
    assert_eq!(
        ada.refusal(&world, " ").await,
        Some(Code::SecondFactorNeeded)
    );
    assert_eq!(
        ada.refusal(&world, &used_to_confirm).await,
        Some(Code::Invalid)
    );

    world.advance(5 * MINUTE).await;
    let [too_old, a_little_late] =
        [MINUTE, 30 * SECOND].map(|age| code_of(&ada.app, world.engine.now() - age));
    assert_eq!(ada.refusal(&world, &too_old).await, Some(Code::Invalid));
    assert_eq!(ada.recovery_codes.len(), 10);
    for code in [
        a_little_late,
        format!(" {} ", ada.recovery_codes[3].expose().to_uppercase()),
    ] {
        let (one, other) = tokio::join!(ada.refusal(&world, &code), ada.refusal(&world, &code));
        assert_eq!(one.xor(other), Some(Code::Invalid));
    }
    assert_eq!(
        json!(
            world
                .audited(json!({ "action": "user.sign_in_failed" }))
                .await[0]
                .changes
        )["count"]["to"],
        4
    );
}

async fn guesses_are_throttled_wherever_they_come_from(kind: Kind) {
    let world = World::new(kind).await;
    let ada = Holder::new(&world, "ada@example.com").await;
    let right = ada.recovery_codes[0].expose();
    for _ in 0..5 {
        assert_eq!(ada.refusal(&world, "0000").await, Some(Code::Invalid));
    }
    assert_eq!(ada.refusal(&world, right).await, Some(Code::RateLimited));
    world.advance(15 * MINUTE).await;
    assert_eq!(ada.refusal(&world, right).await, None);
}

async fn a_demand_holds_a_user_until_they_have_one(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, ada) = (&world.engine, Holder::new(&world, "ada@example.com").await);
    let reads = async || {
        let caller = engine.sessions().authenticate(&ada.session).await.unwrap();
        (
            engine
                .permit::<can::Read>(&caller, Some("default"))
                .await
                .err()
                .map(|problem| problem.code),
            caller,
        )
    };
    engine
        .second_factors()
        .demand(&world.can().await, true)
        .await
        .unwrap();
    let (refusal, caller) = reads().await;
    assert_eq!(refusal, None);
    engine
        .second_factors()
        .remove_own(&caller, PASSWORD.into())
        .await
        .unwrap();
    assert_eq!(reads().await.0, Some(Code::SecondFactorNeeded));
    assert_eq!(
        Holder::new(&world, "bo@example.com")
            .await
            .recovery_codes
            .len(),
        10
    );
    engine
        .second_factors()
        .demand(&world.can().await, false)
        .await
        .unwrap();
    assert_eq!(reads().await.0, None);
}

async fn an_owner_or_a_new_password_resets_it(kind: Kind) {
    let world = World::new(kind).await;
    let (engine, admin) = (&world.engine, world.can().await);
    let (ada, bo) = (
        Holder::new(&world, "ada@example.com").await,
        Holder::new(&world, "bo@example.com").await,
    );
    engine.second_factors().reset(&admin, ada.id).await.unwrap();
    engine
        .users()
        .reset_password(&admin, bo.email, PASSWORD.into())
        .await
        .unwrap();
    for holder in [ada, bo] {
        assert!(
            engine
                .sessions()
                .authenticate(&holder.session)
                .await
                .is_err()
        );
        assert_eq!(holder.refusal(&world, "").await, None);
    }
}

async fn it_is_sealed_and_follows_the_master_key(kind: Kind) {
    let mut world = World::new(kind).await;
    let ada = Holder::new(&world, "ada@example.com").await;
    assert!(
        !world.store.holds("recovery_codes").await
            && !world.store.holds(&ada.app.secret().to_base32()).await
    );
    world.stop().await;
    let new: MasterKey = MasterKey::generate().expose().parse().unwrap();
    let with_keys = async |previous: Option<MasterKey>| {
        let keys = |config: &mut hookpost_engine::Config| {
            (config.master_key, config.previous_master_key) = (Some(new.clone()), previous.clone())
        };
        World::open(&world.store, &world.clock, &keys)
            .await
            .unwrap()
    };
    let both = with_keys(Store::MASTER_KEY.parse().ok()).await;
    while both.rewrap_some().await.unwrap() > 0 {}
    world.engine = with_keys(None).await;
    assert_eq!(
        ada.refusal(&world, ada.recovery_codes[0].expose()).await,
        None
    );
}
