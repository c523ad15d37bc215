//! Publishing events, and receiving them.

use std::{
    cell::Cell,
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path},
    http::StatusCode,
    routing::post,
    serve::ListenerExt,
};
use futures_util::future::try_join_all;
use rand::distr::{Alphanumeric, SampleString};
use reqwest::RequestBuilder;
use tokio::{net::TcpSocket, sync::watch};

pub const REFUSED_TYPE: &str = "refused";
const FLAKY_ONE_IN: usize = 50;
const FLAKY_REMAINDER: usize = 7;
/// An event's number comes before its filler, so the receiver need not read that.
const NUMBER_WITHIN_BYTES: usize = 250;
const NOISE_BYTES: usize = 1 << 20;
/// A prime, so that events start at different places in the noise.
const NOISE_STRIDE: usize = 7919;
const FIRSTS_PATIENCE: Duration = Duration::from_secs(120);
const LOAD_PATIENCE: Duration = Duration::from_secs(600);

/// Each request's event number and endpoint number, and when it came.
type Arrivals = Vec<(usize, usize, Instant)>;

/// A receiver. `/ok/N` answers, `/flaky/N` fails one event in fifty, `/picky/N` fails those of the
/// type [`REFUSED_TYPE`], and `/hang` never answers.
pub struct Sink {
    pub port: u16,
    ledger: watch::Sender<Arrivals>,
    arrivals: watch::Receiver<Arrivals>,
}

impl Sink {
    pub fn start(delay: Duration) -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let port = socket.local_addr()?.port();
        let (ledger, arrivals) = watch::channel(Arrivals::new());
        let writer = ledger.clone();
        let accept = async move |Path(endpoint): Path<usize>, body: Bytes| {
            writer.send_modify(|all| {
                all.extend(number_of(&body).map(|event| (event, endpoint, Instant::now())))
            });
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
        };
        let picky = {
            let accept = accept.clone();
            let marker = format!(r#""type":"{REFUSED_TYPE}""#);
            async move |endpoint: Path<usize>, body: Bytes| {
                if start_of(&body).is_some_and(|start| start.contains(&marker)) {
                    return StatusCode::BAD_GATEWAY;
                }
                accept(endpoint, body).await;
                StatusCode::OK
            }
        };
        let flaky = async |body: Bytes| {
            if number_of(&body).is_some_and(|n| n % FLAKY_ONE_IN == FLAKY_REMAINDER) {
                StatusCode::BAD_GATEWAY
            } else {
                StatusCode::OK
            }
        };
        let router = Router::new()
            .route("/ok/{endpoint}", post(accept))
            .route("/flaky/{endpoint}", post(flaky))
            .route("/picky/{endpoint}", post(picky))
            .route(
                "/hang",
                post(async |_: Bytes| std::future::pending::<()>().await),
            )
            .layer(DefaultBodyLimit::disable());
        let listener = socket.listen(4096)?.tap_io(|stream| {
            stream.set_nodelay(true).ok();
        });
        tokio::spawn(axum::serve(listener, router.into_make_service()).into_future());
        Ok(Self {
            port,
            ledger,
            arrivals,
        })
    }

    /// The same receiver, for another measurement.
    pub fn cleared(&self) -> Self {
        self.ledger.send_replace(Arrivals::new());
        Self {
            port: self.port,
            ledger: self.ledger.clone(),
            arrivals: self.arrivals.clone(),
        }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    /// When each of this many events first came, by its number.
    pub async fn first_arrivals(mut self, events: usize) -> Result<Vec<Instant>> {
        let firsts = |all: &Arrivals| {
            BTreeMap::from_iter(all.iter().rev().map(|(event, _, at)| (*event, *at)))
        };
        let all_came = self.arrivals.wait_for(|all| firsts(all).len() == events);
        let arrivals = tokio::time::timeout(FIRSTS_PATIENCE, all_came)
            .await
            .context("deliveries are missing")??;
        Ok(firsts(&arrivals).into_values().collect())
    }

    /// Waits for every delivery of the published events, and fails if one came twice.
    pub async fn measure(mut self, published: &[Instant], fan_out: usize) -> Result<Figures> {
        let expected = published.len() * fan_out;
        let arrived = tokio::time::timeout(
            LOAD_PATIENCE,
            self.arrivals.wait_for(|all| all.len() >= expected),
        );
        let arrivals = arrived.await.context("deliveries are missing")??;
        let distinct: HashSet<_> = arrivals
            .iter()
            .map(|(event, endpoint, _)| (event, endpoint))
            .collect();
        ensure!(
            distinct.len() == arrivals.len(),
            "some deliveries were repeated"
        );
        let mut waits: Vec<_> = arrivals
            .iter()
            .map(|(event, _, at)| *at - published[*event])
            .collect();
        waits.sort_unstable();
        let took = arrivals[expected - 1].2 - published[0];
        Ok(Figures {
            per_second: expected as f64 / took.as_secs_f64(),
            p50: waits[expected / 2],
            p99: waits[expected * 99 / 100],
        })
    }
}

fn start_of(body: &[u8]) -> Option<&str> {
    str::from_utf8(&body[..body.len().min(NUMBER_WITHIN_BYTES)]).ok()
}

fn number_of(body: &[u8]) -> Option<usize> {
    start_of(body)?
        .split_once(r#""number":"#)?
        .1
        .split(',')
        .next()?
        .parse()
        .ok()
}

pub struct Figures {
    pub per_second: f64,
    /// From the start of the publish to arrival.
    pub p50: Duration,
    pub p99: Duration,
}

#[derive(Clone, Copy)]
pub struct Traffic {
    pub events: usize,
    pub bytes: usize,
    pub publishers: usize,
    /// Above 1, this many events go in each request, as a batch.
    pub batch: usize,
    /// Without one, as fast as they are taken.
    pub per_second: Option<u32>,
    /// Gives each event a subject, from its number.
    pub subject_of: Option<fn(usize) -> String>,
    /// What the body calls an event's type and its data.
    pub fields: [&'static str; 2],
}

impl Traffic {
    pub const fn flood(events: usize) -> Self {
        Self {
            events,
            bytes: 1000,
            publishers: 64,
            batch: 1,
            per_second: None,
            subject_of: None,
            fields: ["type", "data"],
        }
    }

    pub const fn batches(events: usize, batch: usize) -> Self {
        Self {
            publishers: 4,
            batch,
            ..Self::flood(events)
        }
    }

    pub const fn trickle(events: usize) -> Self {
        Self {
            per_second: Some(50),
            ..Self::flood(events)
        }
    }

    /// Gives the moment at which each event's publish began. A 503 is waited out, as a publisher would.
    pub async fn publish(
        self,
        type_of: impl Fn(usize) -> String,
        request_for: impl Fn(usize) -> Result<RequestBuilder>,
    ) -> Result<Vec<Instant>> {
        self.send(type_of, |first, body| Ok(request_for(first)?.body(body)))
            .await
    }

    /// The same, for requests that depend on their bodies.
    pub async fn send(
        self,
        type_of: impl Fn(usize) -> String,
        request_for: impl Fn(usize, Bytes) -> Result<RequestBuilder>,
    ) -> Result<Vec<Instant>> {
        // Text that differs from event to event, so that no store gains by compressing it.
        let noise = Alphanumeric.sample_string(&mut rand::rng(), self.bytes + NOISE_BYTES);
        let [type_field, data_field] = self.fields;
        let event = |number: usize| {
            let filler = &noise[number * NOISE_STRIDE % NOISE_BYTES..][..self.bytes];
            let subject = self
                .subject_of
                .map(|subject_of| format!(r#""subject":"{}","#, subject_of(number)));
            let subject = subject.unwrap_or_default();
            format!(
                r#"{{"{type_field}":"{}",{subject}"{data_field}":{{"number":{number},"filler":"{filler}"}}}}"#,
                type_of(number)
            )
        };
        let next = Cell::new(0);
        let start = Instant::now();
        let began = vec![Cell::new(start); self.events];
        let publisher = async || -> Result<()> {
            loop {
                let first = next.replace(next.get() + self.batch);
                if first >= self.events {
                    return Ok(());
                }
                if let Some(rate) = self.per_second {
                    tokio::time::sleep_until(
                        (start + Duration::from_secs(first as u64) / rate).into(),
                    )
                    .await;
                }
                let numbers = first..self.events.min(first + self.batch);
                let body = numbers.clone().map(&event).collect::<Vec<_>>().join(",");
                let body = Bytes::from(if self.batch > 1 {
                    format!(r#"{{"events":[{body}]}}"#)
                } else {
                    body
                });
                began[numbers]
                    .iter()
                    .for_each(|moment| moment.set(Instant::now()));
                send_until_taken(|| request_for(first, body.clone())).await?;
            }
        };
        try_join_all((0..self.publishers).map(|_| publisher())).await?;
        Ok(began.into_iter().map(Cell::into_inner).collect())
    }
}

async fn send_until_taken(request: impl Fn() -> Result<RequestBuilder>) -> Result<()> {
    for _ in 0..100 {
        let response = request()?.send().await?;
        if response.status() != StatusCode::SERVICE_UNAVAILABLE {
            response.error_for_status()?.bytes().await?;
            return Ok(());
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    anyhow::bail!("a publish was refused a hundred times")
}
