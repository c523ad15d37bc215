//! Attempts counted by how long they took. The store holds the numbers of these buckets, so none
//! may change its meaning.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::Latency;

const FIRST_BUCKET: i64 = 100;
/// Beyond the longest timeout.
const LONGEST_MS: i64 = 70_000;

/// Where each bucket starts. Each is at most 8% wide, so its middle is within 4% of all in it.
static STARTS: LazyLock<Vec<i64>> = LazyLock::new(|| {
    let next = |start: &i64| (*start < LONGEST_MS).then(|| start + (start * 8 / 100).max(1));
    std::iter::successors(Some(0), next).collect()
});

fn middle_of(bucket: i64) -> i64 {
    let start =
        |bucket: i64| STARTS[((bucket - FIRST_BUCKET).max(0) as usize).min(STARTS.len() - 1)];
    (start(bucket) + start(bucket + 1)) / 2
}

#[derive(Debug, Clone, Default)]
pub struct Histogram(BTreeMap<i64, i64>);

impl Histogram {
    pub fn bucket_of(duration_ms: i64) -> i64 {
        let starts_so_far = STARTS.partition_point(|start| *start <= duration_ms.max(0));
        FIRST_BUCKET + starts_so_far as i64 - 1
    }

    pub fn add(&mut self, bucket: i64, count: i64) {
        *self.0.entry(bucket).or_default() += count;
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
                return Some(middle_of(*bucket));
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
}
