//! JSON that can be edited, and keeps the order of its keys and the spelling of its numbers.

use hookpost_model::{Problem, Result, json::RawJson, text};
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::{Value, value::RawValue};

/// A document in JSON or in YAML, as JSON.
pub fn json_of_document(document: &str) -> Result<RawJson> {
    let document = text::without_byte_order_mark(document).replace("\r\n", "\n");
    // YAML has curly brackets too, and needs no quotes in them.
    let is_json = document
        .trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with('"'));
    let json = if is_json {
        document
    } else {
        json_of_yaml(&document)?
    };
    let json = RawJson::parse("document", &json)?;
    if !json.as_str().starts_with('{') {
        return Err(Problem::invalid(
            "document",
            "This holds no fields. Use a JSON object, or a YAML mapping.",
        ));
    }
    json.check_depth("document").map(|()| json)
}

fn json_of_yaml(yaml: &str) -> Result<String> {
    // So that the country `NO` and the postcode `01234` stay text. Only aliases can make more nodes than there are bytes.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_nodes: yaml.len() + 250_000, max_events: 2 * yaml.len() + 1_000_000, enforce_alias_anchor_ratio: false },
    };
    let mut json = Vec::new();
    let read = serde_saphyr::with_deserializer_from_str_with_options(yaml, options, |yaml| {
        serde_transcode::transcode(yaml, &mut serde_json::Serializer::new(&mut json))
            .map_err(serde::de::Error::custom)
    });
    read.map_err(|error| {
        // Some of the parser's messages end with advice for programmers.
        let said = error.to_string();
        let cause = [", set ", "; use "].iter().fold(&*said, |said, advice| {
            said.split(advice).next().unwrap_or(said)
        });
        Problem::invalid(
            "document",
            format!(
                "This is neither JSON nor YAML: {}",
                text::excerpt(cause, 300)
            ),
        )
    })?;
    Ok(String::from_utf8_lossy(&json).into())
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Object(IndexMap<String, Node>),
    List(Vec<Node>),
    Leaf(Box<RawValue>),
}

impl Node {
    /// Its depth must have been checked.
    pub fn read(json: &str) -> serde_json::Result<Self> {
        Ok(match json.as_bytes().first() {
            Some(b'{') => {
                let fields: IndexMap<String, &RawValue> = serde_json::from_str(json)?;
                Self::Object(
                    fields
                        .into_iter()
                        .map(|(name, field)| Ok((name, Self::read(field.get())?)))
                        .collect::<serde_json::Result<_>>()?,
                )
            }
            Some(b'[') => Self::List(
                serde_json::from_str::<Vec<&RawValue>>(json)?
                    .into_iter()
                    .map(|item| Self::read(item.get()))
                    .collect::<Result<_, _>>()?,
            ),
            _ => Self::Leaf(serde_json::from_str(json)?),
        })
    }

    pub fn of(value: impl Into<Value>) -> Self {
        Self::Leaf(
            serde_json::value::to_raw_value(&value.into())
                .expect("a JSON value can be written as JSON"),
        )
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(
            fields
                .into_iter()
                .map(|(name, field)| (name.into(), field))
                .collect(),
        )
    }

    pub fn fields(&self) -> impl Iterator<Item = (&String, &Self)> {
        let fields = if let Self::Object(fields) = self {
            Some(fields)
        } else {
            None
        };
        fields.into_iter().flatten()
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(fields) => fields.get(key),
            Self::List(items) => items.get(key.parse::<usize>().ok()?),
            Self::Leaf(_) => None,
        }
    }

    pub fn text(&self) -> Option<String> {
        let Self::Leaf(leaf) = self else { return None };
        serde_json::from_str(leaf.get()).ok()
    }

    pub fn text_of(&self, key: &str) -> Option<String> {
        self.get(key)?.text()
    }

    pub fn is(&self, json: &str) -> bool {
        matches!(self, Self::Leaf(leaf) if leaf.get() == json)
    }

    /// What a reference such as `#/a/b` points to.
    pub fn at(&self, reference: &str) -> Option<&Self> {
        let pointer = percent_decode_str(reference.strip_prefix("#/")?)
            .decode_utf8()
            .ok()?;
        pointer.split('/').try_fold(self, |node, step| {
            node.get(&step.replace("~1", "/").replace("~0", "~"))
        })
    }
}
