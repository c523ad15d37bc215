//! JSON as publishers send it, and the small types that shape ours.

use std::{fmt, marker::PhantomData, ops::Deref, time::Duration};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

use crate::{Problem, Result, limits, unreadable};

/// A JSON value, kept byte for byte.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(value_type = std::collections::BTreeMap<String, serde_json::Value>))]
#[serde(transparent)]
pub struct RawJson(Box<RawValue>);

impl RawJson {
    /// Reads typed or saved text, without the byte-order mark and white space around it.
    pub fn parse(field: &str, text: &str) -> Result<Self> {
        serde_json::from_str(crate::text::without_byte_order_mark(text)).map_err(|error| {
            let advice = unreadable::syntax(&error);
            Problem::invalid(field, format!("This is not JSON. {advice}"))
        })
    }

    /// None, unless the text is an object within the nesting limit.
    pub fn object_in(text: &str) -> Option<Self> {
        let json = Self::parse("data", text).ok()?;
        json.check_object("data").is_ok().then_some(json)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Refuses anything but an object within the nesting limit.
    pub fn check_object(&self, field: &str) -> Result<()> {
        if !self.as_str().starts_with('{') {
            return Err(Problem::invalid(
                field,
                "Use a JSON object, such as {\"id\": 7}.",
            ));
        }
        self.check_depth(field)
    }

    /// Without the space between its tokens.
    #[must_use]
    pub fn compact(self) -> Self {
        let lines = indented(self.as_str());
        let text = String::from_iter(lines.lines().map(str::trim_start));
        RawValue::from_string(text).map_or(self, Self)
    }

    pub fn depth(&self) -> usize {
        depth(self.as_str())
    }

    pub fn check_depth(&self, field: &str) -> Result<()> {
        // Counting is many times quicker, and settles it for most payloads.
        let brackets = self
            .as_str()
            .bytes()
            .filter(|byte| matches!(byte, b'{' | b'['))
            .count();
        if brackets > limits::JSON_DEPTH && depth(self.as_str()) > limits::JSON_DEPTH {
            return Err(Problem::invalid(
                field,
                format!("Nest JSON at most {} levels deep.", limits::JSON_DEPTH),
            ));
        }
        Ok(())
    }
}

impl From<serde_json::Value> for RawJson {
    fn from(value: serde_json::Value) -> Self {
        Self(serde_json::value::to_raw_value(&value).expect("a JSON value can be written as JSON"))
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

column!(RawJson, String, |text| Ok(Self(RawValue::from_string(
    text
)?)));

/// How deeply well-formed JSON nests.
fn depth(json: &str) -> usize {
    let mut deepest = 0;
    let mut open = 0usize;
    let mut in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                bytes.next();
            }
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => {
                open += 1;
                deepest = deepest.max(open);
            }
            b'}' | b']' if !in_string => open = open.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

/// A number that may have a fraction, and is written without one when it has none.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Number(pub f64);

impl Number {
    /// Reads the number as seconds, to the nearest millisecond.
    pub fn as_duration(self) -> Duration {
        Duration::from_millis((self.0 * 1000.0).round() as u64)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        if whole as f64 == self.0 {
            serializer.serialize_i64(whole)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

column!(Number, f64, |number| Ok(Self(number)));

wire! {
    #[derive(Default)]
    pub struct Names(pub Vec<String>);
}

impl Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

column!(Names, String, |text| Ok(serde_json::from_str(&text)?));

/// For a field whose `null` means something other than its absence.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// For a field that holds a struct, which serde would also fill from a list, by position.
pub fn object<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    struct ByName<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for ByName<T> {
        type Value = Option<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a map")
        }

        fn visit_none<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_some<D: Deserializer<'de>>(self, given: D) -> Result<Self::Value, D::Error> {
            given.deserialize_map(self)
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map)).map(Some)
        }
    }

    deserializer.deserialize_option(ByName(PhantomData))
}

/// JSON laid out for reading. Only white space is changed, so that order and numbers stay as they were written.
pub fn indented(json: &str) -> String {
    let mut out = String::new();
    let mut depth = 0usize;
    let mut in_string = false;
    let mut is_escaped = false;
    for c in json.chars() {
        if in_string {
            out.push(c);
            in_string = is_escaped || c != '"';
            is_escaped = !is_escaped && c == '\\';
        } else if !c.is_whitespace() {
            let just_opened = out.ends_with(['{', '[']);
            let closes = matches!(c, '}' | ']');
            depth = (depth + usize::from(just_opened)).saturating_sub(closes.into());
            if just_opened != closes || out.ends_with(',') {
                out.extend(["\n", &"  ".repeat(depth.min(limits::JSON_DEPTH))]);
            }
            out.push(c);
            out.extend((c == ':').then_some(' '));
            in_string = c == '"';
        }
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn indenting_changes_only_the_space_between_tokens() {
        let json = r#"{"z":1.10,"a":{ },"s":"{\",\\","l":[1, []]}"#;
        let expected = "{\n  \"z\": 1.10,\n  \"a\": {},\n  \"s\": \"{\\\",\\\\\",\n  \"l\": [\n    1,\n    []\n  ]\n}";
        assert_eq!(super::indented(json), expected);
    }
}
