use std::fmt;

text_enum! {
    /// Why a request was refused. Programs may rely on these.
    Code {
        MalformedJson = "malformed_json",
        Unauthenticated = "unauthenticated",
        SecondFactorNeeded = "second_factor_needed",
        BadSignature = "bad_signature",
        Stale = "stale",
        Unsigned = "unsigned",
        Forbidden = "forbidden",
        Suspended = "suspended",
        NotFound = "not_found",
        MethodNotAllowed = "method_not_allowed",
        RequestTimeout = "request_timeout",
        AlreadyDelivered = "already_delivered",
        AlreadyExists = "already_exists",
        AlreadySent = "already_sent",
        BuiltInApplication = "built_in_application",
        DeliveryDisabled = "delivery_disabled",
        EndpointInactive = "endpoint_inactive",
        IdempotencyConflict = "idempotency_conflict",
        InFlight = "in_flight",
        InUse = "in_use",
        LastOwner = "last_owner",
        NotPending = "not_pending",
        RotationInProgress = "rotation_in_progress",
        SetByFile = "set_by_file",
        Waiting = "waiting",
        CursorExpired = "cursor_expired",
        LinkExpired = "link_expired",
        TooLarge = "too_large",
        Invalid = "invalid",
        LimitReached = "limit_reached",
        UrlNotAllowed = "url_not_allowed",
        RateLimited = "rate_limited",
        Internal = "internal",
        Overloaded = "overloaded",
        Unavailable = "unavailable",
    }
}

impl Code {
    const fn status_and_title(self) -> (u16, &'static str) {
        match self {
            Self::MalformedJson => (400, "The body is not JSON"),
            Self::Unauthenticated => (401, "Not authenticated"),
            Self::SecondFactorNeeded => (401, "A second factor is needed"),
            Self::BadSignature => (401, "The signature does not match"),
            Self::Stale => (401, "The signature is too old"),
            Self::Unsigned => (401, "The request is not signed"),
            Self::Forbidden => (403, "Not allowed"),
            Self::Suspended => (403, "The application is suspended"),
            Self::NotFound => (404, "Not found"),
            Self::MethodNotAllowed => (405, "Method not allowed"),
            Self::RequestTimeout => (408, "The request did not arrive whole"),
            Self::AlreadyDelivered => (409, "Already delivered"),
            Self::AlreadyExists => (409, "Already exists"),
            Self::AlreadySent => (409, "The endpoint already has a delivery of this event"),
            Self::BuiltInApplication => (409, "This application is built in"),
            Self::DeliveryDisabled => (409, "This server is not delivering"),
            Self::EndpointInactive => (409, "The endpoint is off"),
            Self::IdempotencyConflict => (409, "The idempotency key was used for another event"),
            Self::InFlight => (409, "An attempt is being made"),
            Self::InUse => (409, "It is in use"),
            Self::NotPending => (409, "The delivery is not pending"),
            Self::Waiting => (409, "It waits for an earlier delivery"),
            Self::CursorExpired => (410, "The cursor is too old"),
            Self::LastOwner => (409, "This is the last owner"),
            Self::RotationInProgress => (409, "A rotation is in progress"),
            Self::SetByFile => (409, "The policy file sets this field"),
            Self::LinkExpired => (410, "This link no longer works"),
            Self::TooLarge => (413, "The body is too large"),
            Self::Invalid => (422, "A value is not valid"),
            Self::LimitReached => (422, "A limit is reached"),
            Self::UrlNotAllowed => (422, "The URL is not allowed"),
            Self::RateLimited => (429, "Too many requests"),
            Self::Internal => (500, "Internal error"),
            Self::Overloaded => (503, "Too many publishes are waiting"),
            Self::Unavailable => (503, "Not available right now"),
        }
    }
}

wire! {
    /// A refusal, as an RFC 9457 problem document.
    pub struct Problem {
        pub status: u16,
        pub title: String,
        pub code: Code,
        /// What went wrong, and what to do about it.
        pub detail: String,
        /// The field at fault, such as `events[3].type`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub field: Option<String>,
        /// Seconds, where it is sooner than is usual for the status.
        #[serde(skip)]
        pub retry_after: Option<u16>,
    }
}

pub type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let (status, title) = code.status_and_title();
        Self {
            status,
            title: title.into(),
            code,
            detail: detail.into(),
            field: None,
            retry_after: None,
        }
    }

    pub fn invalid(field: &str, detail: impl Into<String>) -> Self {
        Self::new(Code::Invalid, detail).at(field)
    }

    pub fn not_found(noun: &str) -> Self {
        Self::new(
            Code::NotFound,
            format!("There is no such {noun} here. Check its id; it may have been deleted."),
        )
    }

    /// `part` names the stored setting, such as "the policy's overrides".
    pub fn unreadable(part: &str) -> Self {
        Self::new(
            Code::Unavailable,
            format!("This server cannot read {part}. Tell its operator."),
        )
    }

    pub fn suspended() -> Self {
        Self::new(
            Code::Suspended,
            "Nothing is sent, added or edited until the suspension is lifted. Events are kept, and go then.",
        )
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(Code::Forbidden, detail)
    }

    #[must_use]
    pub fn at(self, field: &str) -> Self {
        Self {
            field: Some(field.into()),
            ..self
        }
    }

    /// Names the field by its place in `parent`.
    #[must_use]
    pub fn within(self, parent: &str) -> Self {
        let field = self
            .field
            .as_ref()
            .map_or_else(|| parent.into(), |field| format!("{parent}.{field}"));
        self.at(&field)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(formatter, "{field}: {}", self.detail),
            None => formatter.write_str(&self.detail),
        }
    }
}

impl std::error::Error for Problem {}

/// The cause goes to the log alone, since it may describe the store to someone who should not know it.
#[cfg(feature = "server")]
impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        tracing::error!(%error, "a database call failed");
        match error {
            Database(_) | Io(_) | PoolClosed | PoolTimedOut | Protocol(_) | Tls(_) => Self::new(
                Code::Unavailable,
                "The database is out of reach or cannot be written. Try again shortly.",
            ),
            _ => Self::new(
                Code::Internal,
                "The server could not read its store. Its log has the cause.",
            ),
        }
    }
}
