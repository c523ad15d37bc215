//! Accepting connections, up to a number that leaves descriptors for deliveries and the store.

use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{
    Request,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
};
use tokio_util::sync::CancellationToken;

use super::unread;

/// Longer than proxies and clients keep an idle connection, so that no request of theirs meets one that is closing.
const IDLE_PATIENCE: Duration = Duration::from_secs(120);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Serves until `stop`, and then until the requests under way are answered. Connections past `most` wait unaccepted.
pub async fn serve(mut listener: TcpListener, router: Router, most: u32, stop: CancellationToken) {
    let room = Arc::new(Semaphore::new(most as usize));
    let accepting = async {
        while let Ok(place) = room.clone().acquire_owned().await {
            let (stream, peer) = Listener::accept(&mut listener).await;
            let conversation = converse(stream, peer, router.clone(), stop.child_token());
            tokio::spawn(async move {
                conversation.await;
                drop(place);
            });
        }
    };
    stop.run_until_cancelled(accepting).await;
    drop(listener);
    _ = room.acquire_many(most).await;
}

async fn converse(stream: TcpStream, peer: SocketAddr, router: Router, stop: CancellationToken) {
    _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let answer = service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        let router = router.clone();
        unread::drain(request, move |request| router.call(request))
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(IDLE_PATIENCE);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), answer));
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
