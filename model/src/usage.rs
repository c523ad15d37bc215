//! What applications have used. No count here ever shrinks.

use std::ops::AddAssign;

use crate::{AppId, DAY, Timestamp};

text_enum! {
    #[derive(Default)]
    Period {
        Day = "day",
        #[default]
        Month = "month",
    }
}

impl Period {
    /// The start of the UTC day or month that holds this time.
    pub fn start(self, time: Timestamp) -> Timestamp {
        match self {
            Self::Day => time.start_of_day(),
            Self::Month => time.start_of_month(),
        }
    }

    pub fn start_of_next(self, time: Timestamp) -> Timestamp {
        match self {
            Self::Day => time.start_of_day() + DAY,
            Self::Month => (time.start_of_month() + 31 * DAY).start_of_month(),
        }
    }

    /// Such as `2026-03-14` or `2026-03`.
    pub fn name(self, time: Timestamp) -> String {
        let length = if self == Self::Day {
            "2026-03-14".len()
        } else {
            "2026-03".len()
        };
        time.to_string()[..length].into()
    }
}

record! {
    /// Tests are left out.
    #[derive(Copy, Default)]
    pub struct UsageCounts {
        pub events: i64,
        /// Each counts once: when it is made or, if it was missed, came past the monthly limit or joined a backlog that did, when it is first sent.
        pub deliveries: i64,
        pub attempts: i64,
        /// Of the events' `data`.
        pub bytes: i64,
    }
}

impl AddAssign for UsageCounts {
    fn add_assign(&mut self, more: Self) {
        self.events += more.events;
        self.deliveries += more.deliveries;
        self.attempts += more.attempts;
        self.bytes += more.bytes;
    }
}

wire! {
    pub struct Usage {
        pub application_id: AppId,
        pub client_id: String,
        /// Such as `2026-03` or `2026-03-14`, in UTC.
        pub period: String,
        #[serde(flatten)]
        pub counts: UsageCounts,
    }
}

parameters! {
    pub struct UsageFilter {
        /// It starts with the period that holds this time: unless given, last month, or the month in which an earlier `until` ends it.
        pub since: Option<Timestamp>,
        /// It ends with the period that starts before this time.
        pub until: Option<Timestamp>,
        /// `month` unless given.
        pub period: Option<Period>,
    }
}
