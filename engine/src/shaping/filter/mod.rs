//! Which events an endpoint wants.

mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use super::{Budget, Exhausted, ParsedEvent, document::Document, value::Value};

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
        any(list.children(), |element| {
            self.passes_tests(&Value::of(element, budget)?, budget)
        })
    }
}

impl Test {
    fn passes(&self, value: &Value<'_>, budget: &mut Budget) -> Judged {
        budget.spend(1)?;
        match (self, value) {
            (Self::Field(..), Value::List(_)) => Ok(false),
            (Self::Field(name, condition), _) => {
                condition.holds(&value.field(name, budget)?, budget)
            }
            (Self::Equals(wanted), _) => value.equals(&Value::of(wanted.root(), budget)?, budget),
            (Self::In(wanted), _) => value.is_among(wanted.root(), budget),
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
            (Self::StartsWith(_) | Self::EndsWith(_), _) => Ok(false),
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
