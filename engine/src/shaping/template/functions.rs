//! What a template can do with a value. Each pays for the bytes that it reads before it reads them,
//! and makes no more than a few times as many, so the budget bounds memory too.

use std::{borrow::Cow, cmp::Ordering};

use crate::shaping::{
    Budget, Exhausted,
    document::Node,
    value::{Value, count_children},
};

pub(super) enum Function {
    ToJson,
    Upper,
    Lower,
    Length,
    Trim,
    /// Keeps text from ending a block of code in Markdown.
    NoBackticks,
    First,
    Last,
    Join(String),
    Truncate(usize),
    IsDefined,
    IsNone,
}

impl Function {
    pub fn apply<'a>(&self, input: Value<'a>, budget: &mut Budget) -> Result<Value<'a>, Exhausted> {
        let text = match self {
            Self::IsDefined => return Ok(Value::Bool(!matches!(input, Value::Absent))),
            Self::IsNone => return Ok(Value::Bool(matches!(input, Value::Null))),
            Self::Length => return length(input, budget).map(number),
            Self::First => return element(&input, 0, budget),
            Self::Last => return element(&input, -1, budget),
            Self::ToJson => json_of(input, budget)?,
            Self::Upper => recase(input, str::to_uppercase, budget)?.into(),
            Self::Lower => recase(input, str::to_lowercase, budget)?.into(),
            Self::Trim => text_of(input, budget)?.trim().to_owned().into(),
            Self::NoBackticks => text_of(input, budget)?.replace('`', "'").into(),
            Self::Truncate(most) => truncate(text_of(input, budget)?, *most),
            Self::Join(separator) => match input {
                Value::List(list) => join(list, separator, budget)?.into(),
                other => text_of(other, budget)?,
            },
        };
        Ok(Value::Text(text))
    }
}

pub(super) fn number(count: usize) -> Value<'static> {
    Value::Number(count.to_string().into())
}

/// What `{{ value }}` writes, before it is escaped.
pub(super) fn text_of<'a>(
    value: Value<'a>,
    budget: &mut Budget,
) -> Result<Cow<'a, str>, Exhausted> {
    let text = match value {
        Value::Absent | Value::Null | Value::Event(_) => "".into(),
        Value::Bool(true) => "true".into(),
        Value::Bool(false) => "false".into(),
        Value::Number(text) | Value::Text(text) => text,
        Value::List(node) | Value::Object(node) => node.json().into(),
    };
    budget.spend_on_bytes(text.len())?;
    Ok(text)
}

fn json_of<'a>(value: Value<'a>, budget: &mut Budget) -> Result<Cow<'a, str>, Exhausted> {
    match value {
        Value::Absent | Value::Null => Ok("null".into()),
        Value::Text(_) => {
            let text = text_of(value, budget)?;
            let controls = text.bytes().filter(u8::is_ascii_control).count();
            budget.spend_on_bytes(controls * r"\u0000".len())?;
            Ok(serde_json::Value::from(text).to_string().into())
        }
        _ => text_of(value, budget),
    }
}

pub(super) fn is_true(value: &Value<'_>, budget: &mut Budget) -> Result<bool, Exhausted> {
    Ok(match value {
        Value::Absent | Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(_) => {
            value.compare(&Value::Number("0".into()), budget)? != Some(Ordering::Equal)
        }
        Value::Text(text) => !text.is_empty(),
        Value::List(node) | Value::Object(node) => node.children().next().is_some(),
        Value::Event(_) => true,
    })
}

pub(super) fn index<'a>(
    owner: &Value<'a>,
    key: &Value<'_>,
    budget: &mut Budget,
) -> Result<Value<'a>, Exhausted> {
    match key {
        Value::Text(name) => owner.field(name, budget),
        Value::Number(place) => place
            .parse()
            .map_or(Ok(Value::Absent), |place| element(owner, place, budget)),
        _ => Ok(Value::Absent),
    }
}

/// A negative place counts from the end.
fn element<'a>(
    list: &Value<'a>,
    place: isize,
    budget: &mut Budget,
) -> Result<Value<'a>, Exhausted> {
    let Value::List(list) = list else {
        return Ok(Value::Absent);
    };
    let start = if place < 0 {
        count_children(*list, budget)?
    } else {
        0
    };
    let Some(place) = start.checked_add_signed(place) else {
        return Ok(Value::Absent);
    };
    for (at, element) in list.children().enumerate() {
        budget.spend(1)?;
        if at == place {
            return Value::of(element, budget);
        }
    }
    Ok(Value::Absent)
}

pub(super) fn contains(
    whole: &Value<'_>,
    part: &Value<'_>,
    budget: &mut Budget,
) -> Result<bool, Exhausted> {
    match (whole, part) {
        (Value::List(list), _) => part.is_among(*list, budget),
        (Value::Object(object), Value::Text(key)) => Ok(object.member(key, budget)?.is_some()),
        (Value::Text(whole), Value::Text(part)) => {
            budget.spend_on_bytes(whole.len() + part.len())?;
            Ok(whole.contains(&**part))
        }
        _ => Ok(false),
    }
}

fn length(value: Value<'_>, budget: &mut Budget) -> Result<usize, Exhausted> {
    match value {
        Value::List(list) => count_children(list, budget),
        Value::Object(object) => Ok(count_children(object, budget)? / 2),
        other => Ok(text_of(other, budget)?.chars().count()),
    }
}

fn recase(
    value: Value<'_>,
    convert: fn(&str) -> String,
    budget: &mut Budget,
) -> Result<String, Exhausted> {
    let text = text_of(value, budget)?;
    if !text.is_ascii() {
        // Each character is looked up in a table.
        budget.spend(text.len())?;
    }
    Ok(convert(&text))
}

/// At most this many characters, of which the last is then an ellipsis.
fn truncate(text: Cow<'_, str>, most: usize) -> Cow<'_, str> {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text,
    }
}

fn join(list: Node<'_>, separator: &str, budget: &mut Budget) -> Result<String, Exhausted> {
    let mut joined = String::new();
    for (place, element) in list.children().enumerate() {
        if place > 0 {
            budget.spend_on_bytes(separator.len())?;
            joined.push_str(separator);
        }
        joined.push_str(&text_of(Value::of(element, budget)?, budget)?);
    }
    Ok(joined)
}
