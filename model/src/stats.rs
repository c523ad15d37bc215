use crate::{EndpointId, Timestamp};

wire! {
    /// Counts of attempts, and what became of the deliveries. Tests are left out.
    pub struct Stats {
        pub succeeded: i64,
        pub failed: i64,
        /// From 0 to 1.
        pub success_rate: Option<f64>,
        /// The UTC hours that had attempts, oldest first.
        pub hours: Vec<HourStats>,
        pub latency_ms: Latency,
        /// Of the events published in the range.
        pub deliveries: DeliveryCounts,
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

    /// Percentiles, within 5% of the true ones. Hours counted by 0.1.0 are coarser.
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
