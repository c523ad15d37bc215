use crate::{Number, Timestamp};

pub const DEFAULT_RECOVERY_RATE: Number = Number(100.0);

text_enum! {
    /// What a recovery sends.
    Inclusion {
        Abandoned = "abandoned",
        Missed = "missed",
        /// Those that somebody abandoned.
        GivenUp = "given_up",
        Delivered = "delivered",
        /// Events that the endpoint would get today, and has no delivery for, or only one that its
        /// filter could not decide.
        Unsent = "unsent",
    }
}

wire! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"since": "2026-01-02T00:00:00Z", "dry_run": true}))))]
    pub struct NewRecovery {
        /// Only events published at or after this time.
        pub since: Option<Timestamp>,
        /// Only events published before this time.
        pub until: Option<Timestamp>,
        /// `abandoned` and `missed` unless given. `delivered` and `unsent` need `since`.
        pub include: Option<Vec<Inclusion>>,
        /// Only events of these types and patterns.
        pub types: Option<Vec<String>>,
        /// Deliveries a second: 100 unless given.
        pub rate: Option<Number>,
        /// Count, and send nothing.
        #[serde(default)]
        pub dry_run: bool,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct CatchUp {
        /// Count, and change nothing.
        #[serde(default)]
        pub dry_run: bool,
    }

    pub struct RecoveryCount {
        /// With `unsent`, past 10,000 events, or 64 MB under a filter, this may be an upper bound.
        pub count: i64,
    }
}

record! {
    /// The sums of an endpoint's recoveries that were asked for since none was running.
    pub struct Recovery {
        pub count: i64,
        pub replayed: i64,
        pub running: bool,
    }
}
