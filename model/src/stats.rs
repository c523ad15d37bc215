use crate::{EndpointId, Timestamp};

/// The upper ends of the latency buckets, in milliseconds. The store holds indexes into this list.
const BUCKET_ENDS: [i64; 14] = [
    2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000,
];

wire! {
    /// Counts of attempts. Tests are left out.
    pub struct Stats {
        pub succeeded: i64,
        pub failed: i64,
        /// From 0 to 1.
        pub success_rate: Option<f64>,
        /// The UTC hours that had attempts, oldest first.
        pub hours: Vec<HourStats>,
        pub latency_ms: Latency,
    }

    /// Deliveries by their status today, tests aside.
    #[derive(Default)]
    pub struct DeliveryCounts {
        pub delivered: i64,
        pub pending: i64,
        pub abandoned: i64,
        pub missed: i64,
    }

    pub struct HourStats {
        pub hour: Timestamp,
        pub succeeded: i64,
        pub failed: i64,
    }

    /// Percentiles, estimated from buckets.
    pub struct Latency {
        pub p50: Option<i64>,
        pub p95: Option<i64>,
        pub p99: Option<i64>,
    }
}

parameters! {
    pub struct StatsFilter {
        pub webhook_id: Option<EndpointId>,
        /// Counts start with the hour that holds this time.
        pub since: Option<Timestamp>,
        /// Counts end with the hour that starts before this time.
        pub until: Option<Timestamp>,
    }
}

/// Attempts counted by how long they took.
#[derive(Debug, Clone, Default)]
pub struct Histogram([i64; BUCKET_ENDS.len()]);

impl Histogram {
    pub fn bucket_of(duration_ms: i64) -> i64 {
        BUCKET_ENDS
            .partition_point(|end| *end < duration_ms)
            .min(BUCKET_ENDS.len() - 1) as i64
    }

    pub fn add(&mut self, bucket: i64, count: i64) {
        self.0[(bucket as usize).min(BUCKET_ENDS.len() - 1)] += count;
    }

    pub fn latency(&self) -> Latency {
        Latency {
            p50: self.percentile(0.5),
            p95: self.percentile(0.95),
            p99: self.percentile(0.99),
        }
    }

    fn percentile(&self, share: f64) -> Option<i64> {
        let mut rank = share * self.0.iter().sum::<i64>() as f64;
        let mut start = 0;
        for (count, end) in self.0.into_iter().zip(BUCKET_ENDS) {
            if count > 0 && rank <= count as f64 {
                return Some(start + ((end - start) as f64 * rank / count as f64).round() as i64);
            }
            rank -= count as f64;
            start = end;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_percentile_falls_in_the_bucket_of_the_true_one() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.latency().p50, None);
        for (millis, count) in [(20, 90), (300, 8), (7000, 2)] {
            histogram.add(Histogram::bucket_of(millis), count);
        }
        let Latency { p50, p95, p99 } = histogram.latency();
        assert!(matches!(
            (p50, p95, p99),
            (Some(10..=25), Some(250..=500), Some(5000..=10_000))
        ));
    }
}
