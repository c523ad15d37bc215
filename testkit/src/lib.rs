//! Databases and loopback listeners for Hookpost's tests. Nothing here depends on Hookpost, so that what it
//! verifies is verified independently.

#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod link;
mod openssl;
mod pooler;
mod proxy;
mod receiver;
mod request;
mod smtp;
mod store;
mod tls;

use std::{net::SocketAddr, time::Duration};

pub use link::Link;
pub use openssl::OpensslServer;
pub use pooler::Pooler;
use proptest::test_runner::{Config, RngSeed};
pub use proxy::Proxy;
pub use receiver::{Answer, Receiver, raw_receiver, trickling_receiver};
pub use request::Received;
pub use smtp::MailServer;
pub use store::{Kind, Store, commit};
pub use tls::{Authority, Flaw};
use tokio::net::{TcpListener, TcpSocket};

/// How long a test waits for what must happen. It is never how long a passing test takes.
pub const PATIENCE: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Holds a burst of deliveries, so that none waits for a repeated handshake.
const BACKLOG: u32 = 4096;

/// Property tests try the same cases on every run. `FUZZ=100` tries a hundred times as many.
pub fn seeded(cases: u32) -> Config {
    let times: u32 = std::env::var("FUZZ").map_or(1, |times| times.parse().unwrap());
    Config {
        cases: cases * times,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Asks until the answer is yes. For what another process does, which gives no signal to wait on.
pub async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    let mut turns = tokio::time::interval(POLL_INTERVAL);
    let asking = async {
        while !holds().await {
            turns.tick().await;
        }
    };
    tokio::time::timeout(PATIENCE, asking)
        .await
        .unwrap_or_else(|_| panic!("it never came true that {what}"));
}

pub async fn loopback() -> (TcpListener, u16) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket.listen(BACKLOG).unwrap(), port)
}

/// An address for another program to listen on. While the socket lives, no other test is given its port.
pub fn reserved_address() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Makes a test on SQLite and one on PostgreSQL of each `async fn(Kind)`. One that is not listed is dead code.
#[macro_export]
macro_rules! on_both_stores {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name($crate::Kind::Sqlite).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$name($crate::Kind::Postgres).await;
            }
        }
    )+};
}
