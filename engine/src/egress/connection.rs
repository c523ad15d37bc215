//! One HTTP/1.1 connection, which is lenient about what it reads: only the status matters.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::{Arc, Mutex},
    task::{Context, Waker},
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::InspectReader;

use super::renegotiation::Renegotiation;
use crate::sync::lock;

const MOST_HEADERS: usize = 512;
/// Bounds the memory that a receiver can make one request hold.
const MOST_HEAD_BYTES: usize = 128 << 10;
const STATUS_BYTES: usize = "HTTP/1.1 200".len();

pub(crate) trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub(crate) type Stream = Box<dyn Transport>;

/// It has no task of its own. Whoever sends on it also drives it, which saves waking a second task
/// twice for each request, and closes it the moment that it is dropped.
pub(super) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// None once the connection has ended.
    driver: Option<Box<http1::Connection<TokioIo<Stream>, Full<Bytes>>>>,
    /// The first bytes of the current response.
    status_line: Arc<Mutex<Vec<u8>>>,
    /// Under TLS 1.3, a server's refusal of a client without a certificate follows the handshake.
    pub was_asked_for_certificate: bool,
    pub renegotiation: Renegotiation,
}

impl Connection {
    pub async fn over(
        stream: Stream,
        was_asked_for_certificate: bool,
        renegotiation: Renegotiation,
    ) -> hyper::Result<Self> {
        let status_line = Arc::new(Mutex::new(Vec::with_capacity(STATUS_BYTES)));
        let kept = status_line.clone();
        let keep_start = move |read: &[u8]| {
            let mut kept = lock(&kept);
            let wanted = STATUS_BYTES - kept.len();
            kept.extend(read.iter().take(wanted));
        };
        let stream: Stream = Box::new(InspectReader::new(stream, keep_start));
        let (sender, driver) = http1::Builder::new()
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MOST_HEADERS)
            .max_buf_size(MOST_HEAD_BYTES)
            .handshake(TokioIo::new(stream))
            .await?;
        Ok(Self {
            sender,
            driver: Some(driver.into()),
            status_line,
            was_asked_for_certificate,
            renegotiation,
        })
    }

    pub async fn send(
        &mut self,
        request: Request<Full<Bytes>>,
    ) -> hyper::Result<Response<Incoming>> {
        lock(&self.status_line).clear();
        let response = self.sender.send_request(request);
        self.drive(response).await
    }

    /// The final status of a response whose head could not be parsed, such as for a broken
    /// `Content-Length` or a NUL, which hyper has no way to overlook.
    pub fn bare_status(&self) -> Option<StatusCode> {
        let line = lock(&self.status_line);
        let [_minor_version, b' ', digits @ ..] = line.strip_prefix(b"HTTP/1.")? else {
            return None;
        };
        StatusCode::from_bytes(digits)
            .ok()
            .filter(|status| !status.is_informational())
    }

    /// Reads and writes for as long as `work` waits for that.
    pub async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            self.advance(context);
            work.as_mut().poll(context)
        })
        .await
    }

    /// Whether it is still open, and done with its last response.
    pub fn is_reusable(&mut self) -> bool {
        self.advance(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }

    fn advance(&mut self, context: &mut Context<'_>) {
        // An error has also gone to whoever waits for the response.
        self.driver
            .take_if(|driver| Pin::new(driver).poll(context).is_ready());
    }
}
