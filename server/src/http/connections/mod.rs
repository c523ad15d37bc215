//! Accepting connections, up to a bound, and speaking HTTP on each.

mod activity;
mod open;
mod unread;

use axum::http::{HeaderValue, header};
use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};
use tokio::time::timeout;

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

/// A connection that is closed at once may already have a request on its way.
const LAST_CALL: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Shutdown {
    /// From then on, each answer ends its connection, so that no proxy keeps one that is about to close.
    pub announced: CancellationToken,
    pub begun: CancellationToken,
}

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

/// Serves until the shutdown has begun, and then until the requests under way are answered. A connection past
/// `most` takes the place of one that keeps the server waiting.
pub async fn serve(mut listener: TcpListener, router: Router, most: usize, shutdown: Shutdown) {
    let mut open = OpenConnections::new(most);
    let answer = |open: &mut OpenConnections, stream, peer| {
        let shutdown = Shutdown {
            announced: shutdown.announced.child_token(),
            begun: shutdown.begun.child_token(),
        };
        open.spawn(|activity| converse(stream, peer, router.clone(), activity, shutdown));
    };
    let accepting = async {
        loop {
            let (stream, peer) = Listener::accept(&mut listener).await;
            // Dropping it now would reset it.
            shutdown.begun.run_until_cancelled(open.make_room()).await;
            answer(&mut open, stream, peer);
        }
    };
    tokio::select! {
        biased;
        () = accepting => {}
        () = shutdown.begun.cancelled() => {}
    }
    for (stream, peer) in close(listener) {
        answer(&mut open, stream, peer);
    }
    open.ended().await;
}

/// Gives the connections that the kernel has already accepted, which closing would reset.
fn close(listener: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    let waiting = listener
        .into_std()
        .map(|listener| Vec::from_iter((0..BACKLOG).map_while(|_| listener.accept().ok())));
    let adopted = |(stream, peer): (std::net::TcpStream, _)| {
        stream.set_nonblocking(true).ok()?;
        Some((TcpStream::from_std(stream).ok()?, peer))
    };
    waiting.into_iter().flatten().filter_map(adopted).collect()
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    activity: Arc<Activity>,
    shutdown: Shutdown,
) {
    _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let answer = service_fn(|mut request: Request<_>| {
        activity.note_work();
        request.extensions_mut().insert(ConnectInfo(peer));
        let request = request.map(|body| Upload::new(body, activity.clone()));
        async {
            let mut response = unread::drain(request, |request| router.call(request)).await;
            if let (Ok(response), true) = (&mut response, shutdown.announced.is_cancelled()) {
                response
                    .headers_mut()
                    .insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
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
    if shutdown
        .begun
        .run_until_cancelled(&mut connection)
        .await
        .is_none()
        && timeout(LAST_CALL, &mut connection).await.is_err()
    {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
