//! An endpoint's one connection to its broker, which carries all of its messages at once.
//!
//! It never reconnects or sends again by itself: when it fails, so does each message on it, and the queue decides what follows.

use std::{
    collections::BTreeMap,
    io,
    ops::RangeBounds,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::BytesMut;
use futures_util::future::BoxFuture;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{OnceCell, mpsc, oneshot},
    time::{Instant, sleep_until, timeout},
};

use super::{Parcel, Refusal, Target, Way};
use crate::{
    egress::{Failure, Response, Stream},
    shares::HeldBytes,
    sync::lock,
};

/// Shorter than a load balancer's patience, so that it needs no heartbeat.
const KEPT_IDLE: Duration = Duration::from_secs(30);
/// For one past its application's share of those that are kept.
const BRIEFLY: Duration = Duration::from_millis(250);
/// The most that a broker can make us hold of one frame, and what is gathered for one write.
const BUFFER_BYTES: usize = 256 << 10;

/// For one attempt, which may find the old link closed, and the next one just closing.
const MOST_OPENINGS: usize = 3;

pub(super) trait Broker: Send + Sync + 'static {
    type Session: Session;

    /// Connects, and signs in.
    fn open(
        &self,
        way: Way<'_>,
    ) -> impl Future<Output = Result<(Wire, Self::Session), Refusal>> + Send;
}

/// A protocol, once it is ready for messages. It does no I/O.
pub(super) trait Session: Send + 'static {
    /// Numbers start at 1. A message that is refused here uses none.
    fn publish(
        &mut self,
        number: u64,
        parcel: &Parcel,
        output: &mut BytesMut,
    ) -> Result<(), Refusal>;

    /// Takes what is whole from the input. An error ends the link.
    fn receive(
        &mut self,
        input: &mut BytesMut,
        output: &mut BytesMut,
        pending: &mut Pending,
    ) -> Result<(), Refusal>;

    fn say_goodbye(&mut self, _output: &mut BytesMut) {}
}

pub(super) struct Wire {
    pub stream: Stream,
    pub input: BytesMut,
}

impl Wire {
    pub fn over(stream: Stream) -> Self {
        Self {
            stream,
            input: BytesMut::new(),
        }
    }

    pub async fn send(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        self.stream.write_all(bytes).await.map_err(broken)?;
        self.stream.flush().await.map_err(broken)
    }

    /// Reads until `take` finds something whole.
    pub async fn next<T>(
        &mut self,
        take: impl Fn(&mut BytesMut) -> Result<Option<T>, Refusal>,
    ) -> Result<T, Refusal> {
        loop {
            match take(&mut self.input)? {
                Some(found) => return Ok(found),
                None => read_more(&mut self.stream, &mut self.input).await?,
            }
        }
    }
}

async fn read_more(
    stream: &mut (impl AsyncReadExt + Unpin),
    input: &mut BytesMut,
) -> Result<(), Refusal> {
    if input.len() > BUFFER_BYTES {
        return Err(broken(io::Error::other("it has sent too much at once")));
    }
    input.reserve(4096);
    match stream.read_buf(input).await.map_err(broken)? {
        0 => Err(broken(io::Error::other("the broker hung up"))),
        _ => Ok(()),
    }
}

fn broken(error: io::Error) -> Refusal {
    Failure::of_stream(&error).into()
}

struct Letter {
    parcel: Arc<Parcel>,
    reply: oneshot::Sender<Result<(), Refusal>>,
}

/// The messages that were sent, and that the broker has yet to answer for.
#[derive(Default)]
pub(super) struct Pending(BTreeMap<u64, Letter>);

impl Pending {
    pub fn count(&self) -> usize {
        self.0.len()
    }
    pub fn settle(
        &mut self,
        numbers: impl RangeBounds<u64>,
        mut verdict: impl FnMut(&Parcel) -> Result<(), Refusal>,
    ) {
        for (_, Letter { parcel, reply }) in self.0.extract_if(numbers, |_, _| true) {
            // Its attempt may have timed out.
            reply.send(verdict(&parcel)).ok();
        }
    }
}

type Opening = OnceCell<Result<mpsc::UnboundedSender<Letter>, Refusal>>;

pub(super) struct Linked<B> {
    broker: B,
    /// Whoever needs it meanwhile waits for the same opening, and shares its failure.
    link: Mutex<Arc<Opening>>,
}

impl<B: Broker> Linked<B> {
    pub fn to(broker: B) -> Box<Self> {
        Box::new(Self {
            broker,
            link: Mutex::default(),
        })
    }

    async fn open(&self, way: Way<'_>) -> Result<mpsc::UnboundedSender<Letter>, Refusal> {
        let (wire, session) = self.broker.open(way).await?;
        // It needs no bound: each letter holds a slot.
        let (sender, letters) = mpsc::unbounded_channel();
        let link = Link {
            session,
            letters,
            pending: Pending::default(),
            share: way.process.kept_links.begin(way.app.id),
            patience: way.timeout(),
            has_carried_one: false,
        };
        tokio::spawn(link.run(wire));
        Ok(sender)
    }
}

impl<B: Broker> Target for Linked<B> {
    fn send<'a>(
        &'a self,
        parcel: Arc<Parcel>,
        way: Way<'a>,
    ) -> BoxFuture<'a, Result<Option<Response>, Refusal>> {
        Box::pin(async move {
            let mut openings = 0;
            loop {
                let opening = lock(&self.link).clone();
                let opened = opening.get_or_init(|| Box::pin(self.open(way))).await;
                let (reply, answer) = oneshot::channel();
                if opened.as_ref().is_ok_and(|link| {
                    link.send(Letter {
                        parcel: parcel.clone(),
                        reply,
                    })
                    .is_ok()
                }) {
                    match answer.await {
                        Ok(verdict) => return verdict.map(|()| None),
                        // The link ended before it took the letter.
                        Err(_) => continue,
                    }
                }
                let mut link = lock(&self.link);
                if Arc::ptr_eq(&link, &opening) {
                    *link = Arc::default();
                }
                opened.as_ref().map_err(Refusal::clone)?;
                openings += 1;
                if openings == MOST_OPENINGS {
                    return Err(broken(io::Error::other("the broker hangs up at once")));
                }
            }
        })
    }
}

struct Link<S> {
    session: S,
    letters: mpsc::UnboundedReceiver<Letter>,
    pending: Pending,
    /// Its place among the links that are kept, once it has one.
    share: HeldBytes,
    patience: Duration,
    has_carried_one: bool,
}

impl<S: Session> Link<S> {
    async fn run(mut self, Wire { mut stream, input }: Wire) {
        let ended = self.pump(&mut stream, input).await;
        self.letters.close();
        if let Err(refusal) = ended {
            self.pending.settle(.., |_| Err(refusal.clone()));
            // On a new link they would meet the same end, again and again.
            while let Some(letter) = self.letters.recv().await.filter(|_| !self.has_carried_one) {
                _ = letter.reply.send(Err(refusal.clone()));
            }
        }
        let mut output = BytesMut::new();
        self.session.say_goodbye(&mut output);
        drop(self);
        let closing = async {
            stream.write_all(&output).await?;
            stream.shutdown().await
        };
        timeout(BRIEFLY, closing).await.ok();
    }

    async fn pump(&mut self, stream: &mut Stream, mut input: BytesMut) -> Result<(), Refusal> {
        let (mut reader, mut writer) = tokio::io::split(stream);
        let mut unread_answers = 0;
        let (mut output, mut sent, mut is_flushed, mut last_used, mut is_wanted) =
            (BytesMut::new(), 0, true, Instant::now(), true);
        loop {
            let before = output.len();
            self.session
                .receive(&mut input, &mut output, &mut self.pending)?;
            unread_answers = if before == 0 {
                0
            } else {
                unread_answers + output.len() - before
            };
            if unread_answers > BUFFER_BYTES {
                return Err(broken(io::Error::other("it does not read")));
            }
            let ends_at = match self.pending.0.values().next() {
                Some(oldest) => oldest.parcel.deadline,
                None if !is_wanted => return Ok(()),
                None if self.share.bytes() > 0 || self.share.grow(1) => last_used + KEPT_IDLE,
                None => last_used + BRIEFLY,
            };
            let (has_room, has_output) = (output.len() < BUFFER_BYTES, !output.is_empty());
            let writing = async {
                if has_output {
                    writer.write_buf(&mut output).await.map(|_| false)
                } else {
                    writer.flush().await.map(|()| true)
                }
            };
            tokio::select! {
                biased;
                letter = self.letters.recv(), if is_wanted && has_room => match letter {
                    Some(letter) if letter.reply.is_closed() => {}
                    Some(letter) => {
                        last_used = Instant::now();
                        match self.session.publish(sent + 1, &letter.parcel, &mut output) {
                            Ok(()) => {
                                sent += 1;
                                self.has_carried_one = true;
                                self.pending.0.insert(sent, letter);
                            }
                            Err(refusal) => _ = letter.reply.send(Err(refusal)),
                        }
                    }
                    None => is_wanted = false,
                },
                // Before reading, so that a broker that never stops talking cannot outlast it.
                () = sleep_until(ends_at) => return match self.pending.0.is_empty() {
                    true => Ok(()),
                    false => Err(Failure::of_timeout(self.patience).into()),
                },
                flushed = writing, if has_output || !is_flushed => {
                    is_flushed = flushed.map_err(broken)?;
                    if output.is_empty() && output.try_reclaim(BUFFER_BYTES) {
                        output = BytesMut::new();
                    }
                }
                read = read_more(&mut reader, &mut input) => read?,
            }
        }
    }
}
