//! Crashes, cut links and full disks. Leases run on real time here, so some of these take half a minute.

use std::collections::HashSet;

use rlimit::Resource;

use crate::prelude::*;

on_both_stores!(
    after_repeated_kills_every_acknowledged_event_arrives_and_only_unrecorded_attempts_repeat,
    after_sigterm_nothing_is_repeated,
    a_store_that_cannot_be_written_gives_503_floods_nobody_and_resumes,
    mass_work_beside_32_publishers_causes_no_error,
    running_out_of_descriptors_is_no_failure_of_the_receiver,
);

async fn with_endpoint(site: &Site) -> (Server, Receiver) {
    let server = site.serve().await;
    let receiver = Receiver::start().await;
    server
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    (server, receiver)
}

fn assert_each_arrived(receiver: &Receiver, acknowledged: &[String]) {
    let arrived = receiver.event_ids();
    assert_eq!(acknowledged.iter().find(|id| !arrived.contains(*id)), None);
}

async fn is_ready(server: &Server) -> bool {
    Reply::to(server.api.bare("GET /readyz")).await.status == 200
}

async fn after_repeated_kills_every_acknowledged_event_arrives_and_only_unrecorded_attempts_repeat(
    kind: Kind,
) {
    let site = Site::new(kind).await;
    let (mut server, receiver) = with_endpoint(&site).await;
    let mut acknowledged = Vec::new();
    let mut recorded_by = Vec::new();
    for _ in 0..3 {
        let api = server.api.clone();
        let so_far = receiver.count();
        let kill = async {
            receiver.wait_for(so_far + 100).await;
            server.end(Signal::SIGKILL).await;
        };
        acknowledged.extend(tokio::join!(api.flood(8, 500), kill).0);
        let recorded = site
            .store
            .sql("SELECT CAST(id AS TEXT) FROM deliveries WHERE loss IS NULL AND id NOT IN (SELECT delivery_id FROM queue)")
            .await;
        let recorded: HashSet<_> = recorded
            .iter()
            .map(|id| hookpost_model::DeliveryId(id.parse().unwrap()).to_string())
            .collect();
        recorded_by.push((receiver.count(), recorded));
        server = site.serve().await;
    }
    server.wait_until_nothing_is_owed().await;

    assert_each_arrived(&receiver, &acknowledged);
    let requests = receiver.requests();
    for (moment, recorded) in recorded_by {
        assert!(
            requests[moment..]
                .iter()
                .all(|request| !recorded.contains(request.header("hookpost-delivery")))
        );
    }
    assert!(
        requests.len() <= site.store.count("attempts").await,
        "no request is repeated without an attempt on record"
    );
}

async fn after_sigterm_nothing_is_repeated(kind: Kind) {
    let site = Site::new(kind).await;
    let (server, receiver) = with_endpoint(&site).await;
    server
        .api
        .call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    receiver.answer(Answer::held(200));
    let acknowledged = server.api.publish(500).await;
    receiver.wait_for(32).await;
    server.signal(Signal::SIGTERM);
    eventually("it stops listening", async || {
        server.api.bare("GET /healthz").send().await.is_err()
    })
    .await;
    receiver.release();
    server.end(Signal::SIGTERM).await;
    assert_eq!(
        (receiver.count(), site.store.count("attempts").await),
        (32, 32)
    );

    site.serve().await.wait_until_nothing_is_owed().await;
    assert_each_arrived(&receiver, &acknowledged);
    assert_eq!(receiver.count(), 500);
}

#[tokio::test]
async fn two_processes_restarted_in_turn_under_load_lose_and_repeat_nothing() {
    let site = Site::new(Kind::Postgres).await;
    let (mut one, receiver) = with_endpoint(&site).await;
    one.api
        .call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    let mut other = site.serve().await;
    let mut acknowledged = Vec::new();
    for _ in 0..2 {
        let leaving = one.api.clone();
        let so_far = receiver.count();
        let restart = async {
            receiver.wait_for(so_far + 50).await;
            one.end(Signal::SIGTERM).await;
            site.serve().await
        };
        let (early, steady, restarted) =
            tokio::join!(leaving.flood(4, 100), other.api.flood(4, 100), restart);
        assert_eq!(steady.len(), 400);
        acknowledged.extend([early, steady].concat());
        one = other;
        other = restarted;
    }
    one.wait_until_nothing_is_owed().await;
    assert_each_arrived(&receiver, &acknowledged);
    assert_eq!(receiver.count(), receiver.event_ids().len());
}

#[tokio::test]
async fn a_cut_link_to_the_database_loses_no_outcome_and_heals_by_itself() {
    let site = Site::new(Kind::Postgres).await;
    let link = Link::to(&site.store.url).await;
    let (server, receiver) = with_endpoint(&site.with("DATABASE_URL", &link.url)).await;
    server
        .api
        .call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    receiver.answer(Answer::held(200));
    server.api.publish(50).await;
    receiver.wait_for(32).await;

    link.set_cut(true);
    receiver.release();
    let refused = server.api.try_to_publish().await.unwrap();
    assert_eq!(
        (
            refused.status,
            refused.header("retry-after"),
            is_ready(&server).await
        ),
        (503, "1", false)
    );
    assert_eq!(Reply::to(server.api.bare("GET /healthz")).await.status, 200);

    link.set_cut(false);
    server.wait_until_nothing_is_owed().await;
    eventually("it is ready", async || is_ready(&server).await).await;
    assert_eq!(
        (
            receiver.count(),
            site.store.count("attempts WHERE error IS NULL").await
        ),
        (50, 50)
    );
}

async fn set_writable(server: &Server, is_writable: bool) {
    let store = &server.site.store;
    if store.kind == Kind::Sqlite {
        let size = if is_writable { rlimit::INFINITY } else { 0 };
        return rlimit::prlimit(
            server.pid(),
            Resource::FSIZE,
            Some((size, rlimit::INFINITY)),
            None,
        )
        .unwrap();
    }
    let name = store.url.rsplit('/').next().unwrap();
    store
        .sql(&format!(
            "BEGIN READ WRITE; ALTER DATABASE {name} SET default_transaction_read_only = {}; COMMIT",
            !is_writable
        ))
        .await;
    let reconnect = format!(
        "SELECT CAST(pg_terminate_backend(pid, 9000) AS TEXT) FROM pg_stat_activity WHERE datname = '{name}' AND application_name = 'hookpost'"
    );
    store.sql(&reconnect).await;
}

async fn a_store_that_cannot_be_written_gives_503_floods_nobody_and_resumes(kind: Kind) {
    let (server, receiver) = with_endpoint(&Site::new(kind).await).await;
    server
        .api
        .call("PATCH /policy", json!({ "timeout_seconds": 60 }))
        .await;
    receiver.answer(Answer::held(200));
    server.api.publish(50).await;
    receiver.wait_for(32).await;

    set_writable(&server, false).await;
    receiver.release();
    for _ in 0..5 {
        let refused = server.api.try_to_publish().await.unwrap();
        assert!(
            refused.status == 503 && refused.text.contains("cannot be written"),
            "{refused:?}"
        );
    }
    assert_eq!(receiver.count(), 32);

    set_writable(&server, true).await;
    server.wait_until_nothing_is_owed().await;
    assert_eq!(
        (receiver.count(), server.site.store.count("events").await),
        (50, 50)
    );
    eventually("publishes are taken", async || {
        server.api.try_to_publish().await.unwrap().status == 202
    })
    .await;
}

#[tokio::test]
async fn the_others_take_over_from_a_killed_and_a_paused_process_whose_late_outcome_changes_nothing()
 {
    let site = Site::new(Kind::Postgres).await;
    let (killed, receiver) = with_endpoint(&site).await;
    receiver.answer(Answer::held(500));
    killed.api.publish(5).await;
    receiver.wait_for(5).await;
    let paused = site.serve().await;
    paused.api.publish(5).await;
    receiver.wait_for(10).await;
    let survivor = site.serve().await;

    killed.end(Signal::SIGKILL).await;
    paused.signal(Signal::SIGSTOP);
    receiver.answer(200);
    receiver.release();
    survivor.wait_until_nothing_is_owed().await;
    let state = async || {
        (
            survivor.api.get("/deliveries").await,
            survivor.api.get("/webhooks").await,
            site.store.count("attempts").await,
        )
    };
    let before = state().await;
    assert_eq!(
        site.store
            .count("deliveries WHERE loss IS NULL AND id NOT IN (SELECT delivery_id FROM queue)")
            .await,
        10
    );

    paused.signal(Signal::SIGCONT);
    paused.end(Signal::SIGTERM).await;
    assert_eq!((state().await, receiver.count()), (before, 20));
}

async fn mass_work_beside_32_publishers_causes_no_error(kind: Kind) {
    let site = Site::new(kind).await;
    let receiver = Receiver::start().await;
    let filling = site.serve().await;
    let paused = json!({ "url": receiver.url, "active": false });
    let recovered = filling.api.add_endpoint(paused.clone()).await.0;
    let deleted = filling.api.add_endpoint(paused).await.0;
    for _ in 0..10 {
        filling.api.publish(1000).await;
    }
    filling
        .api
        .call(
            &format!("PATCH /webhooks/{recovered}"),
            json!({ "active": true }),
        )
        .await;
    let running = filling
        .api
        .call(
            &format!("POST /webhooks/{recovered}/recover"),
            json!({ "rate": 100 }),
        )
        .await;
    assert_eq!(running["count"], 10_000);
    filling.end(Signal::SIGTERM).await;

    let server = site.with("RETENTION", "2s").serve().await;
    let api = &server.api;
    let recover = async {
        api.call(
            &format!("POST /webhooks/{recovered}/recover"),
            json!({ "rate": 5000 }),
        )
        .await
    };
    let delete = async {
        api.call(&format!("DELETE /webhooks/{deleted}"), json!({}))
            .await
    };
    let (acknowledged, ..) = tokio::join!(
        api.flood(32, 40),
        recover,
        delete,
        site.output(&["keys", "create", "--scope", "read"])
    );
    eventually("all has expired", async || {
        site.store.count("events").await == 0
    })
    .await;

    assert_eq!(
        (
            acknowledged.len(),
            site.store.count("deliveries").await,
            site.store.count("attempts").await
        ),
        (32 * 40, 0, 0)
    );
    assert!(!server.log().contains("ERROR"), "{}", server.log());
}

async fn running_out_of_descriptors_is_no_failure_of_the_receiver(kind: Kind) {
    let (server, receiver) = with_endpoint(&Site::new(kind).await).await;
    let store = &server.site.store;
    // Opens the connections to the database that the rest will need.
    server.api.flood(8, 1).await;
    server.wait_until_nothing_is_owed().await;
    let (soft, hard) = Resource::NOFILE.get().unwrap();
    rlimit::prlimit(server.pid(), Resource::NOFILE, Some((3, hard)), None).unwrap();
    server.api.publish(40).await;
    eventually("attempts are interrupted", async || {
        store.count("attempts WHERE error = 'interrupted'").await >= 24
    })
    .await;
    assert_eq!(
        store
            .count("lanes WHERE failures = 0 AND off_reason IS NULL")
            .await,
        1
    );

    rlimit::prlimit(server.pid(), Resource::NOFILE, Some((soft, hard)), None).unwrap();
    server.wait_until_nothing_is_owed().await;
    assert_eq!(receiver.count(), 48);
}

#[tokio::test]
async fn the_open_file_limit_is_raised_and_idle_clients_cannot_use_it_up() {
    let mut site = Site::new(Kind::Sqlite).await;
    site.wrapper = vec!["prlimit".into(), "--nofile=64:200".into()];
    let (server, receiver) = with_endpoint(&site).await;
    let mut soft = 0;
    let mut hard = 0;
    rlimit::prlimit(
        server.pid(),
        Resource::NOFILE,
        None,
        Some((&mut soft, &mut hard)),
    )
    .unwrap();
    assert_eq!(soft, 200);

    let address = server.api.url.trim_start_matches("http://");
    let idle: Vec<_> = (0..300)
        .map(|_| std::net::TcpStream::connect(address).unwrap())
        .collect();
    let open = || {
        std::fs::read_dir(format!("/proc/{}/fd", server.pid()))
            .unwrap()
            .count()
    };
    eventually("clients have their half", async || open() > 100).await;
    server.api.publish(30).await;
    receiver.wait_for(30).await;
    assert_eq!(
        site.store.count("attempts WHERE error IS NOT NULL").await,
        0
    );

    drop(idle);
    assert_eq!(server.api.flood(8, 1).await.len(), 8);
}
