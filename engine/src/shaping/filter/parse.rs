//! From a filter's JSON to its conditions, or to what is wrong with it.

use std::cmp::Ordering;

use hookpost_model::{Problem, Result, event_type, json::RawJson, limits, text};

use super::{Clause, Condition, Filter, Test};
use crate::shaping::document::{Document, Node};

const OPERATORS: &str = "$eq, $neq, $gt, $gte, $lt, $lte, $in, $nin, $exist, $startsWith, $endsWith, $and, $or and $not";
const QUOTED_CHARS: usize = 60;

/// What a condition is about.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Event,
    Type,
    Subject,
    Data,
}

fn refusal(detail: impl Into<String>) -> Problem {
    Problem::invalid("filter", detail)
}

impl Filter {
    /// Of one that is stored, which may have a part that matches nothing.
    pub fn parse(json: &RawJson) -> Result<Self> {
        json.check_depth("filter")?;
        Parser::default().filter(json)
    }

    /// Of one that somebody has just written.
    pub fn checked(json: &RawJson) -> Result<Self> {
        if json.as_str().len() > limits::FILTER_BYTES {
            return Err(refusal("A filter may be at most 4 KiB."));
        }
        if json.depth() > limits::FILTER_DEPTH {
            return Err(refusal(format!(
                "Nest a filter at most {} levels deep.",
                limits::FILTER_DEPTH
            )));
        }
        let mut parser = Parser::default();
        let filter = parser.filter(json)?;
        parser.doubt.map_or(Ok(filter), |doubt| Err(refusal(doubt)))
    }
}

impl Condition {
    fn of(test: Test) -> Self {
        Self {
            tests: vec![test],
            clauses: Vec::new(),
        }
    }
}

#[derive(Default)]
struct Parser {
    /// About the first part that cannot match what its writer must have meant.
    doubt: Option<String>,
}

impl Parser {
    fn filter(&mut self, json: &RawJson) -> Result<Filter> {
        self.condition(Document::of(json.clone()).root(), Level::Event)
            .map(Filter)
    }

    fn doubt(&mut self, detail: impl Into<String>) {
        self.doubt.get_or_insert_with(|| detail.into());
    }

    fn condition(&mut self, node: Node<'_>, level: Level) -> Result<Condition> {
        if node.json().starts_with('{') {
            let mut condition = Condition::default();
            for (key, value) in node.members() {
                self.add(&mut condition, string("A key", key)?, value, level)?;
            }
            return Ok(condition);
        }
        if level == Level::Event {
            return Err(refusal(
                r#"Use a JSON object, such as {"data": {"amount": 100}}."#,
            ));
        }
        if node.json().starts_with('[') {
            self.doubt(list_advice(node, level));
        }
        self.equals(node, level).map(Condition::of)
    }

    fn add(
        &mut self,
        condition: &mut Condition,
        key: String,
        value: Node<'_>,
        level: Level,
    ) -> Result<()> {
        if ["$or", "$in"].contains(&key.as_str())
            && value.json().starts_with('[')
            && value.children().next().is_none()
        {
            self.doubt(format!(
                "Nothing matches an empty {key}. Give it an entry, or leave it out."
            ));
        }
        let mut each = || -> Result<Vec<_>> {
            list(&key, value)?
                .children()
                .map(|entry| self.condition(entry, level))
                .collect()
        };
        let clause = match key.as_str() {
            "$and" => Clause::All(each()?),
            "$or" => Clause::Any(each()?),
            "$not" => Clause::Not(self.condition(value, level)?),
            _ if level == Level::Event => {
                let level = level_of(&key)?;
                condition
                    .tests
                    .push(Test::Field(key, self.condition(value, level)?));
                return Ok(());
            }
            "$neq" => Clause::Not(Condition::of(self.equals(value, level)?)),
            "$nin" => Clause::Not(Condition::of(self.among(list(&key, value)?, level)?)),
            "$exist" => Clause::Exists(
                value
                    .json()
                    .parse()
                    .map_err(|_| refusal("$exist takes true or false."))?,
            ),
            _ => {
                condition.tests.push(self.test(key, value, level)?);
                return Ok(());
            }
        };
        condition.clauses.push(clause);
        Ok(())
    }

    fn test(&mut self, key: String, value: Node<'_>, level: Level) -> Result<Test> {
        let order = |accepts: fn(Ordering) -> bool| {
            if !is_number_or_string(value) {
                return Err(refusal(format!("{key} takes a number or a string.")));
            }
            Ok(Test::Order(accepts, operand(value)?))
        };
        match key.as_str() {
            "$eq" => self.equals(value, level),
            "$in" => self.among(list(&key, value)?, level),
            "$gt" => order(Ordering::is_gt),
            "$gte" => order(Ordering::is_ge),
            "$lt" => order(Ordering::is_lt),
            "$lte" => order(Ordering::is_le),
            "$startsWith" => string(&key, value).map(Test::StartsWith),
            "$endsWith" => string(&key, value).map(Test::EndsWith),
            _ if key.starts_with('$') => {
                let key = text::excerpt(&key, QUOTED_CHARS);
                Err(refusal(format!(
                    "{key:?} is no operator. There are {OPERATORS}."
                )))
            }
            _ => {
                if level != Level::Data {
                    self.doubt("The type and the subject are strings, and have no fields. An operator starts with $, as in $in.");
                }
                Ok(Test::Field(key, self.condition(value, Level::Data)?))
            }
        }
    }

    fn expect_string(&mut self, value: Node<'_>, level: Level) {
        // A number matches its digits.
        if level != Level::Data && !is_number_or_string(value) {
            self.doubt(r#"The type and the subject are strings, so write the value in quotes. For an event without a subject, write {"$exist": false}."#);
        }
    }

    fn equals(&mut self, value: Node<'_>, level: Level) -> Result<Test> {
        self.expect_string(value, level);
        match level {
            Level::Type => Ok(self.types([value].into_iter())),
            _ => operand(value).map(Test::Equals),
        }
    }

    fn among(&mut self, values: Node<'_>, level: Level) -> Result<Test> {
        values
            .children()
            .for_each(|value| self.expect_string(value, level));
        match level {
            Level::Type => Ok(self.types(values.children())),
            _ => operand(values).map(Test::In),
        }
    }

    fn types<'a>(&mut self, entries: impl Iterator<Item = Node<'a>>) -> Test {
        let mut covering = Vec::new();
        for entry in entries {
            let written =
                serde_json::from_str(entry.json()).unwrap_or_else(|_| entry.json().to_owned());
            match event_type::subscriptions(&[written]) {
                Ok(checked) => covering.extend(checked.0),
                Err(problem) => self.doubt(problem.detail),
            }
        }
        Test::Covers(covering)
    }
}

fn list_advice(list: Node<'_>, level: Level) -> String {
    let instead = match list.children().next() {
        _ if level != Level::Data => r#"Write {"$in": […]} for any one of its values."#,
        None => r#"Write {"$eq": []} for an empty list. $in is for any one of several values."#,
        Some(first) if first.json().starts_with('{') => {
            "For an element with these fields, write the object without the list. $in and $eq compare whole values."
        }
        Some(_) => {
            r#"Write {"$in": […]} for any one of its values, or {"$eq": […]} for that very list."#
        }
    };
    format!("A list cannot stand alone. {instead}")
}

fn level_of(top_key: &str) -> Result<Level> {
    match top_key {
        "type" => Ok(Level::Type),
        "subject" => Ok(Level::Subject),
        _ if top_key == "data" || top_key.starts_with("data.") => Ok(Level::Data),
        _ => {
            let key = text::excerpt(top_key, QUOTED_CHARS);
            Err(refusal(format!(
                "{key:?} cannot stand at the top. Use type, subject, data, $and, $or or $not. An event's own fields go under data."
            )))
        }
    }
}

fn is_number_or_string(node: Node<'_>) -> bool {
    node.json()
        .starts_with(|first: char| first.is_ascii_digit() || "-\"".contains(first))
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
