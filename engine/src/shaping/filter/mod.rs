//! Which events an endpoint wants.

mod bare_lists;
mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

pub(crate) use bare_lists::with_lists_under_eq;

use super::{
    Budget, Exhausted, ParsedEvent,
    document::Document,
    value::{Container, Value},
};

/// For one filter on one event. A few tests of each element of a 1 MiB list fit.
pub(crate) const FILTER_STEPS: usize = 10_000_000;

pub(crate) struct Filter(Condition);

/// One object of a filter.
#[derive(Default)]
struct Condition {
    /// Of an array, one and the same element must pass all of these.
    tests: Vec<Test>,
    /// These are about the value as a whole.
    clauses: Vec<Clause>,
}

enum Test {
    Field(String, Condition),
    Equals(Document),
    In(Document),
    /// Names and patterns of event types, as in a subscription.
    Covers(Vec<String>),
    Order(fn(Ordering) -> bool, Document),
    StartsWith(String),
    EndsWith(String),
}

enum Clause {
    Exists(bool),
    Not(Condition),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

type Judged = Result<bool, Exhausted>;

impl Filter {
    pub fn matches(&self, event: &ParsedEvent, budget: &mut Budget) -> Judged {
        self.0.holds(&Value::Event(event), budget)
    }

    /// A measure of the memory that it takes.
    pub fn conditions(&self) -> usize {
        self.0.size()
    }
}

fn any<T>(items: impl IntoIterator<Item = T>, mut passes: impl FnMut(T) -> Judged) -> Judged {
    for item in items {
        if passes(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn all<T>(items: impl IntoIterator<Item = T>, mut passes: impl FnMut(T) -> Judged) -> Judged {
    any(items, |item| passes(item).map(|passed| !passed)).map(|failed| !failed)
}

/// What is under an empty list is as absent as what is under none.
fn any_element(
    list: &Container<'_>,
    budget: &mut Budget,
    mut passes: impl FnMut(&Value<'_>, &mut Budget) -> Judged,
) -> Judged {
    if list.children().next().is_none() {
        return passes(&Value::Absent, budget);
    }
    any(list.children(), |element| {
        passes(&element.value(budget)?, budget)
    })
}

impl Condition {
    fn size(&self) -> usize {
        let of_tests = self.tests.iter().map(|test| match test {
            Test::Field(_, condition) => condition.size(),
            _ => 1,
        });
        let of_clauses = self.clauses.iter().map(|clause| match clause {
            Clause::Exists(_) => 1,
            Clause::Not(condition) => 1 + condition.size(),
            Clause::All(each) | Clause::Any(each) => 1 + each.iter().map(Self::size).sum::<usize>(),
        });
        of_tests.chain(of_clauses).sum::<usize>().max(1)
    }

    fn holds(&self, value: &Value<'_>, budget: &mut Budget) -> Judged {
        budget.spend(1)?;
        Ok(self.passes_tests(value, budget)?
            && all(&self.clauses, |clause| clause.holds(value, budget))?)
    }

    fn passes_tests(&self, value: &Value<'_>, budget: &mut Budget) -> Judged {
        if all(&self.tests, |test| test.passes(value, budget))? {
            return Ok(true);
        }
        let Value::List(list) = value else {
            return Ok(false);
        };
        any_element(list, budget, |element, budget| {
            self.passes_tests(element, budget)
        })
    }

    /// Of the field of this name, or where there is none, of what its dots lead to.
    fn holds_at(&self, name: &str, owner: &Value<'_>, budget: &mut Budget) -> Judged {
        budget.spend(1)?;
        if let Value::List(list) = owner {
            budget.spend_on_bytes(name.len())?;
            let (step, rest) = name
                .split_once('.')
                .map_or((name, None), |(step, rest)| (step, Some(rest)));
            let Ok(place) = step.parse::<usize>() else {
                return any_element(list, budget, |element, budget| {
                    self.holds_at(name, element, budget)
                });
            };
            list.count(budget)?;
            let element = list.children().nth(place);
            let element = element.map_or(Ok(Value::Absent), |element| element.value(budget))?;
            return match rest {
                Some(rest) => self.holds_at(rest, &element, budget),
                None => self.holds(&element, budget),
            };
        }
        let found = owner.field(name, budget)?;
        if matches!(
            (&found, owner),
            (Value::Absent, Value::Object(_) | Value::Event(_))
        ) {
            budget.spend_on_bytes(name.len())?;
            if let Some((step, rest)) = name.split_once('.') {
                return self.holds_at(rest, &owner.field(step, budget)?, budget);
            }
        }
        self.holds(&found, budget)
    }
}

impl Test {
    fn passes(&self, value: &Value<'_>, budget: &mut Budget) -> Judged {
        budget.spend(1)?;
        match (self, value) {
            (Self::Field(..), Value::List(_)) => Ok(false),
            (Self::Field(name, condition), _) => condition.holds_at(name, value, budget),
            (Self::Covers(entries), Value::Text(name)) => any(entries, |entry| {
                budget.spend_on_bytes(entry.len())?;
                Ok(match entry.strip_suffix('*') {
                    Some(start) => name
                        .get(..start.len())
                        .is_some_and(|own| own.eq_ignore_ascii_case(start)),
                    None => name.eq_ignore_ascii_case(entry),
                })
            }),
            (Self::Equals(wanted), _) => value.equals(&Value::of(wanted.root(), budget)?, budget),
            (Self::In(wanted), _) => value.is_among(&Container::Written(wanted.root()), budget),
            (Self::Order(accepts, bound), _) => {
                let bound = Value::of(bound.root(), budget)?;
                Ok(value.compare(&bound, budget)?.is_some_and(accepts))
            }
            (Self::StartsWith(start), Value::Text(text)) => {
                budget.spend_on_bytes(start.len())?;
                Ok(text.starts_with(start))
            }
            (Self::EndsWith(end), Value::Text(text)) => {
                budget.spend_on_bytes(end.len())?;
                Ok(text.ends_with(end))
            }
            (Self::Covers(_) | Self::StartsWith(_) | Self::EndsWith(_), _) => Ok(false),
        }
    }
}

impl Clause {
    fn holds(&self, value: &Value<'_>, budget: &mut Budget) -> Judged {
        let mut holds = |condition: &Condition| condition.holds(value, budget);
        match self {
            Self::Exists(wanted) => Ok(matches!(value, Value::Absent) != *wanted),
            Self::Not(condition) => Ok(!holds(condition)?),
            Self::All(conditions) => all(conditions, holds),
            Self::Any(conditions) => any(conditions, holds),
        }
    }
}
