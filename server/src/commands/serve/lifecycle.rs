//! How a running server ends: when it is told to, or when a background task dies.

use std::{io, time::Duration};

use anyhow::Result;
use hookpost_engine::Workers;
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    time::timeout,
};

use crate::http::connections::Shutdown;

/// How long a shutdown waits for clients that are still being answered.
const CLIENT_PATIENCE: Duration = Duration::from_secs(15);
/// Lets a load balancer see `/readyz` fail, and turn away, before connections are refused.
const UNREADY_BEFORE_EXIT: Duration = Duration::from_secs(5);

pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
    delay: Duration,
}

impl StopSignals {
    /// It listens from this call on.
    pub fn new(delay: Duration) -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            delay,
        })
    }

    /// Gives how long to go on serving. Whoever presses Ctrl-C has no load balancer.
    pub async fn next(&mut self) -> Duration {
        tokio::select! {
            _ = self.terminate.recv() => self.delay,
            _ = self.interrupt.recv() => Duration::ZERO,
        }
    }
}

pub async fn run<Serving>(
    mut workers: Workers,
    serve: impl FnOnce(Shutdown) -> Serving,
    mut told_to_stop: StopSignals,
) -> Result<()>
where
    Serving: Future<Output = ()> + Send + 'static,
{
    let shutdown = Shutdown::default();
    let serving = tokio::spawn(serve(shutdown.clone()));
    let delay = tokio::select! {
        delay = told_to_stop.next() => delay,
        failure = workers.failure() => {
            tracing::error!("{failure}. This process is no longer ready, and will exit");
            _ = timeout(UNREADY_BEFORE_EXIT, told_to_stop.next()).await;
            return Err(failure.into());
        }
    };
    tracing::info!(?delay, "no longer ready, and about to stop");
    workers.begin_leaving();
    shutdown.announced.cancel();
    // A second signal cuts it short.
    _ = timeout(delay, told_to_stop.next()).await;
    tracing::info!("finishing the requests in flight");
    workers.dismiss_readers();
    shutdown.begun.cancel();
    _ = timeout(CLIENT_PATIENCE, serving).await;
    Ok(workers.finish().await?)
}

#[cfg(test)]
mod tests {
    use std::{net::IpAddr, sync::Arc};

    use futures_util::future::BoxFuture;
    use hookpost_engine::{Caller, Config, Engine, Lookup, Publisher, can};
    use hookpost_testkit::eventually;
    use serde_json::{from_str, from_value, json};

    use super::*;
    use crate::{
        http::connections,
        routes::{self, RouterConfig},
    };

    /// Nothing outside the process can make one of its tasks die, so this is no test of the binary.
    struct Panicking;

    impl Lookup for Panicking {
        fn addresses<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
            panic!("as a bug would")
        }
    }

    async fn start_a_delivery(engine: &Engine) {
        let caller = Caller::command();
        let manage = engine.permit(&caller, None).await.unwrap();
        let endpoint = from_value(json!({ "url": "https://receiver.test/" })).unwrap();
        engine.endpoints().create(&manage, endpoint).await.unwrap();
        let publish = engine.permit::<can::Publish>(&caller, None).await.unwrap();
        let event = from_str(r#"{"type": "order.paid", "data": {}}"#).unwrap();
        engine
            .events()
            .publish(&Publisher::from(publish), event)
            .await
            .unwrap();
    }

    #[tokio::test]
    async fn when_a_task_dies_readiness_fails_first_and_then_the_process() {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::new(folder.path().into());
        config.egress.lookup = Arc::new(Panicking);
        let engine = Engine::open(config).await.unwrap();
        let router = routes::router(RouterConfig {
            engine: engine.clone(),
            origin: None,
            trusted_proxies: Vec::new(),
            dev_url: None,
            provider: None,
            serves_svix_api: false,
        })
        .unwrap();
        let listener = connections::listen(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}/readyz", listener.local_addr().unwrap());
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let readiness = async || client.get(&url).send().await.unwrap().status();
        let serve = |stop| connections::serve(listener, router, connections::MOST, stop);
        let running = tokio::spawn(run(
            engine.start(),
            serve,
            StopSignals::new(Duration::ZERO).unwrap(),
        ));
        eventually("it is ready", async || readiness().await == 200).await;

        start_a_delivery(&engine).await;
        eventually("it is not ready", async || readiness().await == 503).await;
        assert!(!running.is_finished());
        assert!(running.await.unwrap().is_err());
    }
}
