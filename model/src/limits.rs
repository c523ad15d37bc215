//! The published limits.

use std::{ops::RangeInclusive, time::Duration};

pub const HEAD_BYTES: usize = 64 << 10;
pub const EVENT_BYTES: usize = 1 << 20;
pub const BATCH_BYTES: usize = 8 << 20;
/// Of a request to a source. It is the most that GitHub sends.
pub const INBOUND_BYTES: usize = 25 << 20;
pub const REQUEST_BYTES: usize = 256 << 10;
pub const RESPONSE_BYTES: usize = 8 << 10;
pub const JSON_DEPTH: usize = 100;
pub const FILTER_BYTES: usize = 4 << 10;
pub const FILTER_DEPTH: usize = 10;
pub const TEMPLATE_BYTES: usize = 16 << 10;
pub const RENDERED_BYTES: usize = 1 << 20;
pub const METADATA_BYTES: usize = 4 << 10;
pub const LOGO_BYTES: usize = 100 << 10;
pub const PEM_BYTES: usize = 32 << 10;
pub const FEED_PAGE_BYTES: usize = 8 << 20;

pub const NAME_CHARS: usize = 255;
pub const ALIAS_CHARS: usize = 256;
pub const DESCRIPTION_CHARS: usize = 1000;
pub const URL_CHARS: usize = 2048;
pub const HEADER_VALUE_CHARS: usize = 4096;
pub const SECRET_CHARS: RangeInclusive<usize> = 16..=256;
pub const PASSWORD_CHARS: RangeInclusive<usize> = 10..=1024;

pub const ENDPOINTS: i64 = 1000;
pub const EVENT_TYPES: i64 = 5000;
/// Of one endpoint, waiting or running.
pub const RECOVERIES: usize = 100;
pub const SUBSCRIPTIONS: usize = 500;
pub const HEADERS: usize = 20;
pub const RETRY_WAITS: usize = 50;
pub const ALERT_EMAILS: usize = 5;
pub const APPLICATIONS_OF_A_USER: usize = 1000;
pub const BATCH_EVENTS: usize = 1000;
pub const BATCH_DELIVERIES: usize = 10_000;
pub const SOURCES: usize = 100;
/// The items of one request to a source, or the fields of its form.
pub const INBOUND_ITEMS: usize = 10_000;
pub const INBOUND_DELIVERIES: usize = 100_000;
/// How many of a source's are kept.
pub const REFUSALS: usize = 50;
pub const TESTS_A_MINUTE: i64 = 30;
pub const PREVIEWS_A_MINUTE: i64 = 300;
pub const ENDPOINT_CHANNELS: usize = 100;
pub const EVENT_CHANNELS: usize = 10;
/// Of one application, on one process.
pub const WAITING_READERS: usize = 20;
pub const FEED_WAIT_SECONDS: RangeInclusive<f64> = 0.0..=30.0;

pub const IN_FLIGHT: RangeInclusive<i64> = 1..=256;
pub const RATE: RangeInclusive<f64> = 0.01..=100_000.0;
pub const MONTHLY_DELIVERIES: RangeInclusive<i64> = 0..=1_000_000_000_000;
/// Up to ten years.
pub const RETENTION_SECONDS: RangeInclusive<i64> = 1..=315_360_000;
pub const OVERLAP_SECONDS: RangeInclusive<f64> = 0.0..=604_800.0;
pub const PORTAL_SECONDS: RangeInclusive<f64> = 1.0..=604_800.0;
pub const PAGE: RangeInclusive<i64> = 1..=250;
pub const DEFAULT_PAGE: i64 = 50;

/// Counts shown on lists stop just past this.
pub const COUNTED: i64 = 10_000;
/// How long after its end a portal visit still points to its `return_url`.
pub const WAY_BACK: Duration = crate::DAY.saturating_mul(7);

/// Of an OpenAPI document that is sent to the server. `apply` reads one of any size.
pub const DOCUMENT_BYTES: usize = 2 << 20;
