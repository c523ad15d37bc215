//! What items are ordered by.

use bigdecimal::BigDecimal;

use super::{prelude::*, texts};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Nothing,
    Number(BigDecimal),
    Text(String),
}

/// Makes keys, and pays for the comparisons of one sort.
struct Keys {
    comparisons_each: usize,
}

impl Keys {
    /// None for a list or an object.
    fn of(&self, value: &Value<'_>, heeds_case: bool, budget: &mut Budget) -> Run<Option<Key>> {
        budget.spend_on_bytes(size_of::<Key>())?;
        let (key, bytes) = match value {
            Value::Absent | Value::Null => (Some(Key::Nothing), 0),
            Value::Text(_) => {
                let text = match heeds_case {
                    true => value.clone(),
                    false => texts::lower(value, &[], budget)?,
                };
                let text = text_of(&text, budget)?;
                (Some(Key::Text(text.to_string())), text.len())
            }
            Value::Number(_) | Value::Bool(_) => (
                Some(Key::Number(Figure::of(value, budget)?.amount)),
                text_of(value, budget)?.len() + 8,
            ),
            _ => (None, 0),
        };
        budget.spend_on_bytes(bytes * self.comparisons_each)?;
        budget.spend(self.comparisons_each)?;
        Ok(key)
    }

    fn required(&self, value: &Value<'_>, heeds_case: bool, budget: &mut Budget) -> Run<Key> {
        self.of(value, heeds_case, budget)?.ok_or_else(|| {
            RenderError::misfit(
                r#"lists and objects have no order. Name a field, as in attribute="price"."#,
            )
        })
    }
}

fn each_with<'a, K>(
    value: &Value<'a>,
    budget: &mut Budget,
    key_of: impl Fn(&Keys, &Value<'a>, &mut Budget) -> Run<K>,
) -> Run<Vec<(K, Value<'a>)>> {
    let items = Items::of(value, budget)?;
    let keys = Keys {
        comparisons_each: items.count(budget)?.max(2).ilog2() as usize,
    };
    let mut keyed = Vec::new();
    for item in items.iter() {
        budget.spend_on_bytes(size_of::<(K, Value<'_>)>())?;
        let item = item.value(budget)?;
        keyed.push((key_of(&keys, &item, budget)?, item));
    }
    Ok(keyed)
}

/// Each item with what it is ordered by.
pub fn keyed<'a>(
    value: &Value<'a>,
    case_sensitive: &Value<'a>,
    attribute: &Value<'a>,
    budget: &mut Budget,
) -> Run<Vec<(Key, Value<'a>)>> {
    let heeds_case = access::is_true(case_sensitive, budget)?;
    each_with(value, budget, |keys, item, budget| {
        keys.required(
            &access::attribute(item, attribute, budget)?,
            heeds_case,
            budget,
        )
    })
}

/// The same by several attributes, which commas join. Without any, lists such as the pairs of `items()` go by their elements.
pub fn keyed_in_parts<'a>(
    value: &Value<'a>,
    case_sensitive: &Value<'a>,
    attributes: &Value<'a>,
    budget: &mut Budget,
) -> Run<Vec<(Vec<Key>, Value<'a>)>> {
    let heeds_case = access::is_true(case_sensitive, budget)?;
    let attributes = text_of(attributes, budget)?;
    each_with(value, budget, |keys, item, budget| {
        let mut parts = Vec::new();
        match item {
            Value::List(list) if attributes.is_empty() => {
                for element in list.children() {
                    // As in Jinja2, case counts inside a list. A pair's key settles its place, whatever its value is.
                    match keys.of(&element.value(budget)?, true, budget)? {
                        Some(key) => parts.push(key),
                        None => break,
                    }
                }
            }
            _ if attributes.is_empty() => parts.push(keys.required(item, heeds_case, budget)?),
            _ => {
                budget.spend_on_bytes(attributes.len())?;
                for path in attributes.split(',') {
                    let part =
                        access::attribute(item, &Value::from(path.trim().to_owned()), budget)?;
                    parts.push(keys.required(&part, heeds_case, budget)?);
                }
            }
        }
        parts.shrink_to_fit();
        Ok(parts)
    })
}
