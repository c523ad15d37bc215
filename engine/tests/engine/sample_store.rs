//! A store with something in every table, which each release saves as its fixture.

use std::{fs, path::Path, process::Command};

use hookpost_engine::{Config, CreateEndpoint, Database, Identity, Mailer, can};

use crate::prelude::*;

on_both_stores!(the_sample_store_has_something_in_every_table);

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
pub const SECRET: &str = "whsec_dGhlIGZpeHR1cmUncyBzZWNyZXQ=";
pub const PASSWORD: &str = "the fixture's password";
const TEMPLATE: &str = r#"{"text": "{{ type }}"}"#;

pub fn staff(email: &str) -> Identity {
    Identity {
        doubt: None,
        issuer: "https://id.example".into(),
        subject: "7".into(),
        email: Some(email.into()),
        is_email_verified: true,
        role: None,
    }
}

pub fn mailing_to(server: &MailServer) -> impl Fn(&mut Config) + 'static {
    let mailer = Mailer::new(&server.url, "hookpost@example.com", &[]).unwrap();
    move |config| config.mailer = Some(mailer.clone())
}

/// With `SAVE_FIXTURE=1`, this also saves it as this version's fixture.
async fn the_sample_store_has_something_in_every_table(kind: Kind) {
    let mail = MailServer::start().await;
    mail.set_down(true);
    let mut world = World::configured(kind, mailing_to(&mail)).await;
    let (engine, admin) = (world.engine.clone(), world.can::<can::Administer>().await);
    engine
        .users()
        .create(&admin, "owner@example.com", Role::Owner, PASSWORD.into())
        .await
        .unwrap();
    engine
        .sessions()
        .sign_in(credentials("owner@example.com", PASSWORD), HERE)
        .await
        .unwrap();
    engine
        .keys()
        .create(
            &admin,
            from(json!({ "name": "Shop", "scope": "publish", "application": "default" })),
        )
        .await
        .unwrap();
    engine
        .catalogue()
        .put(
            &admin,
            "order.paid",
            from(json!({ "description": "Paid", "example": { "n": 1 } })),
        )
        .await
        .unwrap();
    engine
        .once(
            admin.caller(),
            once_within(DAY, &"a request".into()),
            async |_| Ok::<_, ()>(vec![1]),
        )
        .await
        .unwrap()
        .unwrap();
    engine
        .branding()
        .change(&admin, from(json!({ "name": "Shopwright" })))
        .await
        .unwrap();
    engine
        .applications()
        .set_alert_addresses(&world.can().await, vec!["dev@example.com".into()])
        .await
        .unwrap();
    let fields: NewEndpoint = from(json!({
      "url": world.receiver.url, "description": "Ärzte", "secret": SECRET, "headers": { "x-token": "kept" }, "template": { "body": TEMPLATE },
    }));
    let new = CreateEndpoint {
        fields,
        alias: None,
        imported_id: Some("old_7".into()),
        bare_body: true,
        readable_secret: true,
        twin_prefix: Some("old".into()),
    };
    let id = engine
        .endpoints()
        .create_as(&world.can().await, new)
        .await
        .unwrap()
        .webhook
        .id;
    engine
        .sessions()
        .sign_in_as(&staff("owner@example.com"), HERE)
        .await
        .unwrap()
        .unwrap();
    world.change(id, json!({ "template": null })).await;
    engine
        .endpoints()
        .rotate_secret(&world.can().await, id, Rotation::default())
        .await
        .unwrap();
    world.receiver.answer(500);
    world.publish_many(2).await;
    world
        .set_policy(
            json!({ "retry_waits": [], "alert_delay_seconds": 0, "auto_recover_seconds": 0 }),
        )
        .await;
    world.publish_many(3).await;
    world.receiver.answer(200);
    world
        .store_events(vec![from(
            json!({ "type": "a", "subject": "s", "idempotency_key": "k", "data": {} }),
        )])
        .await;
    world.recover(id, json!({ "rate": 1 })).await.unwrap();
    add_limits_and_staff(&world).await;
    world.stop().await;
    engine
        .endpoints()
        .delete(&world.can().await, world.add_endpoint().await)
        .await
        .unwrap();

    // Rows like those that a month of retention, and an import, leave.
    world
        .store
        .sql(&format!(
            "INSERT INTO feed_horizons VALUES (1, 1); INSERT INTO expiries VALUES ({}, 1, 0, 0, 0, 0);
        INSERT INTO deleted_imports VALUES ('event type gone')",
            id.0
        ))
        .await;
    // These hold rows only for seconds, and while a server runs.
    let is_lasting =
        |table: &String| !["tallies", "processes", "attempt_trail"].contains(&table.as_str());
    for table in world.store.tables().await.into_iter().filter(is_lasting) {
        assert!(
            world.store.count(&table).await > 0,
            "the sample store has nothing in {table}"
        );
    }
    if std::env::var_os("SAVE_FIXTURE").is_some() {
        save(&world, &Path::new(FIXTURES).join(VERSION)).await;
    }
}

async fn add_limits_and_staff(world: &World) {
    let (engine, admin) = (&world.engine, world.can().await);
    for name in ["limited", "gone"] {
        let new = from(
            json!({ "name": name, "client_id": name, "limits": { "deliveries_per_month": 5 } }),
        );
        engine
            .applications()
            .create(&world.can().await, new)
            .await
            .unwrap();
    }
    engine.applications().delete(&admin, "gone").await.unwrap();
    let brief = NewEvent {
        body_lasts: Some(DAY),
        ..NewEvent::new("a", json!({}).into())
    };
    engine
        .events()
        .publish(&world.can_in::<can::Publish>("limited").await.into(), brief)
        .await
        .unwrap();
    crate::sources::add_sample(world).await;
    let destination =
        json!({ "type": "nats", "url": "tls://nats.invalid", "subject": "a", "token": "kept" });
    engine
        .endpoints()
        .create(
            &world.can_in("limited").await,
            from(json!({ "destination": destination, "active": false })),
        )
        .await
        .unwrap();
    crate::second_factors::Holder::new(world, "help@example.com").await;
}

async fn save(world: &World, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    if world.store.kind == Kind::Sqlite {
        let database: Database = world.store.url.parse().unwrap();
        return database.back_up(&folder.join("hookpost.db")).await.unwrap();
    }
    let dump = Command::new("pg_dump")
        .args(["--inserts", "--no-owner", &world.store.url])
        .output()
        .unwrap()
        .stdout;
    // Without the commands that only psql understands.
    let dump = String::from_utf8(dump).unwrap();
    let statements: String = dump
        .split_inclusive('\n')
        .filter(|line| !line.starts_with('\\') && !line.starts_with("--"))
        .collect();
    fs::write(
        folder.join("postgres.sql"),
        statements.replace("\n\n\n", "\n"),
    )
    .unwrap();
}
