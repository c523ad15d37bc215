use std::collections::BTreeMap;

use crate::{DeliveryId, EndpointId, EventId, Timestamp};

/// What stands in for a header value that the reader may not see.
pub const HIDDEN: &str = "[hidden]";

text_enum! {
    DeliveryStatus {
        /// Waiting for an attempt, or in one.
        Pending = "pending",
        Delivered = "delivered",
        /// The schedule ran out.
        Abandoned = "abandoned",
        /// The event came while the endpoint was off.
        Missed = "missed",
    }
}

impl DeliveryStatus {
    /// Whether a recovery would send it again.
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
        NoSharedCipher = "The receiver accepts none of the ciphers or TLS versions on offer.",
        ClientCertificateRequired = "The receiver demands a client certificate.",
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
        pub event_id: EventId,
        pub event_type: String,
        pub webhook_id: EndpointId,
        pub status: DeliveryStatus,
        pub attempts: i64,
        pub response_code: Option<i64>,
        pub error: Option<AttemptError>,
        pub test: bool,
        /// Null in every status but `pending`.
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
}

parameters! {
    pub struct DeliveryFilter {
        pub status: Option<DeliveryStatus>,
        pub webhook_id: Option<EndpointId>,
        #[serde(rename = "type")]
        pub event_type: Option<String>,
        /// The status code of the latest attempt.
        pub response_code: Option<i64>,
        pub subject: Option<String>,
        /// Created at or after this time.
        pub since: Option<Timestamp>,
        /// Created before this time.
        pub until: Option<Timestamp>,
        /// An event's or a delivery's id, or literal text in the payload.
        pub q: Option<String>,
    }
}
