//! Counting, joining and ordering items.

use std::collections::BTreeSet;

use super::{
    objects,
    order::{Key, keyed, keyed_in_parts},
    prelude::*,
    texts,
};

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

pub fn sort<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let mut keyed = keyed_in_parts(value, &arguments[1], &arguments[2], budget)?;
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
