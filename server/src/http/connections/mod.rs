//! Accepting connections, up to a bound, and speaking HTTP on each.

mod activity;
mod open;
mod unread;

use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use activity::{Activity, Upload};
use axum::{Router, extract::ConnectInfo, serve::Listener};
use hookpost_model::limits;
use hyper::{
    Request,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use open::OpenConnections;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

/// Each can hold a head of [`limits::HEAD_BYTES`] without a key, so this bounds what strangers can
/// make the process keep.
pub const MOST: usize = 2048;
/// Connections that the kernel keeps until they are accepted.
const BACKLOG: u32 = 4096;
/// Longer than cloud load balancers keep an idle connection, so that no request of theirs meets one that is closing.
const IDLE_PATIENCE: Duration = Duration::from_secs(620);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop`, and then until the requests under way are answered. A connection past
/// `most` takes the place of one that keeps the server waiting.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    most: usize,
    stop: CancellationToken,
) {
    let mut open = OpenConnections::new(most);
    let accepting = async {
        loop {
            let (stream, peer) = Listener::accept(&mut listener).await;
            open.make_room().await;
            open.spawn(|activity| {
                converse(stream, peer, router.clone(), activity, stop.child_token())
            });
        }
    };
    stop.run_until_cancelled(accepting).await;
    drop(listener);
    open.ended().await;
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    activity: Arc<Activity>,
    stop: CancellationToken,
) {
    _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let answer = service_fn(|mut request: Request<_>| {
        activity.note_work();
        request.extensions_mut().insert(ConnectInfo(peer));
        let request = request.map(|body| Upload::new(body, activity.clone()));
        async {
            let response = unread::drain(request, |request| router.call(request)).await;
            activity.note_idle();
            response
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(IDLE_PATIENCE)
        .max_header_size(limits::HEAD_BYTES)
        .max_buf_size(limits::HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), answer));
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
