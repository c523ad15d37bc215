use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use hookpost_model::Secret;
use sha2::{Digest, Sha256};

/// One sign-in on its way. All of it follows from one secret, which the browser keeps, so that
/// any process can finish what another began.
pub struct Flow {
    /// PKCE's `code_verifier`.
    pub verifier: Secret,
}

impl Flow {
    pub fn begin() -> Self {
        Self {
            verifier: hex::encode(rand::random::<[u8; 32]>()).into(),
        }
    }

    pub fn state(&self) -> String {
        self.digest("state ")
    }

    pub(super) fn nonce(&self) -> String {
        self.digest("nonce ")
    }

    pub(super) fn pkce_verifier(&self) -> openidconnect::PkceCodeVerifier {
        openidconnect::PkceCodeVerifier::new(self.verifier.expose().into())
    }

    fn digest(&self, purpose: &str) -> String {
        let digest = Sha256::new_with_prefix(purpose).chain_update(self.verifier.expose());
        BASE64_URL_SAFE_NO_PAD.encode(digest.finalize())
    }
}
