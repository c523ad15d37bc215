//! HMACs, and comparing them in constant time.

use aws_lc_rs::{constant_time::verify_slices_are_equal, hmac};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use hookpost_model::HmacAlgorithm;

pub(super) struct Mac(hmac::Tag);

impl Mac {
    pub fn of<'a>(
        algorithm: HmacAlgorithm,
        key: impl AsRef<[u8]>,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Self {
        let algorithm = match algorithm {
            HmacAlgorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            HmacAlgorithm::Sha256 => hmac::HMAC_SHA256,
            HmacAlgorithm::Sha512 => hmac::HMAC_SHA512,
        };
        let mut context = hmac::Context::with_key(&hmac::Key::new(algorithm, key.as_ref()));
        parts.into_iter().for_each(|part| context.update(part));
        Self(context.sign())
    }

    /// Of a body, and what stands before it.
    pub fn sha256(key: impl AsRef<[u8]>, lead: &str, body: &[u8]) -> Self {
        Self::of(HmacAlgorithm::Sha256, key, [lead.as_bytes(), body])
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    pub fn is_hex(&self, text: &str) -> bool {
        hex::decode(text).is_ok_and(|bytes| self.is(&bytes))
    }

    pub fn is_base64(&self, text: &str) -> bool {
        from_base64(text).is_some_and(|bytes| self.is(&bytes))
    }

    fn is(&self, bytes: &[u8]) -> bool {
        verify_slices_are_equal(self.0.as_ref(), bytes).is_ok()
    }
}

pub(super) fn from_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD
        .decode(text.trim_end_matches('='))
        .ok()
}

/// Its time tells nothing of the token, not even the length.
pub(super) fn is_token(given: &str, token: &str) -> bool {
    let digest = |text: &str| Mac::sha256("token", text, &[]);
    digest(given).is(digest(token).0.as_ref())
}

/// In a header such as `t=1,v1=a,v1=b`, the values that have this name.
pub(super) fn values<'a>(
    header: &'a str,
    separator: char,
    name: &'a str,
) -> impl Iterator<Item = &'a str> {
    header
        .split(separator)
        .filter_map(move |part| part.trim().strip_prefix(name)?.strip_prefix('='))
}
