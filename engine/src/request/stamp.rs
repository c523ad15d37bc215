//! The headers of a request, and what an attempt keeps of them.

use std::collections::BTreeMap;

use hookpost_model::{
    CustomHeaders, DeliveryId, EventId, HIDDEN, Policy, Secret, Template, Timestamp, VERSION,
};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::custom_headers::{STANDARD_SUFFIXES, is_reserved};
use crate::{signing::Signatures, traces::TraceParent};

/// Ours, and `host`, `accept` and `accept-encoding`.
const USUAL_HEADERS: usize = 12;

/// What the store knows about an attempt without any help.
pub(crate) struct Facts<'a> {
    pub event: EventId,
    pub event_type: &'a str,
    pub delivery: DeliveryId,
    pub attempt: i64,
    pub test: bool,
}

/// The rest of what an attempt's headers were made from. It is stored without the names of its
/// fields, so their order and their types must stay.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub version: String,
    #[serde(with = "usual_as_empty")]
    pub prefix: String,
    pub signatures: Signatures,
    pub custom_names: Vec<String>,
    /// The version of the template that made the body, and the content type that was sent.
    pub template: Option<(i64, String)>,
    pub trace: Option<String>,
    pub twin_prefix: Option<String>,
}

/// No prefix is empty, and nearly every attempt has this one.
mod usual_as_empty {
    use serde::{Deserialize, Deserializer, Serializer};

    /// Part of the stored format, whatever the policy's default becomes.
    const USUAL: &str = "hookpost";

    pub fn serialize<S: Serializer>(prefix: &str, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(if prefix == USUAL { "" } else { prefix })
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        let stored = <&str>::deserialize(deserializer)?;
        Ok(if stored.is_empty() { USUAL } else { stored }.into())
    }
}

impl Stamp {
    /// Signs a body. `secrets` is never empty, and has the oldest last.
    pub fn sign(
        policy: &Policy,
        secrets: &[&Secret],
        event: EventId,
        body: &[u8],
        at: Timestamp,
    ) -> Self {
        Self {
            version: VERSION.into(),
            prefix: policy.header_prefix.to_ascii_lowercase(),
            signatures: Signatures::of(
                body,
                &event.to_string(),
                secrets,
                policy.signature,
                at.seconds(),
            ),
            custom_names: Vec::new(),
            template: None,
            trace: None,
            twin_prefix: None,
        }
    }

    /// The headers to send. The stamp notes which custom ones are among them.
    pub fn headers(&mut self, facts: &Facts<'_>, custom: &CustomHeaders) -> HeaderMap {
        if custom
            .keys()
            .any(|name| name.eq_ignore_ascii_case(TraceParent::HEADER))
        {
            self.trace = None;
        }
        let mut headers = HeaderMap::with_capacity(USUAL_HEADERS + custom.len());
        let mut add = |name: &str, value: &str| {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            {
                headers.insert(name, value);
            }
        };
        self.for_each_own(facts, &mut add);
        // A name that was free when it was saved may be ours under today's prefix.
        for (name, value) in custom
            .iter()
            .filter(|(name, _)| !is_reserved(name, &self.prefix, self.twin_prefix.as_deref()))
        {
            add(name, value.expose());
            self.custom_names.push(name.to_ascii_lowercase());
        }
        headers
    }

    /// Notes a further header, whose value the log never shows.
    pub fn note_hidden(&mut self, name: &HeaderName) {
        self.custom_names.push(name.as_str().into());
    }

    /// The headers that were sent, as the log shows them.
    pub fn shown(&self, facts: &Facts<'_>, with_signatures: bool) -> BTreeMap<String, String> {
        let mut shown: BTreeMap<_, _> = self
            .custom_names
            .iter()
            .map(|name| (name.clone(), HIDDEN.into()))
            .collect();
        self.for_each_own(facts, &mut |name, value| {
            let is_hidden = !with_signatures && name.ends_with("-signature");
            shown.insert(name.into(), if is_hidden { HIDDEN } else { value }.into());
        });
        shown
    }

    /// What goes with a message to a queue or a store.
    pub fn attributes(&self, facts: &Facts<'_>) -> BTreeMap<String, String> {
        let mut attributes = BTreeMap::new();
        self.for_each_own(facts, &mut |name, value| {
            let suffix = name.strip_prefix(&self.prefix);
            if matches!(
                suffix,
                Some("-signature" | "-event-id" | "-event" | "-delivery" | "-test")
            ) {
                attributes
                    .entry(name.into())
                    .or_insert_with(|| value.into());
            }
        });
        attributes
    }

    fn for_each_own(&self, facts: &Facts<'_>, header: &mut dyn FnMut(&str, &str)) {
        let mut name = [&self.prefix, "-signature"].concat();
        let event = facts.event.to_string();
        let of_template = self
            .template
            .as_ref()
            .map(|(_, content_type)| content_type.as_str());
        header(
            "content-type",
            of_template.unwrap_or(Template::USUAL_CONTENT_TYPE),
        );
        header("user-agent", &["Hookpost/", &self.version].concat());
        let mut prefixed = |suffix, value: &str| {
            name.replace_range(self.prefix.len() + 1.., suffix);
            header(&name, value);
        };
        prefixed("signature", &self.signatures.own_header());
        prefixed("event-id", &event);
        prefixed("event", facts.event_type);
        prefixed("delivery", &facts.delivery.to_string());
        prefixed("attempt", &facts.attempt.to_string());
        if facts.test {
            prefixed("test", "true");
        }
        if let Some(trace) = &self.trace {
            header(TraceParent::HEADER, trace);
        }
        let Some(signature) = &self.signatures.standard_header() else {
            return;
        };
        let seconds = self.signatures.seconds.to_string();
        header("webhook-id", &event);
        header("webhook-timestamp", &seconds);
        header("webhook-signature", signature);
        if let Some(twin) = &self.twin_prefix {
            for (suffix, value) in STANDARD_SUFFIXES.iter().zip([&event, &seconds, signature]) {
                header(&[twin, "-", suffix].concat(), value);
            }
        }
    }
}
