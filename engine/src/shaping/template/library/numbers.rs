//! Converting, rounding and summing numbers.

use bigdecimal::{BigDecimal, RoundingMode};

use super::prelude::*;
use crate::shaping::decimal;

/// None if it is no number, and no text that spells one.
fn converted(value: &Value<'_>, budget: &mut Budget) -> Run<Option<Figure>> {
    match value {
        Value::Number(_) | Value::Bool(_) => Figure::of(value, budget).map(Some),
        Value::Text(_) => {
            let text = text_of(value, budget)?;
            let text = text.trim();
            budget.spend_on_bytes(text.len())?;
            let mended = match text.strip_prefix('.') {
                Some(fraction) => format!("0.{fraction}"),
                None => text.into(),
            };
            decimal::compare(&mended, "0")
                .map(|_| Figure::parse(&mended, budget))
                .transpose()
        }
        _ => Ok(None),
    }
}

fn given_or<'a>(given: &Value<'a>, usual: &'static str) -> Value<'a> {
    match given {
        Value::Absent => Value::Number(usual.into()),
        given => given.clone(),
    }
}

pub fn int<'a>(value: &Value<'a>, default: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let Some(figure) = converted(value, budget)? else {
        return Ok(given_or(&default[0], "0"));
    };
    let amount = figure.rounded(0, RoundingMode::Down, budget)?;
    Figure {
        amount,
        is_whole: true,
    }
    .into_value(budget)
}

pub fn float<'a>(value: &Value<'a>, default: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    match converted(value, budget)? {
        Some(figure) => Figure {
            is_whole: false,
            ..figure
        }
        .into_value(budget),
        None => Ok(given_or(&default[0], "0.0")),
    }
}

pub fn abs<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let figure = Figure::of(value, budget)?;
    Figure {
        amount: figure.amount.abs(),
        ..figure
    }
    .into_value(budget)
}

pub fn round<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let figure = Figure::of(value, budget)?;
    let places = arithmetic::whole_number(&arguments[0], budget)?.unwrap_or(0);
    let mode = match &*text_of(&arguments[1], budget)? {
        "" | "common" => RoundingMode::HalfEven,
        "ceil" => RoundingMode::Ceiling,
        "floor" => RoundingMode::Floor,
        _ => {
            return Err(RenderError::misfit(
                "round's method is common, ceil or floor.",
            ));
        }
    };
    Figure {
        amount: figure.rounded(places, mode, budget)?,
        is_whole: figure.is_whole && mode == RoundingMode::HalfEven,
    }
    .into_value(budget)
}

pub fn sum<'a>(value: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let mut sum = match &arguments[1] {
        Value::Absent => Figure {
            amount: BigDecimal::default(),
            is_whole: true,
        },
        start => Figure::of(start, budget)?,
    };
    for item in Items::of(value, budget)?.iter() {
        let part = access::attribute(&item.value(budget)?, &arguments[0], budget)?;
        sum = sum.plus(Figure::of(&part, budget)?);
    }
    sum.into_value(budget)
}

pub fn range<'a>(_: &Value<'a>, arguments: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let mut given = |place: usize| arithmetic::whole_number(&arguments[place], budget);
    let (start, end) = match (given(0)?.unwrap_or(0), given(1)?) {
        (start, Some(end)) => (start, end),
        (end, None) => (0, end),
    };
    let step = given(2)?.unwrap_or(1);
    if step == 0 {
        return Err(RenderError::misfit("a range's step cannot be 0."));
    }
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let within = numbers.take_while(|number| {
        if step > 0 {
            *number < end
        } else {
            *number > end
        }
    });
    Ok(Made::list_of(
        within.map(|number| Value::Number(number.to_string().into())),
        budget,
    )?)
}
