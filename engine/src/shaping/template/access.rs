//! Looking into a value: its truth, its items, one of them, or a slice.

use std::cmp::Ordering;

use super::{
    arithmetic::whole_number,
    error::{RenderError, Run},
    spelling::text_of,
};
use crate::shaping::{
    Budget, Exhausted,
    value::{Child, Container, Made, Value},
};

pub(super) fn is_true(value: &Value<'_>, budget: &mut Budget) -> Result<bool, Exhausted> {
    Ok(match value {
        Value::Absent | Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(_) => {
            value.compare(&Value::Number("0".into()), budget)? != Some(Ordering::Equal)
        }
        Value::Text(text) => !text.is_empty(),
        Value::List(container) | Value::Object(container) => container.children().next().is_some(),
        Value::Event(_) => true,
    })
}

/// What a loop goes through: a list's elements, an object's keys, or a text's characters.
pub(super) struct Items<'a> {
    container: Option<Container<'a>>,
    stride: usize,
}

impl<'a> Items<'a> {
    pub fn of(value: &Value<'a>, budget: &mut Budget) -> Run<Self> {
        let (container, stride) = match value {
            Value::List(list) => (Some(list.clone()), 1),
            Value::Object(object) => (Some(object.clone()), 2),
            Value::Absent | Value::Null => (None, 1),
            Value::Text(text) => {
                let characters = text.chars().map(|character| character.to_string().into());
                return Self::of(&Made::list_of(characters, budget)?, budget);
            }
            other => return Err(RenderError::expected("a list or an object", other)),
        };
        Ok(Self { container, stride })
    }

    pub fn iter(&self) -> impl Iterator<Item = Child<'a>> {
        self.container
            .iter()
            .flat_map(Container::children)
            .step_by(self.stride)
    }

    pub fn count(&self, budget: &mut Budget) -> Result<usize, Exhausted> {
        const ITEMS_A_STEP: usize = 4;
        let count = self.iter().count();
        budget.spend(count / ITEMS_A_STEP).map(|()| count)
    }
}

/// A negative place counts from the end.
pub(super) fn index<'a>(owner: &Value<'a>, key: &Value<'_>, budget: &mut Budget) -> Run<Value<'a>> {
    let place = match (owner, key) {
        (Value::Object(object), _) => return Ok(object.member(key, budget)?),
        (_, Value::Number(place)) => {
            budget.spend(place.len() / size_of::<usize>())?;
            place.parse::<isize>().ok()
        }
        _ => None,
    };
    match (owner, place) {
        (Value::List(list), Some(place)) => {
            let start = if place < 0 { list.count(budget)? } else { 0 };
            let Some(place) = start.checked_add_signed(place) else {
                return Ok(Value::Absent);
            };
            for (at, element) in list.children().enumerate() {
                budget.spend(1)?;
                if at == place {
                    return Ok(element.value(budget)?);
                }
            }
            Ok(Value::Absent)
        }
        (Value::Text(text), Some(place)) => {
            budget.spend_on_bytes(text.len().min(place.unsigned_abs().saturating_mul(4)))?;
            let found = match usize::try_from(place) {
                Ok(place) => text.chars().nth(place),
                Err(_) => text.chars().nth_back(place.unsigned_abs() - 1),
            };
            Ok(found.map_or(Value::Absent, |character| character.to_string().into()))
        }
        _ => Ok(Value::Absent),
    }
}

/// By a path such as `customer.name` or `lines.0`. Without one, it is the item itself.
pub(super) fn attribute<'a>(
    item: &Value<'a>,
    path: &Value<'_>,
    budget: &mut Budget,
) -> Run<Value<'a>> {
    if path.is_nothing() {
        return Ok(item.clone());
    }
    text_of(path, budget)?
        .split('.')
        .try_fold(item.clone(), |owner, step| {
            budget.spend(1)?;
            match owner {
                Value::Object(_) => Ok(owner.field(step, budget)?),
                _ => index(&owner, &Value::Number(step.into()), budget),
            }
        })
}

/// `bounds` are the start, the end and the step.
pub(super) fn slice<'a>(
    whole: &Value<'a>,
    bounds: &[Value<'_>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    match whole {
        Value::Absent | Value::Null => Ok(Value::Absent),
        Value::List(list) => {
            let slice = Slice::of(list.count(budget)?, bounds, budget)?;
            budget.spend(slice.first + slice.count * slice.stride)?;
            let mut picked = Made::default();
            for element in slice.pick(list.children()) {
                picked.push(element.value(budget)?, budget)?;
            }
            if slice.is_backward {
                picked.reverse();
            }
            Ok(picked.into_list(budget)?)
        }
        Value::Text(_) => {
            let text = text_of(whole, budget)?;
            let slice = Slice::of(text.chars().count(), bounds, budget)?;
            budget.spend_on_bytes(slice.count)?;
            let picked = String::from_iter(slice.pick(text.chars()));
            Ok(match slice.is_backward {
                true => String::from_iter(picked.chars().rev()).into(),
                false => picked.into(),
            })
        }
        other => Err(RenderError::expected("text or a list", other)),
    }
}

/// The places that a slice takes, from the lowest on.
struct Slice {
    first: usize,
    count: usize,
    stride: usize,
    is_backward: bool,
}

impl Slice {
    fn of(length: usize, bounds: &[Value<'_>], budget: &mut Budget) -> Run<Self> {
        let length = length as i64;
        let step = whole_number(&bounds[2], budget)?.unwrap_or(1);
        let (from, to) = match step {
            0 => return Err(RenderError::misfit("a slice's step cannot be 0.")),
            1.. => (0, length),
            _ => (length - 1, -1),
        };
        let mut place = |bound, default| -> Run<i64> {
            let within = |place: i64| {
                (if place < 0 { place + length } else { place }).clamp(from.min(to), from.max(to))
            };
            Ok(whole_number(bound, budget)?.map_or(default, within))
        };
        let (start, end) = (place(&bounds[0], from)?, place(&bounds[1], to)?);
        let span = ((end - start) * step.signum()).max(0) as usize;
        let stride = (step.unsigned_abs() as usize).min(span.max(1));
        let count = span.div_ceil(stride);
        let start = start.max(0) as usize;
        Ok(Self {
            first: if step < 0 {
                start - count.saturating_sub(1) * stride
            } else {
                start
            },
            count,
            stride,
            is_backward: step < 0,
        })
    }

    fn pick<T>(&self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        all.skip(self.first).step_by(self.stride).take(self.count)
    }
}
