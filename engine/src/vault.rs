//! Encryption of endpoints' secrets, headers and credentials, and of users' second factors, under the master key.

use std::str::FromStr;

use aes_gcm::{
    Aes256Gcm, KeyInit, Nonce,
    aead::{Aead, Payload},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use hookpost_model::{CustomHeaders, Secret, text};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::credentials::Credentials;

const NONCE_BYTES: usize = 12;

#[derive(Clone)]
pub struct MasterKey {
    /// Names the key in the store without giving it away.
    id: String,
    cipher: Aes256Gcm,
}

impl MasterKey {
    /// A new key, in base64.
    pub fn generate() -> Secret {
        BASE64_STANDARD.encode(rand::random::<[u8; 32]>()).into()
    }
}

impl FromStr for MasterKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let problem =
            "a master key is 32 bytes in base64. `hookpost master-key generate` makes one";
        let bytes = BASE64_STANDARD
            .decode(text::without_byte_order_mark(text).trim())
            .map_err(|_| problem)?;
        let cipher = Aes256Gcm::new_from_slice(&bytes).map_err(|_| problem)?;
        let digest = Sha256::new_with_prefix("hookpost master key id")
            .chain_update(&bytes)
            .finalize();
        Ok(Self {
            id: hex::encode(&digest[..8]),
            cipher,
        })
    }
}

/// Everything about an endpoint that is never shown again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct EndpointSecrets {
    pub secret: Secret,
    pub previous_secret: Option<Secret>,
    pub headers: CustomHeaders,
    #[serde(flatten)]
    pub credentials: Credentials,
}

#[derive(sqlx_macros::FromRow)]
pub(crate) struct Sealed {
    pub master_key_id: String,
    /// The nonce, then the ciphertext.
    pub sealed: Vec<u8>,
}

pub(crate) struct Vault {
    pub current: MasterKey,
    pub previous: Option<MasterKey>,
}

impl Vault {
    pub fn current_key_id(&self) -> &str {
        &self.current.id
    }

    pub fn has_two_keys(&self) -> bool {
        self.previous
            .as_ref()
            .is_some_and(|previous| previous.id != self.current.id)
    }

    pub fn key(&self, id: &str) -> Option<&MasterKey> {
        std::iter::once(&self.current)
            .chain(&self.previous)
            .find(|key| key.id == id)
    }

    /// Encrypts secrets so that they open for the owner with this id only.
    pub fn seal(&self, owner: i64, secrets: &impl Serialize) -> Sealed {
        self.seal_bytes(
            owner,
            &serde_json::to_vec(secrets).expect("they are only text and numbers"),
        )
    }

    pub fn open<T: DeserializeOwned>(&self, owner: i64, sealed: &Sealed) -> Option<T> {
        serde_json::from_slice(&self.open_bytes(owner, sealed)?).ok()
    }

    /// The same secrets, under the current key.
    pub fn reseal(&self, owner: i64, sealed: &Sealed) -> Option<Sealed> {
        Some(self.seal_bytes(owner, &self.open_bytes(owner, sealed)?))
    }

    fn seal_bytes(&self, owner: i64, plain: &[u8]) -> Sealed {
        Sealed {
            master_key_id: self.current.id.clone(),
            sealed: encrypt(&self.current.cipher, plain, &owner.to_be_bytes()),
        }
    }

    fn open_bytes(&self, owner: i64, sealed: &Sealed) -> Option<Vec<u8>> {
        decrypt(
            &self.key(&sealed.master_key_id)?.cipher,
            &sealed.sealed,
            &owner.to_be_bytes(),
        )
    }
}

/// Encrypts for whoever knows a long, random secret, which is not stored.
pub(crate) struct OwnKey(Aes256Gcm);

impl OwnKey {
    pub fn of(secret: &Secret) -> Self {
        let key = Sha256::new_with_prefix("hookpost own key").chain_update(secret.expose());
        Self(Aes256Gcm::new(&key.finalize()))
    }

    pub fn seal(&self, plain: &[u8]) -> Vec<u8> {
        encrypt(&self.0, plain, &[])
    }

    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        decrypt(&self.0, sealed, &[])
    }
}

fn encrypt(cipher: &Aes256Gcm, plain: &[u8], owner: &[u8]) -> Vec<u8> {
    let nonce: [u8; NONCE_BYTES] = rand::random();
    let encrypted = cipher.encrypt(
        &Nonce::from(nonce),
        Payload {
            msg: plain,
            aad: owner,
        },
    );
    [&nonce[..], &encrypted.expect("far below GCM's 64 GiB")].concat()
}

fn decrypt(cipher: &Aes256Gcm, sealed: &[u8], owner: &[u8]) -> Option<Vec<u8>> {
    let (nonce, encrypted) = sealed.split_first_chunk::<NONCE_BYTES>()?;
    cipher
        .decrypt(
            &Nonce::from(*nonce),
            Payload {
                msg: encrypted,
                aad: owner,
            },
        )
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_vault() -> Vault {
        Vault {
            current: MasterKey::generate().expose().parse().unwrap(),
            previous: None,
        }
    }

    #[test]
    fn secrets_open_only_for_their_endpoint_and_under_their_key() {
        let (vault, endpoint) = (new_vault(), 7);
        let secrets = EndpointSecrets {
            secret: "a secret".into(),
            previous_secret: None,
            headers: [].into(),
            credentials: Credentials::default(),
        };
        let sealed = vault.seal(endpoint, &secrets);

        assert_eq!(vault.open(endpoint, &sealed), Some(secrets.clone()));
        assert_eq!(vault.open::<EndpointSecrets>(8, &sealed), None);
        assert_eq!(new_vault().open::<EndpointSecrets>(endpoint, &sealed), None);
        assert_ne!(
            vault.seal(endpoint, &secrets).sealed,
            sealed.sealed,
            "each sealing has its own nonce"
        );
        assert!(!format!("{secrets:?}").contains("a secret"));
    }
}
