//! An event as filters and templates see it.

mod container;
mod text;

use std::cmp::Ordering;

pub(super) use container::{Child, Container, Made};
use hookpost_model::json::RawJson;
use serde_json::json;
pub(super) use text::Text;

use super::{
    Budget, Exhausted, decimal,
    document::{Document, Node},
};
use crate::request::Envelope;

pub(crate) struct ParsedEvent {
    /// Its fields but `data`.
    heading: Document,
    data: Document,
}

impl ParsedEvent {
    pub fn for_filters(event_type: &str, subject: Option<&str>, data: RawJson) -> Self {
        Self::new(json!({ "type": event_type }), subject, data)
    }

    pub fn for_templates(envelope: &Envelope<'_>, subject: Option<&str>, data: RawJson) -> Self {
        let heading = json!({
            "id": envelope.id,
            "type": envelope.event_type,
            "timestamp": envelope.timestamp,
            "client_id": envelope.client_id,
            "test": envelope.test,
        });
        Self::new(heading, subject, data)
    }

    fn new(mut heading: serde_json::Value, subject: Option<&str>, data: RawJson) -> Self {
        if let Some(subject) = subject {
            heading["subject"] = subject.into();
        }
        Self {
            heading: Document::of(heading.into()),
            data: Document::of(data),
        }
    }
}

#[derive(Clone)]
pub(super) enum Value<'a> {
    Absent,
    Null,
    Bool(bool),
    /// As it was written.
    Number(Text<'a>),
    Text(Text<'a>),
    List(Container<'a>),
    Object(Container<'a>),
    Event(&'a ParsedEvent),
}

impl<'a> Value<'a> {
    pub fn of(node: Node<'a>, budget: &mut Budget) -> Result<Self, Exhausted> {
        budget.spend(1)?;
        Ok(match node.json().as_bytes()[0] {
            b'{' => Self::Object(Container::Written(node)),
            b'[' => Self::List(Container::Written(node)),
            b'"' => Self::Text(node.text(budget)?.into()),
            b'n' => Self::Null,
            b't' => Self::Bool(true),
            b'f' => Self::Bool(false),
            _ => Self::Number(node.json().into()),
        })
    }

    pub fn of_optional(node: Option<Node<'a>>, budget: &mut Budget) -> Result<Self, Exhausted> {
        node.map_or(Ok(Self::Absent), |node| Self::of(node, budget))
    }

    /// For a message, which never quotes the value.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Absent => "nothing",
            Self::Null => "null",
            Self::Bool(_) => "true or false",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Object(_) | Self::Event(_) => "an object",
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Absent | Self::Null)
    }

    pub fn field(&self, name: &str, budget: &mut Budget) -> Result<Self, Exhausted> {
        let found = match self {
            Self::Event(event) if name == "data" => Some(event.data.root()),
            Self::Event(event) => event.heading.root().member(name, budget)?,
            Self::Object(object) => return object.member(&Value::Text(name.into()), budget),
            _ => None,
        };
        Self::of_optional(found, budget)
    }

    /// How this stands to a value that somebody asks for. Where that is a number, text that spells
    /// a number counts as one. Other mixed types have no order.
    pub fn compare(
        &self,
        wanted: &Value<'_>,
        budget: &mut Budget,
    ) -> Result<Option<Ordering>, Exhausted> {
        Ok(match (self, wanted) {
            (Self::Number(own) | Self::Text(own), Value::Number(wanted)) => {
                let bytes = own.len() + wanted.len();
                budget.spend_on_bytes(bytes)?;
                if let Some(order) = decimal::compare_plain_integers(own, wanted) {
                    return Ok(Some(order));
                }
                // Parsing them takes several passes.
                budget.spend(1 + bytes)?;
                decimal::compare(own, wanted)
            }
            (Self::Text(own), Value::Text(wanted)) => {
                budget.spend_on_bytes(own.len().min(wanted.len()))?;
                Some(own.as_bytes().cmp(wanted.as_bytes()))
            }
            _ => None,
        })
    }

    pub fn equals(&self, wanted: &Value<'_>, budget: &mut Budget) -> Result<bool, Exhausted> {
        match (self, wanted) {
            (Self::Null, Value::Null) => Ok(true),
            (Self::Bool(own), Value::Bool(wanted)) => Ok(own == wanted),
            (Self::List(own), Value::List(wanted)) => lists_are_equal(own, wanted, budget),
            (Self::Object(own), Value::Object(wanted)) => objects_are_equal(own, wanted, budget),
            _ => Ok(self.compare(wanted, budget)? == Some(Ordering::Equal)),
        }
    }

    /// Whether it equals an element of the list.
    pub fn is_among(&self, list: &Container<'_>, budget: &mut Budget) -> Result<bool, Exhausted> {
        for element in list.children() {
            if self.equals(&element.value(budget)?, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<usize> for Value<'_> {
    fn from(count: usize) -> Self {
        Self::Number(count.to_string().into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

fn lists_are_equal(
    own: &Container<'_>,
    wanted: &Container<'_>,
    budget: &mut Budget,
) -> Result<bool, Exhausted> {
    for (own, wanted) in own.children().zip(wanted.children()) {
        if !own.value(budget)?.equals(&wanted.value(budget)?, budget)? {
            return Ok(false);
        }
    }
    Ok(own.count(budget)? == wanted.count(budget)?)
}

fn objects_are_equal(
    own: &Container<'_>,
    wanted: &Container<'_>,
    budget: &mut Budget,
) -> Result<bool, Exhausted> {
    for (key, wanted) in wanted.members() {
        let own = own.member(&key.value(budget)?, budget)?;
        if !own.equals(&wanted.value(budget)?, budget)? {
            return Ok(false);
        }
    }
    Ok(own.count(budget)? == wanted.count(budget)?)
}
