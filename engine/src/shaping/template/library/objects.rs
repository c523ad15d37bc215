//! Reading objects, and changing them and lists. What is absent counts as empty.

use super::prelude::*;
use crate::shaping::value::{Child, Container};

pub fn default<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let is_replaced = value.is_nothing()
        || access::is_true(&arguments[1], budget)? && !access::is_true(value, budget)?;
    Ok(if is_replaced { &arguments[0] } else { value }.clone())
}

fn object_in<'a, 'v>(value: &'v Value<'a>) -> Run<Option<&'v Container<'a>>> {
    match value {
        Value::Object(object) => Ok(Some(object)),
        Value::Absent | Value::Null => Ok(None),
        other => Err(RenderError::expected("an object", other)),
    }
}

pub fn members<'a>(value: &Value<'a>) -> Run<impl Iterator<Item = (Child<'a>, Child<'a>)>> {
    Ok(object_in(value)?.into_iter().flat_map(Container::members))
}

fn or_default<'a>(found: Value<'a>, default: &Value<'a>) -> Value<'a> {
    match (found, default) {
        (Value::Absent, Value::Absent) => Value::Null,
        (Value::Absent, default) => default.clone(),
        (found, _) => found,
    }
}

pub fn get<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let found = object_in(value)?.map(|object| object.member(&arguments[0], budget));
    Ok(or_default(
        found.transpose()?.unwrap_or(Value::Absent),
        &arguments[1],
    ))
}

pub fn items<'a>(object: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let mut pairs = Made::default();
    for (key, value) in members(object)? {
        let pair = Made::list_of([key.value(budget)?, value.value(budget)?], budget)?;
        pairs.push(pair, budget)?;
    }
    Ok(pairs.into_list(budget)?)
}

pub fn values<'a>(object: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let mut values = Made::default();
    for (_, value) in members(object)? {
        values.push(value.value(budget)?, budget)?;
    }
    Ok(values.into_list(budget)?)
}

fn list_to_edit<'a, 'v>(value: &'v mut Value<'a>, budget: &mut Budget) -> Run<&'v mut Made<'a>> {
    match value {
        Value::List(list) => Ok(list.edit(budget)?),
        other => Err(RenderError::expected("a list", other)),
    }
}

pub fn append<'a>(
    list: &mut Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    list_to_edit(list, budget)?.push(arguments[0].clone(), budget)?;
    Ok(Value::Null)
}

pub fn extend<'a>(
    list: &mut Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let list = list_to_edit(list, budget)?;
    for item in Items::of(&arguments[0], budget)?.iter() {
        list.push(item.value(budget)?, budget)?;
    }
    Ok(Value::Null)
}

pub fn update<'a>(
    value: &mut Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let Value::Object(object) = value else {
        return Err(RenderError::expected("an object", value));
    };
    let object = object.edit(budget)?;
    for (key, value) in members(&arguments[0])? {
        object.set_member(&key.value(budget)?, value.value(budget)?, budget)?;
    }
    Ok(Value::Null)
}

pub fn pop<'a>(
    value: &mut Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let taken = match value {
        Value::Object(object) => object.edit(budget)?.remove_member(&arguments[0], budget)?,
        Value::List(list) => {
            let place = arithmetic::whole_number(&arguments[0], budget)?.unwrap_or(-1);
            let start = if place < 0 { list.count(budget)? } else { 0 };
            match start.checked_add_signed(place as isize) {
                Some(place) => list.edit(budget)?.remove(place, budget)?,
                None => Value::Absent,
            }
        }
        Value::Absent | Value::Null => Value::Absent,
        other => return Err(RenderError::expected("an object or a list", other)),
    };
    Ok(or_default(taken, &arguments[1]))
}
