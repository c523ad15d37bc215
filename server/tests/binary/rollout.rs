//! Replacing processes one by one behind nginx, as `deploy/nginx.conf` sets it up.

use std::cell::Cell;

use hookpost_testkit::reserved_address;
use tokio::process::Command;

use crate::prelude::*;

const PUBLISHERS: usize = 16;
const MOST_EACH: usize = 20_000;
/// So many publishes use every connection that nginx keeps, and so close those to a leaving server.
const DRAINING: usize = 20 * PUBLISHERS;

#[tokio::test]
async fn a_rollout_refuses_no_publish() {
    let (site, receiver) = (Site::new(Kind::Postgres).await, Receiver::start().await);
    let start = async |address: &str, delay| {
        site.with("LISTEN", address)
            .with("SHUTDOWN_DELAY", delay)
            .serve()
            .await
    };
    let places = [(); 2].map(|()| reserved_address());
    let mut servers = Vec::new();
    for (_, address) in &places {
        servers.push(start(&address.to_string(), "60s").await);
    }
    servers[0]
        .api
        .add_endpoint(json!({ "url": receiver.url }))
        .await;
    let address_of = |server: &Server| server.api.url.trim_start_matches("http://").to_owned();

    let folder = site.store.folder().display().to_string();
    let (_reserved, front_address) = reserved_address();
    let lines = include_str!("../../../deploy/nginx.conf")
        .lines()
        .filter(|line| !line.contains("ssl_certificate"));
    let lines = lines.map(|line| match line.contains("server 127.0.0.1:3000") {
        true => servers
            .iter()
            .map(|server| line.replace("127.0.0.1:3000", &address_of(server)))
            .collect(),
        false => line.replace("443 ssl http2", &front_address.to_string()),
    });
    let spill = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {folder};"))
        .concat();
    let settings = format!(
        "daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {spill}\n{} }}",
        Vec::from_iter(lines).join("\n")
    );
    std::fs::write(format!("{folder}/nginx.conf"), settings).unwrap();
    let mut nginx = Command::new("nginx");
    let _nginx = nginx
        .args([
            "-e",
            &format!("{folder}/errors"),
            "-c",
            &format!("{folder}/nginx.conf"),
        ])
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let front = Api {
        url: format!("http://{front_address}"),
        ..servers[0].api.clone()
    };
    eventually("nginx answers", async || {
        front.bare("GET /readyz").send().await.is_ok()
    })
    .await;

    let (is_done, acknowledged) = (Cell::new(false), Cell::new(0));
    let publish = async || {
        for _ in (0..MOST_EACH).take_while(|_| !is_done.get()) {
            let reply = front.try_to_publish().await.unwrap();
            assert_eq!(
                reply.status,
                202,
                "{}",
                std::fs::read_to_string(format!("{folder}/errors")).unwrap()
            );
            acknowledged.set(acknowledged.get() + 1);
        }
        assert!(is_done.get(), "the load has ended before the rollout");
    };
    let roll_out = async {
        for _ in 0..2 {
            let mut old = servers.remove(0);
            old.signal(Signal::SIGTERM);
            eventually("it is not ready", async || {
                Reply::to(old.api.bare("GET /readyz")).await.status == 503
            })
            .await;
            assert_eq!(
                Reply::to(old.api.bare("GET /healthz"))
                    .await
                    .header("connection"),
                "close"
            );
            let drained_at = acknowledged.get() + DRAINING;
            eventually("nginx has turned away", async || {
                acknowledged.get() >= drained_at
            })
            .await;
            // A second signal cuts the delay short.
            old.signal(Signal::SIGTERM);
            assert!(old.ended().await.success());
            servers.push(start(&address_of(&old), "1s").await);
        }
        is_done.set(true);
    };
    tokio::join!(
        futures_util::future::join_all((0..PUBLISHERS).map(|_| publish())),
        roll_out
    );
    servers[0].wait_until_nothing_is_owed().await;
    assert_eq!(
        (receiver.count(), receiver.event_ids().len()),
        (acknowledged.get(), acknowledged.get())
    );
    // Without one, the delay runs out.
    servers.remove(0).end(Signal::SIGTERM).await;
}
