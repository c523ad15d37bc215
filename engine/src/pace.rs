use hookpost_model::{Number, Timestamp};

/// A rate limit whose whole state is one number, so that it can live in a row and hold across processes.
///
/// This is the generic cell rate algorithm: the state is the time until which requests are paid for.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    interval_micros: i64,
    /// One second's worth.
    burst: i64,
}

impl Pace {
    pub fn of(Number(per_second): Number) -> Self {
        Self {
            interval_micros: (1e6 / per_second).ceil() as i64,
            burst: (per_second as i64).max(1),
        }
    }

    /// How many requests may start now.
    pub fn allowance(self, paced_until: i64, now: Timestamp) -> i64 {
        let owed = (paced_until - now.millis() * 1000).max(0);
        (self.burst * self.interval_micros - owed).max(0) / self.interval_micros
    }

    /// The state after `count` requests.
    pub fn spend(self, paced_until: i64, now: Timestamp, count: i64) -> i64 {
        paced_until.max(now.millis() * 1000) + count * self.interval_micros
    }

    /// The first moment with an allowance.
    pub fn next_free(self, paced_until: i64) -> Timestamp {
        Timestamp::from_millis(
            (paced_until - (self.burst - 1) * self.interval_micros + 999).div_euclid(1000),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_sender_gets_one_burst_and_then_the_rate() {
        for (rate, expected) in [
            (0.01, 3),
            (0.5, 101),
            (3.0, 602),
            (100.0, 20_100),
            (100_000.0, 20_100_000),
        ] {
            let pace = Pace::of(Number(rate));
            let (mut now, mut state, mut sent) = (Timestamp::from_millis(1_000_000), 0, 0);
            while now.millis() <= 1_200_000 {
                let allowed = pace.allowance(state, now);
                assert!(allowed > 0, "at {rate} a second, next_free came early");
                (state, sent) = (pace.spend(state, now, allowed), sent + allowed);
                assert_eq!(pace.allowance(state, now), 0);
                now = pace.next_free(state);
            }
            assert_eq!(sent, expected, "at {rate} a second");
        }
    }
}
