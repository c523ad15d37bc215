//! A second factor: the time-based codes of RFC 6238, and recovery codes. Each code works once.

use hookpost_model::{Secret, Timestamp, views::Enrolment};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use totp_rs::{Builder, Totp};

const RECOVERY_CODES: usize = 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct SecondFactor {
    secret: [u8; 20],
    /// The half minute of the last code that was taken.
    last_step: u64,
    /// The digests of those that are left.
    recovery_codes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Accepted {
    TimeCode,
    RecoveryCode,
}

impl SecondFactor {
    pub fn new() -> Self {
        Self {
            secret: rand::random(),
            last_step: 0,
            recovery_codes: Vec::new(),
        }
    }

    /// It takes the codes of the half minutes before and after too.
    fn totp(&self, issuer: &str, account: &str) -> Totp {
        // A colon parts the two in the URL.
        let builder = Builder::new().with_secret(self.secret).with_skew(1);
        let named = builder
            .with_issuer(Some(issuer.replace(':', " ")))
            .with_account_name(account.replace(':', " "));
        named
            .build()
            .expect("the secret is long enough, and neither name has a colon")
    }

    pub fn enrolment(&self, issuer: &str, account: &str) -> Enrolment {
        let totp = self.totp(issuer, account);
        Enrolment {
            secret: totp.secret().to_base32().into(),
            url: totp.to_url().expect("it has an account's name").into(),
        }
    }

    /// They replace the earlier ones.
    pub fn new_recovery_codes(&mut self) -> Vec<Secret> {
        let codes = [(); RECOVERY_CODES].map(|()| hex::encode(rand::random::<[u8; 6]>()));
        self.recovery_codes = codes.iter().map(|code| digest(code)).collect();
        codes
            .iter()
            .map(|code| [&code[..4], &code[4..8], &code[8..]].join("-").into())
            .collect()
    }

    pub fn fingerprint(&self) -> String {
        digest(&hex::encode(self.secret))
    }

    pub fn recovery_codes_left(&self) -> usize {
        self.recovery_codes.len()
    }

    /// Uses a code up. Spaces, hyphens and letter case do not matter.
    pub fn take(&mut self, code: &Secret, now: Timestamp) -> Option<Accepted> {
        let code = String::from_iter(code.expose().chars().filter(char::is_ascii_alphanumeric))
            .to_ascii_lowercase();
        if let Some(place) = self
            .recovery_codes
            .iter()
            .position(|known| *known == digest(&code))
        {
            self.recovery_codes.remove(place);
            return Some(Accepted::RecoveryCode);
        }
        let step = self
            .totp("Hookpost", "user")
            .check(&code, now.seconds().unsigned_abs());
        self.last_step = step.filter(|step| *step > self.last_step)?;
        Some(Accepted::TimeCode)
    }
}

fn digest(code: &str) -> String {
    hex::encode(Sha256::digest(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last six digits of the SHA-1 vectors in RFC 6238.
    #[test]
    fn the_codes_are_those_of_the_standard() {
        let mut factor = SecondFactor {
            secret: *b"12345678901234567890",
            ..SecondFactor::new()
        };
        for (seconds, code) in [
            (59, "287082"),
            (1_111_111_109, "081 804"),
            (2_000_000_000, "279037"),
        ] {
            assert!(
                factor.take(&code.into(), Timestamp::from_millis(seconds * 1000))
                    == Some(Accepted::TimeCode)
            );
        }
    }
}
