//! Attempts counted by how long they took. The store holds the numbers of these buckets, so none
//! may change its meaning.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::Latency;

/// The upper ends, in milliseconds, of the buckets from 0 that release 0.1.0 counted in.
const COARSE_ENDS: [i64; 14] = [
    2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000,
];
const FIRST_FINE_BUCKET: i64 = 100;
/// Beyond the longest timeout.
const LONGEST_MS: i64 = 70_000;

/// Where each fine bucket starts. Each is at most 8% wide, so its middle is within 4% of all in it.
static FINE_STARTS: LazyLock<Vec<i64>> = LazyLock::new(|| {
    let next = |start: &i64| (*start < LONGEST_MS).then(|| start + (start * 8 / 100).max(1));
    std::iter::successors(Some(0), next).collect()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bucket {
    middle: i64,
    /// A coarse bucket's attempts are taken to be spread evenly over this many milliseconds.
    spread: i64,
}

impl Bucket {
    fn numbered(number: i64) -> Self {
        let at = |ends: &[i64], index: i64| ends[(index.max(0) as usize).min(ends.len() - 1)];
        if number >= FIRST_FINE_BUCKET {
            let index = number - FIRST_FINE_BUCKET;
            let middle = (at(&FINE_STARTS, index) + at(&FINE_STARTS, index + 1)) / 2;
            return Self { middle, spread: 0 };
        }
        let start = if number == 0 {
            0
        } else {
            at(&COARSE_ENDS, number - 1)
        };
        let end = at(&COARSE_ENDS, number);
        Self {
            middle: (start + end) / 2,
            spread: end - start,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Histogram(BTreeMap<Bucket, i64>);

impl Histogram {
    pub fn bucket_of(duration_ms: i64) -> i64 {
        let starts_so_far = FINE_STARTS.partition_point(|start| *start <= duration_ms.max(0));
        FIRST_FINE_BUCKET + starts_so_far as i64 - 1
    }

    pub fn add(&mut self, bucket: i64, count: i64) {
        *self.0.entry(Bucket::numbered(bucket)).or_default() += count;
    }

    pub fn latency(&self) -> Latency {
        Latency {
            p50: self.percentile(50),
            p95: self.percentile(95),
            p99: self.percentile(99),
        }
    }

    fn percentile(&self, percent: i64) -> Option<i64> {
        let total: i64 = self.0.values().sum();
        let mut rank = (total * percent + 99) / 100;
        for (bucket, &count) in self.0.iter().filter(|(_, count)| **count > 0) {
            if rank <= count {
                return Some(
                    bucket.middle - bucket.spread / 2
                        + bucket.spread * (2 * rank - 1) / (2 * count),
                );
            }
            rank -= count;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use hookpost_testkit::seeded;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn percentiles_are_within_a_twentieth_of_the_true_ones(
            mut durations in prop::collection::vec(prop_oneof![0..200i64, 0..61_000i64], 1..50),
        ) {
            let mut histogram = Histogram::default();
            for &duration in &durations {
                histogram.add(Histogram::bucket_of(duration), 1);
            }
            durations.sort_unstable();
            for percent in [50, 95, 99] {
                let exact = durations[(durations.len() * percent).div_ceil(100) - 1];
                let shown = histogram.percentile(percent as i64).unwrap();
                prop_assert!((shown - exact).abs() * 20 <= exact, "{shown} for {exact}");
            }
        }
    }

    #[test]
    fn the_first_releases_buckets_are_read_beside_the_fine_ones() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.latency().p50, None);
        histogram.add(3, 90);
        histogram.add(Histogram::bucket_of(300), 8);
        histogram.add(11, 2);
        let Latency { p50, p95, p99 } = histogram.latency();
        assert!(matches!(
            (p50, p95, p99),
            (Some(10..=25), Some(285..=315), Some(5000..=10_000))
        ));
    }
}
