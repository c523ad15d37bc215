//! Noticing that a server asks to renegotiate TLS 1.2. rustls declines, and tells only the server.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use tokio::io::AsyncRead;
use tokio_util::io::InspectReader;

const CHANGE_CIPHER_SPEC: u8 = 20;
const HANDSHAKE: u8 = 22;
/// A type, a version and a length, which are never encrypted.
const HEADER_BYTES: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Renegotiation(Arc<AtomicBool>);

impl Renegotiation {
    /// `plain` is what TLS will run over.
    pub fn watch<Plain: AsyncRead>(
        &self,
        plain: Plain,
    ) -> InspectReader<Plain, impl FnMut(&[u8]) + use<Plain>> {
        let (seen, mut records) = (self.0.clone(), Records::default());
        InspectReader::new(plain, move |read: &[u8]| {
            if records.hold_a_second_handshake(read) {
                seen.store(true, Relaxed);
            }
        })
    }

    pub fn was_asked_for(&self) -> bool {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
struct Records {
    header: Vec<u8>,
    body_left: usize,
    /// Counted from the change of ciphers on. The first is the end of the first handshake.
    handshakes: Option<u8>,
}

impl Records {
    fn hold_a_second_handshake(&mut self, mut read: &[u8]) -> bool {
        loop {
            let skipped = self.body_left.min(read.len());
            self.body_left -= skipped;
            let Some((&byte, rest)) = read[skipped..].split_first() else {
                return self.handshakes > Some(1);
            };
            read = rest;
            self.header.push(byte);
            if self.header.len() == HEADER_BYTES {
                self.body_left = u16::from_be_bytes([self.header[3], self.header[4]]).into();
                match (self.header[0], &mut self.handshakes) {
                    (CHANGE_CIPHER_SPEC, None) => self.handshakes = Some(0),
                    (HANDSHAKE, Some(count)) => *count = count.saturating_add(1),
                    _ => {}
                }
                self.header.clear();
            }
        }
    }
}
