//! From a filter's JSON to its conditions, or to what is wrong with it.

use std::cmp::Ordering;

use hookpost_model::{Problem, Result, json::RawJson, limits, text};

use super::{Clause, Condition, Filter, Test};
use crate::shaping::document::{Document, Node};

const OPERATORS: &str = "$eq, $neq, $gt, $gte, $lt, $lte, $in, $nin, $exist, $startsWith, $endsWith, $and, $or and $not";
const TOP_LEVEL_KEYS: [&str; 6] = ["type", "subject", "data", "$and", "$or", "$not"];
const QUOTED_CHARS: usize = 60;

/// What a condition is about.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Event,
    Field,
}

fn refusal(detail: impl Into<String>) -> Problem {
    Problem::invalid("filter", detail)
}

impl Filter {
    pub fn parse(json: &RawJson) -> Result<Self> {
        if json.as_str().len() > limits::FILTER_BYTES {
            return Err(refusal("A filter may be at most 4 KiB."));
        }
        if json.depth() > limits::FILTER_DEPTH {
            return Err(refusal(format!(
                "Nest a filter at most {} levels deep.",
                limits::FILTER_DEPTH
            )));
        }
        Condition::parse(Document::of(json.clone()).root(), Level::Event).map(Self)
    }
}

impl Condition {
    fn parse(node: Node<'_>, level: Level) -> Result<Self> {
        if !node.json().starts_with('{') {
            return match level {
                Level::Event => Err(refusal(
                    r#"Use a JSON object, such as {"data": {"amount": 100}}."#,
                )),
                Level::Field => Ok(Self::of(Test::Equals(operand(node)?))),
            };
        }
        let mut condition = Self::default();
        for (key, value) in node.members() {
            let key = string("A key", key)?;
            if level == Level::Event && !TOP_LEVEL_KEYS.contains(&key.as_str()) {
                let key = text::excerpt(&key, QUOTED_CHARS);
                return Err(refusal(format!(
                    "{key:?} cannot stand at the top. Use type, subject, data, $and, $or or $not. An event's own fields go under data."
                )));
            }
            condition.add(key, value, level)?;
        }
        Ok(condition)
    }

    fn of(test: Test) -> Self {
        Self {
            tests: vec![test],
            clauses: Vec::new(),
        }
    }

    fn add(&mut self, key: String, value: Node<'_>, level: Level) -> Result<()> {
        let each = || -> Result<Vec<Self>> {
            list(&key, value)?
                .children()
                .map(|entry| Self::parse(entry, level))
                .collect()
        };
        let clause = match key.as_str() {
            "$and" => Clause::All(each()?),
            "$or" => Clause::Any(each()?),
            "$not" => Clause::Not(Self::parse(value, level)?),
            "$neq" => Clause::Not(Self::of(Test::Equals(operand(value)?))),
            "$nin" => Clause::Not(Self::of(Test::In(operand(list(&key, value)?)?))),
            "$exist" => Clause::Exists(
                value
                    .json()
                    .parse()
                    .map_err(|_| refusal("$exist takes true or false."))?,
            ),
            _ => {
                self.tests.push(Test::parse(key, value)?);
                return Ok(());
            }
        };
        self.clauses.push(clause);
        Ok(())
    }
}

impl Test {
    fn parse(key: String, value: Node<'_>) -> Result<Self> {
        let order = |accepts: fn(Ordering) -> bool| {
            if !value
                .json()
                .starts_with(|first: char| first.is_ascii_digit() || "-\"".contains(first))
            {
                return Err(refusal(format!("{key} takes a number or a string.")));
            }
            Ok(Self::Order(accepts, operand(value)?))
        };
        match key.as_str() {
            "$eq" => operand(value).map(Self::Equals),
            "$in" => operand(list(&key, value)?).map(Self::In),
            "$gt" => order(Ordering::is_gt),
            "$gte" => order(Ordering::is_ge),
            "$lt" => order(Ordering::is_lt),
            "$lte" => order(Ordering::is_le),
            "$startsWith" => string(&key, value).map(Self::StartsWith),
            "$endsWith" => string(&key, value).map(Self::EndsWith),
            _ if key.starts_with('$') => {
                let key = text::excerpt(&key, QUOTED_CHARS);
                Err(refusal(format!(
                    "{key:?} is no operator. There are {OPERATORS}."
                )))
            }
            _ => Ok(Self::Field(key, Condition::parse(value, Level::Field)?)),
        }
    }
}

fn operand(node: Node<'_>) -> Result<Document> {
    RawJson::parse("filter", node.json()).map(Document::of)
}

fn list<'a>(operator: &str, node: Node<'a>) -> Result<Node<'a>> {
    let list = Some(node).filter(|node| node.json().starts_with('['));
    list.ok_or_else(|| refusal(format!("{operator} takes a list.")))
}

fn string(what: &str, node: Node<'_>) -> Result<String> {
    serde_json::from_str(node.json())
        .map_err(|_| refusal(format!("{what} needs a string of whole characters.")))
}
