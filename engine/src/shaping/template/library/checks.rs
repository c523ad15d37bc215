//! Comparisons and other tests. Beside a number, on whichever side, text that spells one counts as one.

use std::cmp::Ordering;

use super::{operators::Operator, prelude::*};

pub fn equals<'a, const WANTED: bool>(
    left: &Value<'a>,
    right: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let is_equal = match left {
        Value::Number(_) => right[0].equals(left, budget)?,
        _ => left.equals(&right[0], budget)?,
    };
    Ok((is_equal == WANTED).into())
}

pub fn order<'a>(
    left: &Value<'a>,
    right: &[Value<'a>],
    budget: &mut Budget,
    accepts: fn(Ordering) -> bool,
) -> Run<Value<'a>> {
    let order = match left {
        Value::Number(_) => right[0].compare(left, budget)?.map(Ordering::reverse),
        _ => left.compare(&right[0], budget)?,
    };
    Ok(order.is_some_and(accepts).into())
}

pub fn is_in<'a>(part: &Value<'a>, whole: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let is_in = match (&whole[0], part) {
        (Value::List(list), _) => part.is_among(list, budget)?,
        (Value::Object(object), _) => !matches!(object.member(part, budget)?, Value::Absent),
        (Value::Text(whole), Value::Text(part)) => {
            budget.spend_on_bytes(whole.len() + part.len())?;
            whole.contains(&**part)
        }
        _ => false,
    };
    Ok(is_in.into())
}

pub fn is_number<'a, const WHOLE: bool>(
    value: &Value<'a>,
    _: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let is_number = matches!(value, Value::Number(_));
    Ok((is_number && text_of(value, budget)?.contains(['.', 'e', 'E']) != WHOLE).into())
}

pub fn is_divisible<'a>(
    value: &Value<'a>,
    divisor: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    leaves(value, &divisor[0], 0, budget)
}

pub fn leaves<'a>(
    value: &Value<'a>,
    divisor: &Value<'a>,
    remainder: usize,
    budget: &mut Budget,
) -> Run<Value<'a>> {
    Figure::of(value, budget)?;
    let left = Operator::Remainder.apply(value, divisor, budget)?;
    Ok(left.equals(&remainder.into(), budget)?.into())
}
