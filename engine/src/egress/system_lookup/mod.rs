//! Looking names up as `/etc/hosts` and `/etc/resolv.conf` say.
//!
//! The C library would block a thread for each look-up, so one application's slow names could
//! take every thread. Here a look-up that waits holds only its own sockets.

mod sources;
#[cfg(test)]
mod tests;

use std::{
    io,
    net::IpAddr,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use sources::{Files, Sources};
use tokio::sync::Mutex;

use super::Lookup;

const DNS_PORT: u16 = 53;
/// The files change under a running process, as when a network comes up.
const REREAD_AFTER: Duration = Duration::from_secs(5);

pub(super) struct SystemLookup {
    /// Holds `hosts` and `resolv.conf`.
    folder: PathBuf,
    port: u16,
    reread_after: Duration,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    files: Files,
    read_at: Instant,
    sources: Arc<Sources>,
}

impl Default for SystemLookup {
    fn default() -> Self {
        Self {
            folder: "/etc".into(),
            port: DNS_PORT,
            reread_after: REREAD_AFTER,
            loaded: Mutex::default(),
        }
    }
}

impl SystemLookup {
    async fn sources(&self) -> io::Result<Arc<Sources>> {
        let mut loaded = self.loaded.lock().await;
        if let Some(known) = &*loaded
            && known.read_at.elapsed() < self.reread_after
        {
            return Ok(known.sources.clone());
        }
        let files = Files::read(&self.folder)?;
        let sources = match &*loaded {
            Some(known) if known.files == files => known.sources.clone(),
            _ => Arc::new(Sources::new(&files, self.port)?),
        };
        *loaded = Some(Loaded {
            files,
            read_at: Instant::now(),
            sources: sources.clone(),
        });
        Ok(sources)
    }
}

impl Lookup for SystemLookup {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move { self.sources().await?.addresses(name).await })
    }
}
