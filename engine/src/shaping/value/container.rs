//! Lists and objects: those of an event, and those that a template makes.

use std::rc::Rc;

use super::Value;
use crate::shaping::{Budget, Exhausted, document::Node};

/// Comparing, writing and dropping a value each recurse through it.
const DEEPEST_MADE: u8 = 32;

/// A list's elements, or an object's keys and values in turn.
#[derive(Clone)]
pub(in crate::shaping) enum Container<'a> {
    Written(Node<'a>),
    Made(Rc<Made<'a>>),
}

/// It pays for each child before it takes one.
#[derive(Clone, Default)]
pub(in crate::shaping) struct Made<'a> {
    children: Vec<Value<'a>>,
    depth: u8,
}

/// Skipping one costs no decoding.
pub(in crate::shaping) enum Child<'a> {
    Written(Node<'a>),
    Made(Value<'a>),
}

impl<'a> Child<'a> {
    pub fn value(self, budget: &mut Budget) -> Result<Value<'a>, Exhausted> {
        match self {
            Self::Written(node) => Value::of(node, budget),
            Self::Made(value) => budget.spend(1).map(|()| value),
        }
    }
}

impl<'a> Container<'a> {
    pub fn children(&self) -> impl Iterator<Item = Child<'a>> {
        let (written, made) = match self {
            Self::Written(node) => (Some(node.children()), &[][..]),
            Self::Made(made) => (None, &made.children[..]),
        };
        let written = written.into_iter().flatten().map(Child::Written);
        written.chain(made.iter().cloned().map(Child::Made))
    }

    pub fn members(&self) -> impl Iterator<Item = (Child<'a>, Child<'a>)> {
        let mut children = self.children();
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    pub fn count(&self, budget: &mut Budget) -> Result<usize, Exhausted> {
        let count = match self {
            Self::Written(node) => node.children().count(),
            Self::Made(made) => return Ok(made.children.len()),
        };
        budget.spend(count).map(|()| count)
    }

    pub fn member(&self, key: &Value<'_>, budget: &mut Budget) -> Result<Value<'a>, Exhausted> {
        match (self, key) {
            (Self::Written(node), Value::Text(name)) => {
                Value::of_optional(node.member(name, budget)?, budget)
            }
            (Self::Written(_), _) => Ok(Value::Absent),
            (Self::Made(made), _) => Ok(made
                .place_of(key, budget)?
                .map_or(Value::Absent, |place| made.children[place + 1].clone())),
        }
    }

    /// Copies it first, unless nothing else holds it.
    pub fn edit(&mut self, budget: &mut Budget) -> Result<&mut Made<'a>, Exhausted> {
        if !matches!(self, Self::Made(made) if Rc::strong_count(made) == 1) {
            let mut copy = Made::default();
            for child in self.children() {
                copy.push(child.value(budget)?, budget)?;
            }
            *self = copy.finish(budget)?;
        }
        match self {
            Self::Made(made) => Ok(Rc::make_mut(made)),
            Self::Written(_) => unreachable!("it has just been copied"),
        }
    }
}

impl<'a> Made<'a> {
    pub fn list_of(
        elements: impl IntoIterator<Item = Value<'a>>,
        budget: &mut Budget,
    ) -> Result<Value<'a>, Exhausted> {
        let mut list = Self::default();
        for element in elements {
            list.push(element, budget)?;
        }
        list.into_list(budget)
    }

    pub fn into_list(self, budget: &mut Budget) -> Result<Value<'a>, Exhausted> {
        self.finish(budget).map(Value::List)
    }

    pub fn into_object(self, budget: &mut Budget) -> Result<Value<'a>, Exhausted> {
        self.finish(budget).map(Value::Object)
    }

    fn finish(self, budget: &mut Budget) -> Result<Container<'a>, Exhausted> {
        budget.spend_on_bytes(size_of::<Self>())?;
        Ok(Container::Made(self.into()))
    }

    pub fn push(&mut self, child: Value<'a>, budget: &mut Budget) -> Result<(), Exhausted> {
        self.admit(&child, budget)?;
        self.children.push(child);
        Ok(())
    }

    fn admit(&mut self, child: &Value<'a>, budget: &mut Budget) -> Result<(), Exhausted> {
        if let Value::List(Container::Made(inner)) | Value::Object(Container::Made(inner)) = child {
            self.depth = self.depth.max(inner.depth + 1);
        }
        if self.depth >= DEEPEST_MADE {
            return budget.spend(usize::MAX);
        }
        budget.spend_on_bytes(size_of::<Value<'_>>())
    }

    pub fn reverse(&mut self) {
        self.children.reverse();
    }

    /// Of a list.
    pub fn remove(&mut self, place: usize, budget: &mut Budget) -> Result<Value<'a>, Exhausted> {
        let Some(moved) = self.children.len().checked_sub(place + 1) else {
            return Ok(Value::Absent);
        };
        budget.spend_on_bytes(moved)?;
        Ok(self.children.remove(place))
    }

    fn place_of(&self, key: &Value<'_>, budget: &mut Budget) -> Result<Option<usize>, Exhausted> {
        for (place, own) in self.children.iter().enumerate().step_by(2).rev() {
            budget.spend(1)?;
            if own.kind() == key.kind() && own.equals(key, budget)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    pub fn set_member(
        &mut self,
        key: &Value<'a>,
        value: Value<'a>,
        budget: &mut Budget,
    ) -> Result<(), Exhausted> {
        let Some(place) = self.place_of(key, budget)? else {
            self.push(key.clone(), budget)?;
            return self.push(value, budget);
        };
        self.set_child(place + 1, value, budget)
    }

    /// The place must exist.
    pub fn set_child(
        &mut self,
        place: usize,
        value: Value<'a>,
        budget: &mut Budget,
    ) -> Result<(), Exhausted> {
        self.admit(&value, budget)?;
        self.children[place] = value;
        Ok(())
    }

    pub fn remove_member(
        &mut self,
        key: &Value<'_>,
        budget: &mut Budget,
    ) -> Result<Value<'a>, Exhausted> {
        let Some(place) = self.place_of(key, budget)? else {
            return Ok(Value::Absent);
        };
        self.remove(place, budget)?;
        self.remove(place, budget)
    }
}
