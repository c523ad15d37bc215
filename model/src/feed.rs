use crate::Event;

parameters! {
    pub struct FeedQuery {
        /// The last `next_cursor`, or `now`. Without one, it starts at the oldest event.
        pub cursor: Option<String>,
        /// 50 unless given.
        #[cfg_attr(feature = "server", param(minimum = 1, maximum = 250))]
        pub limit: Option<i64>,
        /// A name, or a pattern such as `user.*`.
        #[serde(rename = "type")]
        pub event_type: Option<String>,
        /// Seconds to wait for a first event.
        #[cfg_attr(feature = "server", param(minimum = 0, maximum = 30))]
        pub wait: Option<f64>,
    }
}

wire! {
    pub struct FeedEvent {
        #[serde(flatten)]
        pub event: Event,
        /// The exact bytes that receivers get.
        pub body: String,
    }
}

wire! {
    /// Oldest first.
    pub struct FeedPage {
        pub data: Vec<FeedEvent>,
        pub next_cursor: String,
    }
}
