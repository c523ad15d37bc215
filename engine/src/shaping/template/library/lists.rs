//! Counting, joining and ordering items.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;

use super::{objects, prelude::*, texts};

pub fn length<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    Ok(Value::from(match value {
        Value::List(list) => list.count(budget)?,
        Value::Object(object) => object.count(budget)? / 2,
        other => text_of(other, budget)?.chars().count(),
    }))
}

pub fn list<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    if matches!(value, Value::List(_)) {
        return Ok(value.clone());
    }
    let mut list = Made::default();
    for item in Items::of(value, budget)?.iter() {
        list.push(item.value(budget)?, budget)?;
    }
    Ok(list.into_list(budget)?)
}

/// An object counts as the list of its keys.
fn indexable<'a>(value: &Value<'a>, budget: &mut Budget) -> Run<Value<'a>> {
    match value {
        Value::Object(_) => list(value, &[], budget),
        other => Ok(other.clone()),
    }
}

pub fn first<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    access::index(
        &indexable(value, budget)?,
        &Value::Number("0".into()),
        budget,
    )
}

pub fn last<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    access::index(
        &indexable(value, budget)?,
        &Value::Number("-1".into()),
        budget,
    )
}

pub fn reverse<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let backward = [Value::Absent, Value::Absent, Value::Number("-1".into())];
    access::slice(&indexable(value, budget)?, &backward, budget)
}

/// What is no list is written as it is, for a field that holds one value or several.
pub fn join<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let Value::List(list) = value else {
        return texts::string(value, &[], budget);
    };
    let mut joined = String::new();
    for (place, element) in list.children().enumerate() {
        if place > 0 {
            joined += &text_of(&arguments[0], budget)?;
        }
        let part = access::attribute(&element.value(budget)?, &arguments[1], budget)?;
        joined += &text_of(&part, budget)?;
    }
    Ok(joined.into())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Nothing,
    Number(BigDecimal),
    Text(String),
}

/// Each item with what it is ordered by. It pays for the comparisons of one sort.
fn keyed<'a>(
    value: &Value<'a>,
    case_sensitive: &Value<'a>,
    attribute: &Value<'a>,
    budget: &mut Budget,
) -> Run<Vec<(Key, Value<'a>)>> {
    let heeds_case = access::is_true(case_sensitive, budget)?;
    let items = Items::of(value, budget)?;
    let comparisons_each = items.count(budget)?.max(2).ilog2() as usize;
    let mut keyed = Vec::new();
    for item in items.iter() {
        budget.spend_on_bytes(size_of::<(Key, Value<'_>)>())?;
        let item = item.value(budget)?;
        let (key, bytes) = match access::attribute(&item, attribute, budget)? {
            Value::Absent | Value::Null => (Key::Nothing, 0),
            text @ Value::Text(_) => {
                let text = if heeds_case {
                    text
                } else {
                    texts::lower(&text, &[], budget)?
                };
                let text = text_of(&text, budget)?;
                (Key::Text(text.to_string()), text.len())
            }
            number @ (Value::Number(_) | Value::Bool(_)) => (
                Key::Number(Figure::of(&number, budget)?.amount),
                text_of(&number, budget)?.len() + 8,
            ),
            _ => {
                return Err(RenderError::misfit(
                    r#"lists and objects have no order. Name a field, as in attribute="price"."#,
                ));
            }
        };
        budget.spend_on_bytes(bytes * comparisons_each)?;
        budget.spend(comparisons_each)?;
        keyed.push((key, item));
    }
    Ok(keyed)
}

pub fn sort<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let mut keyed = keyed(value, &arguments[1], &arguments[2], budget)?;
    let is_reversed = access::is_true(&arguments[0], budget)?;
    keyed.sort_by(|(one, _), (other, _)| {
        if is_reversed {
            other.cmp(one)
        } else {
            one.cmp(other)
        }
    });
    Ok(Made::list_of(
        keyed.into_iter().map(|(_, item)| item),
        budget,
    )?)
}

pub fn dictsort<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let by = Value::from(usize::from(&*text_of(&arguments[1], budget)? == "value"));
    let pairs = objects::items(value, &[], budget)?;
    sort(
        &pairs,
        &[arguments[2].clone(), arguments[0].clone(), by],
        budget,
    )
}

pub fn unique<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let mut seen = BTreeSet::new();
    let keyed = keyed(value, &arguments[0], &arguments[1], budget)?.into_iter();
    let firsts = keyed.filter_map(|(key, item)| seen.insert(key).then_some(item));
    Ok(Made::list_of(firsts, budget)?)
}

pub fn min<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let keyed = keyed(value, &arguments[0], &arguments[1], budget)?.into_iter();
    let least = keyed
        .filter(|(key, _)| *key != Key::Nothing)
        .min_by(|(one, _), (other, _)| one.cmp(other));
    Ok(least.map_or(Value::Absent, |(_, item)| item))
}

/// Of several, the first.
pub fn max<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let keyed = keyed(value, &arguments[0], &arguments[1], budget)?.into_iter();
    let greatest = keyed.min_by(|(one, _), (other, _)| other.cmp(one));
    Ok(greatest.map_or(Value::Absent, |(_, item)| item))
}
