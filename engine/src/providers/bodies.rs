//! From any body to events' `data`, and finding values in that.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hookpost_model::{Code, Problem, Result, SourceOptions, json::RawJson, limits, text};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use super::{Provider, Request};

/// What a body is, given its event's `data`. It is stored by the places of its variants.
#[derive(Serialize, Deserialize)]
pub(super) enum Original {
    /// What stands before the data, and after it.
    Around(String, String),
    Whole(Vec<u8>),
}

/// One event of a request.
pub(super) struct Item<'a> {
    pub request: &'a Request,
    pub options: &'a SourceOptions,
    pub data: &'a RawJson,
}

impl Item<'_> {
    pub fn field(&self, path: &str) -> Option<String> {
        field(self.data.as_str(), path)
    }

    pub fn header(&self, name: &str) -> Option<String> {
        self.request
            .header(name)
            .filter(|value| !value.is_empty())
            .map(String::from)
    }

    /// By an option such as `header:NAME` or `body:PATH`.
    pub fn at(&self, place: Option<&str>) -> Option<String> {
        match place?.split_once(':')? {
            ("header", name) => self.header(name),
            (_, path) => self.field(path),
        }
    }

    /// Where the source's options say that they are.
    pub fn id_and_type(&self) -> (Option<String>, Option<String>) {
        (
            self.at(self.options.id.as_deref()),
            self.at(self.options.event_type.as_deref()),
        )
    }

    /// An event's name, and then its action if it has one.
    pub fn with_action(&self, name: Option<String>) -> Option<String> {
        Some(Vec::from_iter([name?].into_iter().chain(self.field("action"))).join("."))
    }
}

pub(super) fn member<'a>(json: &'a str, step: &str) -> Option<&'a str> {
    let found = match json.trim_start().starts_with('[') {
        true => *serde_json::from_str::<Vec<&RawValue>>(json)
            .ok()?
            .get(step.parse::<usize>().ok()?)?,
        false => serde_json::from_str::<HashMap<String, &RawValue>>(json)
            .ok()?
            .remove(step)?,
    };
    Some(found.get())
}

/// A string that is not empty, or a number as it is written.
pub(super) fn field(json: &str, path: &str) -> Option<String> {
    let found = path.split('.').try_fold(json, member)?;
    let is_number = found.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    let value = if is_number {
        found.into()
    } else {
        serde_json::from_str::<String>(found).ok()?
    };
    (!value.trim().is_empty()).then_some(value)
}

/// None for one with too many.
pub(super) fn form_fields(body: &[u8]) -> Option<Vec<(Cow<'_, str>, Cow<'_, str>)>> {
    let fields = Vec::from_iter(form_urlencoded::parse(body).take(limits::INBOUND_ITEMS + 1));
    (fields.len() <= limits::INBOUND_ITEMS).then_some(fields)
}

/// The `data` of each of a request's events.
pub(super) fn split(request: &Request, provider: &Provider) -> Result<Vec<(RawJson, Original)>> {
    // JSON would take six bytes for each control character.
    let is_plain = |text: &&str| {
        !text
            .bytes()
            .any(|byte| byte < b' ' && !b"\t\r\n".contains(&byte))
    };
    let whole = |data| Ok(vec![(data, Original::Whole(request.body.to_vec()))]);
    let body = str::from_utf8(&request.body).ok();
    if let Some(body) = body
        && let Some(data) = RawJson::object_in(body)
    {
        let start = body.len() - text::without_byte_order_mark(body).trim_start().len();
        let around = Original::Around(
            body[..start].into(),
            body[start + data.as_str().len()..].into(),
        );
        return Ok(vec![(data, around)]);
    }
    let Some(body) = body.filter(is_plain) else {
        return whole(
            json!({ "body": { "base64": BASE64_STANDARD.encode(&request.body) } }).into(),
        );
    };
    if provider.sends_arrays
        && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(body)
    {
        return of_items(&items);
    }
    match form_fields(&request.body)
        .filter(|_| request.is_a_form() && body.contains('=') && !body.starts_with(['[', '{']))
    {
        Some(fields) => {
            let fields = by_name(fields);
            let inner = provider
                .json_field
                .and_then(|name| RawJson::object_in(fields.get(name)?));
            whole(inner.unwrap_or_else(|| json!(fields).into()))
        }
        None => whole(wrapped(body)),
    }
}

/// Commas join the values of a name that stands several times.
fn by_name<'a>(fields: Vec<(Cow<'a, str>, Cow<'a, str>)>) -> BTreeMap<Cow<'a, str>, Cow<'a, str>> {
    let mut joined = BTreeMap::<_, Cow<'_, str>>::new();
    for (name, value) in fields {
        joined
            .entry(name)
            .and_modify(|earlier| earlier.to_mut().extend([",", &value]))
            .or_insert(value);
    }
    joined
}

fn of_items(items: &[&RawValue]) -> Result<Vec<(RawJson, Original)>> {
    if items.len() > limits::INBOUND_ITEMS {
        let detail = format!(
            "It holds {} events, and one request may hold {}.",
            items.len(),
            limits::INBOUND_ITEMS
        );
        return Err(Problem::new(Code::TooLarge, detail));
    }
    let alone = |item: &&RawValue| match RawJson::object_in(item.get()) {
        Some(data) => (data, Original::Around("[".into(), "]".into())),
        None => (
            wrapped(item.get()),
            Original::Whole(format!("[{item}]").into()),
        ),
    };
    Ok(items.iter().map(alone).collect())
}

/// JSON as it is, and other text as a string.
fn wrapped(body: &str) -> RawJson {
    let json = RawJson::parse("body", body).ok();
    let as_json =
        json.and_then(|json| RawJson::object_in(&format!(r#"{{"body":{}}}"#, json.as_str())));
    as_json.unwrap_or_else(|| json!({ "body": body }).into())
}
