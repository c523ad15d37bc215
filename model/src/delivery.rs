use std::{collections::BTreeMap, fmt, ops::RangeInclusive, str::FromStr};

use crate::{AppId, Code, DeliveryId, EndpointId, EventId, Timestamp};

/// What stands in for a header value that the reader may not see.
pub const HIDDEN: &str = "[hidden]";

/// It ends the `error_detail` of a message that a queue or a store can never take.
pub const UNFIT_ADVICE: &str = "The service can never take this message, so it is abandoned. Raise its limit, or reshape the message with a template, and replay.";

text_enum! {
    DeliveryStatus {
        /// Waiting for an attempt, or in one.
        Pending = "pending",
        Delivered = "delivered",
        /// The schedule ran out, nothing could be sent, or somebody gave it up.
        Abandoned = "abandoned",
        /// The event came while the endpoint was off, or past the monthly limit.
        Missed = "missed",
    }
}

impl DeliveryStatus {
    /// Whether it has ended without arriving.
    pub fn is_lost(self) -> bool {
        matches!(self, Self::Abandoned | Self::Missed)
    }
}

text_enum! {
    AttemptError {
        Status = "status",
        Redirect = "redirect",
        Timeout = "timeout",
        Dns = "dns",
        Connect = "connect",
        Tls = "tls",
        Blocked = "blocked",
        Protocol = "protocol",
        /// Hookpost's own fault. It uses no schedule and counts as no failure.
        Interrupted = "interrupted",
        /// The endpoint's template gave no body. Nothing was sent, and it counts as no failure.
        Template = "template",
        /// No OAuth2 token could be had.
        Auth = "auth",
        /// The event's body was erased. Nothing was sent, and it counts as no failure.
        Erased = "erased",
        /// The endpoint's filter could not decide. Nothing was sent, and it counts as no failure.
        Filter = "filter",
        /// A queue or a store has refused it. The detail has the service's own code.
        Rejected = "rejected",
    }
}

impl AttemptError {
    /// There was nothing to send, and a retry would find no more.
    pub fn is_lack_of_a_body(self) -> bool {
        matches!(self, Self::Template | Self::Erased)
    }

    /// Whether it says anything about the receiver.
    pub fn is_the_receivers(self) -> bool {
        !matches!(self, Self::Interrupted | Self::Filter) && !self.is_lack_of_a_body()
    }
}

text_enum! {
    /// The `error_detail` of the TLS failures that have a cure of their own.
    TlsFault {
        Expired = "The certificate has expired.",
        NotYetValid = "The certificate is not valid yet.",
        WrongName = "The certificate is for another host name.",
        UnknownIssuer = "The certificate comes from an unknown issuer.",
        SelfSignedAuthority = "The certificate is self-signed, and marked as an authority's.",
        VersionOne = "The certificate is of version 1, which cannot name a host.",
        NoSharedCipher = "The receiver accepts none of the ciphers or TLS versions on offer.",
        ClientCertificateRequired = "The receiver demands a client certificate.",
        ClientCertificateRefused = "The receiver refuses the client certificate.",
        Renegotiation = "The receiver asks for a client certificate by renegotiation, as IIS does, and needs clientcertnegotiation=enable.",
    }
}

text_enum! {
    /// Why a process cannot send to anybody. It is no receiver's failure.
    EgressFault {
        ProxyUnreachable = "proxy_unreachable",
        ProxyRefused = "proxy_refused",
        OutOfFiles = "out_of_files",
    }
}

impl EgressFault {
    /// The cause and its cure, for the operator.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::ProxyUnreachable => {
                "The egress proxy cannot be reached. Check that it runs, and HOOKPOST_PROXY_URL."
            }
            Self::ProxyRefused => {
                "The egress proxy answers 407. Check the user and password in HOOKPOST_PROXY_URL."
            }
            Self::OutOfFiles => "Hookpost has run out of open files. Raise its limit (ulimit -n).",
        }
    }
}

text_enum! { Trigger {
        Schedule = "schedule",
        Replay = "replay",
        Probe = "probe",
        Test = "test",
    }
}

record! {
    /// One event on its way to one endpoint.
    pub struct Delivery {
        pub id: DeliveryId,
        pub application_id: AppId,
        pub event_id: EventId,
        pub event_type: String,
        pub subject: Option<String>,
        pub webhook_id: EndpointId,
        pub status: DeliveryStatus,
        pub attempts: i64,
        pub response_code: Option<i64>,
        pub error: Option<AttemptError>,
        pub test: bool,
        /// Somebody abandoned it, or erased its body, so it does not count as lost.
        pub given_up: bool,
        /// At an ordered endpoint, the earlier delivery that it waits for.
        pub waiting_for: Option<DeliveryId>,
        /// Null in every status but `pending`, and while it waits for another or for a new template.
        pub next_retry_at: Option<Timestamp>,
        pub last_attempt_at: Option<Timestamp>,
        pub created_at: Timestamp,
    }
}

wire! {
    /// One HTTP request of a delivery.
    pub struct Attempt {
        pub number: i64,
        pub trigger: Trigger,
        pub started_at: Timestamp,
        pub duration_ms: i64,
        pub url: String,
        /// Custom values are hidden, and so are signatures from those who only read.
        pub request_headers: BTreeMap<String, String>,
        pub response_code: Option<i64>,
        pub response_headers: BTreeMap<String, String>,
        /// The first 8 KiB, as text.
        pub response_body: Option<String>,
        pub error: Option<AttemptError>,
        pub error_detail: Option<String>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct Replay {
        /// Send it once more although it was delivered.
        #[serde(default)]
        pub force: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct BulkReplay {
        #[cfg_attr(feature = "server", schema(max_items = 250))]
        pub ids: Vec<DeliveryId>,
        /// Also send those that were delivered.
        #[serde(default)]
        pub force: bool,
    }

    pub struct Replayed {
        pub replayed: i64,
        pub skipped: Vec<Skipped>,
    }

    pub struct Skipped {
        pub id: DeliveryId,
        /// What replaying it alone would have answered.
        pub code: Code,
    }
}

/// One status code, such as `404`, or a class of them, such as `5xx`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResponseCodes {
    Exactly(i64),
    Class(i64),
}

impl ResponseCodes {
    pub fn range(self) -> RangeInclusive<i64> {
        match self {
            Self::Exactly(code) => code..=code,
            Self::Class(class) => class * 100..=class * 100 + 99,
        }
    }
}

impl fmt::Display for ResponseCodes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(code) => code.fmt(formatter),
            Self::Class(class) => write!(formatter, "{class}xx"),
        }
    }
}

impl FromStr for ResponseCodes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let codes = match text.strip_suffix("xx") {
            Some(class) => class
                .parse()
                .ok()
                .filter(|class| (1..=9).contains(class))
                .map(Self::Class),
            None => text.parse().ok().map(Self::Exactly),
        };
        codes.ok_or("use a status code such as 503, or a class such as 5xx")
    }
}

// A client that was generated when this was a number still sends one, which is the same in a query.
travels_as_text!(ResponseCodes, |schema| schema.examples(["5xx"]));

/// One status, or several joined by commas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Statuses(u8);

impl Statuses {
    pub fn iter(self) -> impl Iterator<Item = DeliveryStatus> {
        DeliveryStatus::ALL
            .iter()
            .copied()
            .filter(move |status| self.0 & Self::from(*status).0 != 0)
    }
}

impl From<DeliveryStatus> for Statuses {
    fn from(status: DeliveryStatus) -> Self {
        Self(1 << status as u8)
    }
}

impl fmt::Display for Statuses {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Vec::from_iter(self.iter().map(DeliveryStatus::as_str)).join(","))
    }
}

impl FromStr for Statuses {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim()
            .trim_end_matches(',')
            .split(',')
            .try_fold(Self(0), |Self(others), name| {
                Ok(Self(others | Self::from(name.parse::<DeliveryStatus>()?).0))
            })
    }
}

travels_as_text!(Statuses, |schema| schema.examples(["missed,abandoned"]));

parameters! {
    pub struct DeliveryFilter {
        /// `pending`, `delivered`, `abandoned` or `missed`, or several joined by commas.
        pub status: Option<Statuses>,
        pub webhook_id: Option<EndpointId>,
        #[serde(rename = "type")]
        pub event_type: Option<String>,
        /// The status code of the latest attempt, such as `503`, or its class, such as `5xx`.
        pub response_code: Option<ResponseCodes>,
        /// How the latest attempt failed.
        pub error: Option<AttemptError>,
        pub subject: Option<String>,
        pub source_id: Option<crate::SourceId>,
        /// Its event was published at or after this time.
        pub since: Option<Timestamp>,
        /// Its event was published before this time.
        pub until: Option<Timestamp>,
        /// An event's or a delivery's id, or text in the subject or the payload.
        pub q: Option<String>,
        /// Only tests, or none.
        pub test: Option<bool>,
        /// Whether `subject` matches in any case of the letters A to Z.
        #[serde(default)]
        pub ignore_case: bool,
    }
}

impl Delivery {
    pub fn was_given_up_by_hand(&self) -> bool {
        self.given_up && self.error != Some(AttemptError::Erased)
    }

    /// At an ordered endpoint, a failed render holds its line until the template changes.
    pub fn awaits_template(&self) -> bool {
        self.status == DeliveryStatus::Pending
            && self.next_retry_at.is_none()
            && self.waiting_for.is_none()
    }
}

record! {
    /// An attempt, without its headers and bodies.
    pub struct EndedAttempt {
        pub delivery_id: DeliveryId,
        pub event_id: EventId,
        pub event_type: String,
        pub webhook_id: EndpointId,
        pub number: i64,
        pub trigger: Trigger,
        pub started_at: Timestamp,
        pub duration_ms: i64,
        pub url: String,
        pub response_code: Option<i64>,
        pub error: Option<AttemptError>,
        pub error_detail: Option<String>,
    }
}

wire! {
    pub struct EndedAttempts {
        pub data: Vec<EndedAttempt>,
        pub next_cursor: String,
    }
}

parameters! {
    pub struct Following {
        /// The `next_cursor` of the answer before. Without one, following starts now.
        pub cursor: Option<String>,
    }
}
