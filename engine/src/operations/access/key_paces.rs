//! The rate limits of keys. Each process counts for itself, so that a request costs no write.

use std::{collections::HashMap, sync::Mutex};

use hookpost_model::{Code, KeyId, Number, Problem, Result, Timestamp};

use crate::{pace::Pace, sync::lock};

#[derive(Debug, Clone, Copy)]
pub(in crate::operations) struct KeyPace {
    pub key: KeyId,
    pub rate: Number,
}

#[derive(Default)]
pub(in crate::operations) struct KeyPaces(Mutex<HashMap<KeyId, i64>>);

impl KeyPaces {
    pub fn count_request(&self, of_key: Option<KeyPace>, now: Timestamp) -> Result<()> {
        let Some(KeyPace { key, rate }) = of_key else {
            return Ok(());
        };
        let (pace, mut paces) = (Pace::of(rate), lock(&self.0));
        if paces.len() == paces.capacity() {
            paces.retain(|_, paced_until| *paced_until > now.millis() * 1000);
        }
        let paced_until = paces.entry(key).or_default();
        if pace.allowance(*paced_until, now) == 0 {
            let wait = pace
                .next_free(*paced_until)
                .since(now)
                .as_secs_f64()
                .ceil()
                .max(1.0);
            let detail = format!(
                "This key's rate limit is {} a second. Send it again after the time in Retry-After.",
                rate.0
            );
            return Err(Problem {
                retry_after: Some(wait as u16),
                ..Problem::new(Code::RateLimited, detail)
            });
        }
        *paced_until = pace.spend(*paced_until, now, 1);
        Ok(())
    }
}
