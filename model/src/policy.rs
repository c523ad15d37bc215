use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{DAY, Number, Problem, Result, limits, text, unreadable};

/// The gap between probes doubles, up to this many times the first.
const LONGEST_PROBE_FACTOR: u32 = 60;

text_enum! {
    SignatureScheme {
        Timestamped = "timestamped",
        Body = "body",
    }
}

wire! {
    /// How events are signed, retried and given up on.
    pub struct Policy {
        /// What the names of Hookpost's headers start with.
        pub header_prefix: String,
        /// Seconds from the end of one attempt to the next.
        pub retry_waits: Vec<Number>,
        /// Each wait grows by a random share of up to this, from 0 to 1.
        pub jitter: Number,
        pub timeout_seconds: Number,
        /// If false, a 4xx other than 429 abandons a delivery at once.
        pub retry_client_errors: bool,
        /// Failed attempts in a row that switch an endpoint off. 0: never.
        #[cfg_attr(feature = "server", schema(format = Int64, maximum = 4_294_967_295_u32))]
        pub deactivate_after: u32,
        /// Whether a 410 switches an endpoint off at once.
        pub deactivate_on_gone: bool,
        /// Seconds until an endpoint that failures switched off is first probed. 0: never.
        pub auto_recover_seconds: Number,
        /// How long both secrets sign after a rotation that names no overlap.
        pub rotation_overlap_seconds: Number,
        pub signature: SignatureScheme,
        /// If false, the body is `data` alone.
        pub envelope: bool,
        /// Seconds that mail about an endpoint is held. It is dropped if the endpoint is well by then.
        pub alert_delay_seconds: Number,
        /// The URL that alert mails point to. It may hold `{client_id}` and `{webhook_id}`. Empty means the
        /// console, or under a brand its `support_url`.
        pub alert_link: String,
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            header_prefix: "Hookpost".into(),
            retry_waits: [30.0, 120.0, 600.0, 1800.0, 7200.0, 21_600.0, 43_200.0]
                .map(Number)
                .into(),
            jitter: Number(0.0),
            timeout_seconds: Number(10.0),
            retry_client_errors: true,
            deactivate_after: 25,
            deactivate_on_gone: false,
            auto_recover_seconds: Number(5.0),
            rotation_overlap_seconds: Number(86_400.0),
            signature: SignatureScheme::Timestamped,
            envelope: true,
            alert_delay_seconds: Number(300.0),
            alert_link: String::new(),
        }
    }
}

impl Policy {
    pub fn timeout(&self) -> Duration {
        self.timeout_seconds.as_duration()
    }

    /// Whether endpoints that failures switched off are probed, and switched on again.
    pub fn heals(&self) -> bool {
        self.auto_recover_seconds.0 > 0.0
    }

    /// The wait before the next probe of an endpoint that has had `probes` of them, if healing is on.
    pub fn probe_gap(&self, probes: i64) -> Option<Duration> {
        let factor = 2u32
            .saturating_pow(probes.clamp(0, u32::MAX.into()) as u32)
            .min(LONGEST_PROBE_FACTOR);
        self.heals()
            .then(|| self.auto_recover_seconds.as_duration() * factor)
    }

    /// This policy with other values for some fields. A null changes nothing, but must name a field.
    pub fn with(mut self, overrides: &Overrides) -> Result<Self> {
        let inherited = self.fields();
        for (field, value) in &overrides.0 {
            let value = if value.is_null() {
                inherited.get(field).unwrap_or(value)
            } else {
                value
            };
            self.set(field, value)?;
        }
        Ok(self)
    }

    /// Every field, by name.
    pub fn fields(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => unreachable!("a policy is a struct of plain values"),
        }
    }

    fn set(&mut self, field: &str, value: &Value) -> Result<()> {
        let seconds = |range| text::seconds(field, read(field, value)?, range);
        match field {
            "header_prefix" => {
                self.header_prefix = header_prefix(field, &read::<String>(field, value)?)?
            }
            "retry_waits" => self.retry_waits = retry_waits(field, read(field, value)?)?,
            "jitter" => self.jitter = Number(text::within(field, read(field, value)?, 0.0..=1.0)?),
            "timeout_seconds" => self.timeout_seconds = seconds(0.1..=60.0)?,
            "retry_client_errors" => self.retry_client_errors = read(field, value)?,
            "deactivate_after" => self.deactivate_after = read(field, value)?,
            "deactivate_on_gone" => self.deactivate_on_gone = read(field, value)?,
            "auto_recover_seconds" => self.auto_recover_seconds = seconds(0.0..=DAY.as_secs_f64())?,
            "rotation_overlap_seconds" => {
                self.rotation_overlap_seconds = seconds(limits::OVERLAP_SECONDS)?
            }
            "signature" => self.signature = read(field, value)?,
            "envelope" => self.envelope = read(field, value)?,
            "alert_delay_seconds" => self.alert_delay_seconds = seconds(0.0..=DAY.as_secs_f64())?,
            "alert_link" => self.alert_link = alert_link(field, &read::<String>(field, value)?)?,
            _ => {
                return Err(Problem::invalid(
                    field,
                    "The policy has no such field. Check its spelling.",
                ));
            }
        }
        Ok(())
    }
}

fn read<T: DeserializeOwned>(field: &str, value: &Value) -> Result<T> {
    T::deserialize(value).map_err(|error| Problem::invalid(field, unreadable::value(&error)))
}

fn header_prefix(field: &str, text: &str) -> Result<String> {
    let prefix = text.trim();
    let well_formed = (1..=32).contains(&prefix.len())
        && prefix
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && prefix.trim_matches('-') == prefix;
    if !well_formed {
        return Err(Problem::invalid(
            field,
            "Use 1 to 32 letters, digits and inner hyphens.",
        ));
    }
    if prefix.eq_ignore_ascii_case("webhook") {
        return Err(Problem::invalid(
            field,
            "Webhook would collide with the Standard Webhooks headers. Pick another.",
        ));
    }
    Ok(prefix.into())
}

fn retry_waits(field: &str, waits: Vec<Number>) -> Result<Vec<Number>> {
    text::count_at_most(field, waits.len(), limits::RETRY_WAITS)?;
    waits
        .into_iter()
        .map(|wait| text::seconds(field, wait, 0.0..=7.0 * DAY.as_secs_f64()))
        .collect()
}

fn alert_link(field: &str, text: &str) -> Result<String> {
    match text.trim() {
        "" => Ok(String::new()),
        link => text::web_link(field, link),
    }
}

/// Some of a policy's fields. In a change, a null field goes back to what it inherits.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Overrides(pub Map<String, Value>);

impl Overrides {
    /// Fields that only a later release knows are left out.
    pub fn from_stored(json: &str) -> serde_json::Result<Self> {
        let mut stored: Map<String, Value> = serde_json::from_str(json)?;
        if !stored.is_empty() {
            let known = Policy::default().fields();
            stored.retain(|field, _| known.contains_key(field));
        }
        Ok(Self(stored))
    }

    /// What to store in place of `stored`, whose fields that only a later release knows are kept.
    pub fn stored_over(&self, stored: &str) -> String {
        let known = Policy::default().fields();
        let mut fields: Map<String, Value> = serde_json::from_str(stored).unwrap_or_default();
        fields.retain(|field, _| !known.contains_key(field));
        fields.extend(self.0.clone());
        Value::Object(fields).to_string()
    }

    /// These overrides after a change, each checked and in its clean form.
    pub fn changed_by(mut self, change: &Self) -> Result<Self> {
        let mut clean = Policy::default().with(change)?.fields();
        for (field, value) in &change.0 {
            match clean.remove(field).filter(|_| !value.is_null()) {
                Some(value) => self.0.insert(field.clone(), value),
                None => self.0.remove(field),
            };
        }
        Ok(self)
    }
}

wire! {
    /// Where the instance's policy does not follow the defaults.
    pub struct InstanceOverrides {
        pub overrides: Overrides,
        /// The fields that `HOOKPOST_POLICY_FILE` sets, which nothing else can change.
        pub set_by_file: Vec<String>,
    }
}

column!(Overrides, String, |text| Ok(Self::from_stored(&text)?));

#[cfg(feature = "server")]
impl utoipa::PartialSchema for Overrides {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::{
            ObjectBuilder, OneOfBuilder, RefOr, Schema, Type, schema::AdditionalProperties,
        };
        let mut overrides = ObjectBuilder::new()
            .description(Some(
                "Some of a policy's fields. In a change, a null field inherits again.",
            ))
            .additional_properties(Some(AdditionalProperties::FreeForm(false)))
            .examples([serde_json::json!({ "retry_waits": [5, 60, 600], "jitter": 0.1 })]);
        if let RefOr::T(Schema::Object(policy)) = <Policy as utoipa::PartialSchema>::schema() {
            for (field, schema) in policy.properties {
                let null = ObjectBuilder::new().schema_type(Type::Null);
                overrides = overrides.property(field, OneOfBuilder::new().item(schema).item(null));
            }
        }
        overrides.into()
    }
}

#[cfg(feature = "server")]
impl utoipa::ToSchema for Overrides {}
