use std::{
    collections::HashSet,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    extract::{ConnectInfo, DefaultBodyLimit},
    http::{HeaderMap, StatusCode, Uri},
    response::AppendHeaders,
};
use bytes::Bytes;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::watch,
};

use crate::{PATIENCE, Received, loopback};

const TRICKLE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Not sent until [`Receiver::release`].
    pub is_held: bool,
}

impl Answer {
    pub fn held(status: u16) -> Self {
        Self {
            is_held: true,
            ..status.into()
        }
    }

    pub fn with_header(status: u16, name: &'static str, value: &str) -> Self {
        Self {
            headers: vec![(name, value.into())],
            ..status.into()
        }
    }
}

impl From<u16> for Answer {
    fn from(status: u16) -> Self {
        Self {
            status,
            ..Self::default()
        }
    }
}

type Rule = Box<dyn FnMut(&Received) -> Answer + Send>;

/// An HTTP server that records what it gets. It answers 200 until told otherwise.
#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    pub port: u16,
    received: watch::Sender<Vec<Received>>,
    released: watch::Sender<bool>,
    rule: Arc<Mutex<Rule>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let (listener, port) = loopback().await;
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_| 200.into())));
        let (received, released) = Default::default();
        let receiver = Self {
            url: format!("http://127.0.0.1:{port}/"),
            port,
            received,
            released,
            rule,
        };
        let own = receiver.clone();
        let receive = async move |ConnectInfo(peer): ConnectInfo<SocketAddr>,
                                  uri: Uri,
                                  headers: HeaderMap,
                                  body: Bytes| {
            let request = Received {
                path: uri.to_string(),
                headers,
                body,
                peer_port: peer.port(),
            };
            let answer = own.rule.lock().unwrap()(&request);
            own.received.send_modify(|all| all.push(request));
            if answer.is_held {
                _ = own
                    .released
                    .subscribe()
                    .wait_for(|released| *released)
                    .await;
            }
            (
                StatusCode::from_u16(answer.status).unwrap(),
                AppendHeaders(answer.headers),
                answer.body,
            )
        };
        let router = Router::new()
            .fallback(receive)
            .layer(DefaultBodyLimit::disable());
        tokio::spawn(
            axum::serve(
                listener,
                router.into_make_service_with_connect_info::<SocketAddr>(),
            )
            .into_future(),
        );
        receiver
    }

    pub fn answer(&self, answer: impl Into<Answer>) {
        let answer = answer.into();
        self.answer_by(move |_| answer.clone());
    }

    pub fn answer_by<A: Into<Answer>>(
        &self,
        mut rule: impl FnMut(&Received) -> A + Send + 'static,
    ) {
        *self.rule.lock().unwrap() = Box::new(move |request| rule(request).into());
    }

    /// Lets held answers go, now and from now on.
    pub fn release(&self) {
        self.released.send_replace(true);
    }

    pub fn requests(&self) -> Vec<Received> {
        self.received.borrow().clone()
    }

    pub fn count(&self) -> usize {
        self.received.borrow().len()
    }

    pub fn event_ids(&self) -> HashSet<String> {
        self.received
            .borrow()
            .iter()
            .map(|request| request.event_id().into())
            .collect()
    }

    pub async fn wait_for(&self, count: usize) {
        let mut received = self.received.subscribe();
        let came = tokio::time::timeout(PATIENCE, received.wait_for(|all| all.len() >= count))
            .await
            .is_ok();
        assert!(came, "{} requests came, not {count}", self.count());
    }
}

/// A server that answers one request on each connection with these bytes, and then hangs up or not. Gives its URL,
/// and the count of connections that the client has closed.
pub async fn raw_receiver(bytes: &[u8], hangs_up: bool) -> (String, watch::Receiver<usize>) {
    let bytes = Bytes::copy_from_slice(bytes);
    let (listener, port) = loopback().await;
    let (closing, closed) = watch::channel(0);
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let bytes = bytes.clone();
            let closing = closing.clone();
            let mut request = Vec::new();
            tokio::spawn(async move {
                while !request.ends_with(b"}")
                    && stream
                        .read_buf(&mut request)
                        .await
                        .is_ok_and(|read| read > 0)
                {}
                _ = stream.write_all(&bytes).await;
                if hangs_up {
                    _ = stream.shutdown().await;
                }
                _ = stream.read_to_end(&mut request).await;
                closing.send_modify(|count| *count += 1);
            });
        }
    });
    (format!("http://127.0.0.1:{port}/"), closed)
}

/// A server that answers one request with 200, and then with a byte every half second for a minute.
pub async fn trickling_receiver() -> String {
    let (listener, port) = loopback().await;
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await?;
        stream.read_u8().await?;
        stream
            .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 120\r\n\r\n")
            .await?;
        let mut beat = tokio::time::interval(TRICKLE_INTERVAL);
        for _ in 0..120 {
            beat.tick().await;
            stream.write_u8(b'.').await?;
        }
        std::io::Result::Ok(())
    });
    format!("http://127.0.0.1:{port}/")
}
