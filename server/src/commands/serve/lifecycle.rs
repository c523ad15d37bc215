//! How a running server ends: when it is told to, or when a background task dies.

use std::{io, time::Duration};

use anyhow::Result;
use hookpost_engine::Workers;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

/// How long a shutdown waits for clients that are still being answered.
const CLIENT_PATIENCE: Duration = Duration::from_secs(15);
/// Lets a load balancer see `/readyz` fail, and turn away, before connections are refused.
const UNREADY_BEFORE_EXIT: Duration = Duration::from_secs(5);

/// It listens from this call on, also before it is awaited.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// `serve` answers clients until the token that it is given is cancelled.
pub async fn run<Serving>(
    mut workers: Workers,
    serve: impl FnOnce(CancellationToken) -> Serving,
    mut told_to_stop: impl Future<Output = ()> + Unpin,
) -> Result<()>
where
    Serving: Future<Output = ()> + Send + 'static,
{
    let stop = CancellationToken::new();
    let serving = tokio::spawn(serve(stop.clone()));
    let failure = tokio::select! {
        failure = workers.failure() => Some(failure),
        () = &mut told_to_stop => None,
    };
    if let Some(failure) = failure {
        tracing::error!("{failure}. This process is no longer ready, and will exit");
        _ = timeout(UNREADY_BEFORE_EXIT, told_to_stop).await;
        return Err(failure.into());
    }

    tracing::info!("finishing the requests in flight");
    workers.stop_sending();
    workers.dismiss_readers();
    stop.cancel();
    _ = timeout(CLIENT_PATIENCE, serving).await;
    Ok(workers.finish().await?)
}

#[cfg(test)]
mod tests {
    use std::{future::pending, net::IpAddr, sync::Arc};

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
        let running = tokio::spawn(run(engine.start(), serve, pending()));
        eventually("it is ready", async || readiness().await == 200).await;

        start_a_delivery(&engine).await;
        eventually("it is not ready", async || readiness().await == 503).await;
        assert!(!running.is_finished());
        assert!(running.await.unwrap().is_err());
    }
}
