//! Calculating in decimals. As in Python, a number is whole or has a fraction, even if that is `.0`.

use std::num::NonZero;

use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero, num_bigint::BigInt};

use super::error::{RenderError, Run};
use crate::shaping::{Budget, value::Value};

/// It keeps every operation short, so that one price covers each.
const MOST_DIGITS: usize = 120;
const STEPS_A_NUMBER: usize = 12;
const QUOTIENT_DIGITS: NonZero<u64> = NonZero::new(28).unwrap();

#[derive(Clone)]
pub(super) struct Figure {
    pub amount: BigDecimal,
    pub is_whole: bool,
}

fn too_long() -> RenderError {
    RenderError::misfit(format!(
        "a number of over {MOST_DIGITS} digits cannot be calculated with."
    ))
}

impl Figure {
    pub fn of(value: &Value<'_>, budget: &mut Budget) -> Run<Self> {
        match value {
            Value::Bool(flag) => Self::parse(if *flag { "1" } else { "0" }, budget),
            Value::Number(text) => Self::parse(text, budget),
            Value::Text(_) => Err(RenderError::misfit(
                "this needs a number, and got text. Convert it with | float or | int. To join texts, use ~.",
            )),
            Value::Absent | Value::Null => Err(RenderError::misfit(format!(
                "this needs a number, and got {}. Check the field's name, or add | default(0).",
                value.kind()
            ))),
            other => Err(RenderError::expected("a number", other)),
        }
    }

    /// Of text that spells a number.
    pub fn parse(text: &str, budget: &mut Budget) -> Run<Self> {
        let short = Some(text).filter(|text| text.len() <= MOST_DIGITS);
        let amount: BigDecimal = short
            .and_then(|text| text.parse().ok())
            .ok_or_else(too_long)?;
        let places = amount.fractional_digit_count().unsigned_abs();
        if places > MOST_DIGITS as u64 {
            return Err(too_long());
        }
        budget.spend(STEPS_A_NUMBER + text.len() + places as usize)?;
        Ok(Self {
            amount,
            is_whole: !text.contains(['.', 'e', 'E']),
        })
    }

    pub fn into_value(self, budget: &mut Budget) -> Run<Value<'static>> {
        budget.spend(STEPS_A_NUMBER + self.amount.digits() as usize)?;
        let mut text = self.amount.normalized().to_plain_string();
        if !self.is_whole && !text.contains('.') {
            text += ".0";
        }
        Ok(Value::Number(text.into()))
    }

    /// `places` may be negative, for tens and hundreds.
    pub fn rounded(&self, places: i64, mode: RoundingMode, budget: &mut Budget) -> Run<BigDecimal> {
        if places.unsigned_abs() > MOST_DIGITS as u64 {
            return Err(too_long());
        }
        budget.spend(STEPS_A_NUMBER + places.unsigned_abs() as usize)?;
        Ok(self.amount.with_scale_round(places, mode))
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            amount: self.amount + other.amount,
            is_whole: self.is_whole && other.is_whole,
        }
    }
}

/// An argument such as a length or a place. None if it was left out.
pub(super) fn whole_number(value: &Value<'_>, budget: &mut Budget) -> Run<Option<i64>> {
    if value.is_nothing() {
        return Ok(None);
    }
    let amount = Figure::of(value, budget)?.amount;
    let whole = amount.is_integer().then(|| amount.to_i64()).flatten();
    whole
        .map(Some)
        .ok_or_else(|| RenderError::misfit("this needs a whole number of at most 18 digits."))
}

/// A negative one counts as 0.
pub(super) fn count(value: &Value<'_>, budget: &mut Budget) -> Run<Option<usize>> {
    Ok(whole_number(value, budget)?.map(|number| number.try_into().unwrap_or(0)))
}

/// Two whole numbers in the same ratio.
fn ratio(left: &BigDecimal, right: &BigDecimal, budget: &mut Budget) -> Run<(BigInt, BigInt)> {
    if right.is_zero() {
        return Err(RenderError::misfit("this divides by zero."));
    }
    budget.spend(4 * STEPS_A_NUMBER)?;
    let places = left
        .fractional_digit_count()
        .max(right.fractional_digit_count());
    let whole = |number: &BigDecimal| number.with_scale(places).into_bigint_and_scale().0;
    Ok((whole(left), whole(right)))
}

pub(super) fn quotient(
    left: &BigDecimal,
    right: &BigDecimal,
    budget: &mut Budget,
) -> Run<BigDecimal> {
    let (dividend, divisor) = ratio(left, right, budget)?;
    let places = (QUOTIENT_DIGITS.get() + 2 + divisor.bits() / 3) as u32;
    budget.spend(places as usize)?;
    let dividend = dividend * BigInt::from(10).pow(places);
    // One more digit says that something was left over, so that it is not taken for a tie.
    let left_over = (&dividend % &divisor).signum() * divisor.signum();
    let digits = BigDecimal::new(dividend / divisor * 10 + left_over, i64::from(places) + 1);
    Ok(digits.with_precision_round(QUOTIENT_DIGITS, RoundingMode::HalfEven))
}

pub(super) fn divided_down(
    left: &BigDecimal,
    right: &BigDecimal,
    budget: &mut Budget,
) -> Run<BigDecimal> {
    let (dividend, divisor) = ratio(left, right, budget)?;
    let was_rounded_up = ((&dividend % &divisor).signum() * divisor.signum()).is_negative();
    Ok(BigDecimal::new(
        dividend / divisor - i32::from(was_rounded_up),
        0,
    ))
}

pub(super) fn power(
    base: &BigDecimal,
    exponent: &BigDecimal,
    budget: &mut Budget,
) -> Run<BigDecimal> {
    if !exponent.is_integer() {
        return Err(RenderError::misfit("an exponent must be a whole number."));
    }
    let (digits, places) = base.as_bigint_and_exponent();
    let size = base.digits().max(places.unsigned_abs());
    let times = exponent
        .abs()
        .to_u32()
        .filter(|times| size * u64::from(*times) <= MOST_DIGITS as u64);
    let times = times.ok_or_else(too_long)?;
    budget.spend(MOST_DIGITS)?;
    let product = BigDecimal::new(digits.pow(times), places * i64::from(times));
    match exponent.is_negative() {
        true => quotient(&1.into(), &product, budget),
        false => Ok(product),
    }
}
