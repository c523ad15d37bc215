//! A way to PostgreSQL that counts round trips, and may put it far off. It has threads of its own,
//! since tokio's timers are a millisecond coarse.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use reqwest::Url;

pub struct Relay {
    pub url: String,
    trips: Arc<AtomicU64>,
}

impl Relay {
    /// `delay` holds in each direction.
    pub fn to(server_url: &str, delay: Duration) -> Result<Self> {
        let mut url = Url::parse(server_url)?;
        let server_port = url.port().context("no port")?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        url.set_port(Some(listener.local_addr()?.port()))
            .ok()
            .context("no host")?;
        let trips = Arc::<AtomicU64>::default();
        let counted = trips.clone();
        thread::spawn(move || -> io::Result<()> {
            loop {
                let (client, server) = (
                    listener.accept()?.0,
                    TcpStream::connect(("127.0.0.1", server_port))?,
                );
                let (asking, answering, trips) =
                    (client.try_clone()?, server.try_clone()?, counted.clone());
                thread::spawn(move || pass_on(asking, server, delay, |_| {}));
                thread::spawn(move || {
                    pass_on(answering, client, delay, |bytes| {
                        _ = trips.fetch_add(ends_a_trip(bytes).into(), Relaxed)
                    })
                });
            }
        });
        Ok(Self {
            url: url.into(),
            trips,
        })
    }

    pub fn trips(&self) -> u64 {
        self.trips.load(Relaxed)
    }
}

/// Whether it ends with `ReadyForQuery`, but for that message's one byte of status.
fn ends_a_trip(bytes: &[u8]) -> bool {
    bytes
        .split_last()
        .is_some_and(|(_, rest)| rest.ends_with(b"Z\0\0\0\x05"))
}

fn pass_on(
    mut from: TcpStream,
    mut to: TcpStream,
    delay: Duration,
    inspect: impl Fn(&[u8]),
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 1 << 20];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        inspect(&buffer[..length]);
        thread::sleep(delay);
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Both)
}
