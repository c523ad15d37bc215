use crate::{
    AppId, Code, Delivery, EndpointId, EventId, Names, Problem, Result, Timestamp, channels,
    event_type, json::RawJson, limits, text,
};

record! {
    pub struct Event {
        pub id: EventId,
        pub application_id: AppId,
        #[serde(rename = "type")]
        pub event_type: String,
        pub timestamp: Timestamp,
        pub subject: Option<String>,
        pub channels: Names,
        /// What a compatible API calls it, if its publisher named it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub alias: Option<String>,
        /// The source that took it in, unless it was published.
        pub source_id: Option<crate::SourceId>,
        /// How many endpoints were subscribed, those that were off included.
        pub delivery_count: i64,
        pub created_at: Timestamp,
    }
}

wire! {
    pub struct EventDetail {
        #[serde(flatten)]
        pub event: Event,
        /// The exact bytes that receivers get.
        pub body: String,
        pub deliveries: Vec<Delivery>,
    }

    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"type": "user.created", "data": {"id": 7}}))))]
    pub struct NewEvent {
        #[serde(rename = "type")]
        pub event_type: String,
        /// An object. Receivers get it byte for byte.
        pub data: RawJson,
        /// Your own id for the person or thing concerned.
        pub subject: Option<String>,
        /// Up to 10. An endpoint with channels gets the event only if it shares one.
        pub channels: Option<Vec<String>>,
        /// When it happened: now, unless given.
        pub timestamp: Option<Timestamp>,
        /// The same key gives the first event again. A single publish may send it as `Idempotency-Key` instead.
        pub idempotency_key: Option<String>,
        /// An id or a client id, in place of the request's own application. The key must be able to publish to it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub application: Option<String>,
        /// No other event of the application may have it.
        #[serde(skip)]
        pub alias: Option<String>,
        #[serde(skip)]
        pub body: BodyForm,
        /// After this long its body is emptied, once none of its deliveries is pending.
        #[serde(skip)]
        pub body_lasts: Option<std::time::Duration>,
        #[serde(skip)]
        pub origin: Option<Box<crate::Origin>>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewEvents {
        #[cfg_attr(feature = "server", schema(max_items = 1000))]
        pub events: Vec<NewEvent>,
    }

    pub struct Erased {
        /// How many events were deleted.
        pub deleted: i64,
        /// The subject's events that `keep_pending` kept.
        pub spared: i64,
    }

    #[serde(deny_unknown_fields)]
    pub struct SendTo {
        pub webhook_id: EndpointId,
    }
}

/// What an event's receivers get.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum BodyForm {
    /// The data, in the envelope if the policy has one.
    #[default]
    Usual,
    Bare,
    /// Any text. The data is what filters and templates see of it.
    Verbatim(String),
}

/// What an event was published with.
pub enum Content {
    Data(RawJson),
    /// It is no JSON object.
    Text(String),
    Erased,
}

impl NewEvent {
    pub fn new(event_type: impl Into<String>, data: RawJson) -> Self {
        Self {
            event_type: event_type.into(),
            data,
            subject: None,
            channels: None,
            timestamp: None,
            idempotency_key: None,
            application: None,
            alias: None,
            body: BodyForm::Usual,
            body_lasts: None,
            origin: None,
        }
    }

    pub fn verbatim(event_type: impl Into<String>, text: String) -> Self {
        let data = RawJson::object_in(&text).unwrap_or_else(|| serde_json::Value::Null.into());
        Self {
            body: BodyForm::Verbatim(text),
            ..Self::new(event_type, data)
        }
    }

    /// The bytes that were published.
    pub fn content(&self) -> &str {
        match &self.body {
            BodyForm::Verbatim(text) => text,
            BodyForm::Usual | BodyForm::Bare => self.data.as_str(),
        }
    }

    /// The digest of the provider's id for it.
    pub fn receipt(&self) -> Option<Vec<u8>> {
        self.origin.as_ref()?.digest.map(Vec::from)
    }

    pub fn channels(&self) -> &[String] {
        self.channels.as_deref().unwrap_or_default()
    }

    /// The event as it is stored, or the first thing wrong with it.
    pub fn checked(self) -> Result<Self> {
        let event_type = event_type::name("type", &self.event_type)?;
        if self.content().len() > limits::EVENT_BYTES {
            return Err(Problem::new(Code::TooLarge, "One event may be at most 1 MiB.").at("data"));
        }
        if !matches!(self.body, BodyForm::Verbatim(_)) {
            self.data.check_object("data")?;
        }
        Ok(Self {
            event_type,
            channels: Some(channels(self.channels(), limits::EVENT_CHANNELS)?.0),
            subject: self
                .subject
                .map(|subject| text::line("subject", &subject))
                .transpose()?,
            idempotency_key: self
                .idempotency_key
                .map(|key| text::line("idempotency_key", &key))
                .transpose()?,
            alias: self.alias.as_deref().map(text::alias).transpose()?,
            ..self
        })
    }
}

parameters! {
    pub struct EventFilter {
        #[serde(rename = "type")]
        pub event_type: Option<String>,
        pub subject: Option<String>,
        pub source_id: Option<crate::SourceId>,
        /// Published at or after this time.
        pub since: Option<Timestamp>,
        /// Published before this time.
        pub until: Option<Timestamp>,
        /// An event's or a delivery's id, or text in the subject, the type or the data.
        pub q: Option<String>,
        /// Whether `subject` matches in any case of the letters A to Z.
        #[serde(default)]
        pub ignore_case: bool,
    }

    pub struct Erasure {
        pub subject: String,
        /// Erase in every application, not just this one.
        #[serde(default)]
        pub all_applications: bool,
        /// Spare events that are still on their way, or that healing or a recovery will send.
        #[serde(default)]
        pub keep_pending: bool,
    }
}
