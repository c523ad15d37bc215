//! What `+`, `~` and their like do, by the kinds of their operands.

use bigdecimal::Signed;

use super::{formats::printf, prelude::*};
use crate::shaping::template::arithmetic::{count, divided_down, power, quotient};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Concatenate,
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideDown,
    Remainder,
    Power,
}

impl Operator {
    pub fn apply<'a>(
        self,
        left: &Value<'a>,
        right: &Value<'a>,
        budget: &mut Budget,
    ) -> Run<Value<'a>> {
        match (self, left, right) {
            (Self::Concatenate, ..) | (Self::Add, Value::Text(_), Value::Text(_)) => {
                Ok([&*text_of(left, budget)?, &*text_of(right, budget)?]
                    .concat()
                    .into())
            }
            (Self::Add, Value::List(_), Value::List(_)) => chained([left, right], budget),
            (Self::Multiply, Value::Text(text), times @ Value::Number(_))
            | (Self::Multiply, times @ Value::Number(_), Value::Text(text)) => {
                let times = count(times, budget)
                    .map_err(|error| advising_float(error, budget))?
                    .unwrap_or(0);
                budget.spend_on_bytes(text.len().max(1).saturating_mul(times))?;
                Ok(text.repeat(times).into())
            }
            (Self::Multiply, list @ Value::List(_), times @ Value::Number(_)) => chained(
                std::iter::repeat_n(list, count(times, budget)?.unwrap_or(0)),
                budget,
            ),
            (Self::Remainder, Value::Text(_), Value::List(_)) => {
                let arguments = Items::of(right, budget)?;
                let arguments: Result<Vec<_>, _> = arguments
                    .iter()
                    .map(|argument| {
                        budget.spend_on_bytes(size_of::<Value<'_>>())?;
                        argument.value(budget)
                    })
                    .collect();
                printf(left, &arguments?, budget)
            }
            (Self::Remainder, Value::Text(_), _) => {
                printf(left, std::slice::from_ref(right), budget)
            }
            _ => self
                .calculate(
                    Figure::of(left, budget)?,
                    Figure::of(right, budget)?,
                    budget,
                )?
                .into_value(budget),
        }
    }

    fn calculate(self, left: Figure, right: Figure, budget: &mut Budget) -> Run<Figure> {
        let is_whole = left.is_whole && right.is_whole && self != Self::Divide;
        let (left, right) = (left.amount, right.amount);
        let amount = match self {
            Self::Add | Self::Concatenate => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => quotient(&left, &right, budget)?,
            Self::DivideDown => divided_down(&left, &right, budget)?,
            Self::Remainder => &left - divided_down(&left, &right, budget)? * right,
            Self::Power => {
                return Ok(Figure {
                    is_whole: is_whole && !right.is_negative(),
                    amount: power(&left, &right, budget)?,
                });
            }
        };
        Ok(Figure { amount, is_whole })
    }
}

/// Text times a fraction is a price that came as text.
fn advising_float(error: RenderError, budget: &Budget) -> RenderError {
    match budget.is_spent() {
        true => error,
        false => RenderError::misfit(
            "text can only be repeated a whole number of times. Convert it with | float.",
        ),
    }
}

fn chained<'a: 'v, 'v>(
    lists: impl IntoIterator<Item = &'v Value<'a>>,
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let mut all = Made::default();
    for list in lists {
        budget.spend(1)?;
        for element in Items::of(list, budget)?.iter() {
            all.push(element.value(budget)?, budget)?;
        }
    }
    Ok(all.into_list(budget)?)
}
