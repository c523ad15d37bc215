//! The variables of a render.

use std::mem;

use super::{
    access,
    arithmetic::whole_number,
    error::{RenderError, Run},
    media_type::Syntax,
};
use crate::shaping::{Budget, Exhausted, ParsedEvent, value::Value};

/// They have the first numbers.
pub(super) const OF_THE_EVENT: [&str; 7] = [
    "id",
    "type",
    "timestamp",
    "subject",
    "client_id",
    "test",
    "data",
];

/// A name's number within its template.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Name(pub usize);

pub(super) struct Binding<'a> {
    pub name: Name,
    pub value: Value<'a>,
    /// What the value is escaped for already.
    pub syntax: Syntax,
}

pub(super) struct Variables<'a> {
    /// The innermost last.
    bindings: Vec<Binding<'a>>,
    /// Where those of the innermost scope begin.
    scope: usize,
}

/// The scope to go back to.
pub(super) struct Outer(usize);

impl<'a> Variables<'a> {
    pub fn of(event: &'a ParsedEvent, budget: &mut Budget) -> Result<Self, Exhausted> {
        let binding = |(number, name)| {
            Ok(Binding {
                name: Name(number),
                value: Value::Event(event).field(name, budget)?,
                syntax: Syntax::Text,
            })
        };
        Ok(Self {
            bindings: OF_THE_EVENT
                .into_iter()
                .enumerate()
                .map(binding)
                .collect::<Result<_, _>>()?,
            scope: 0,
        })
    }

    pub fn enter(&mut self) -> Outer {
        Outer(mem::replace(&mut self.scope, self.bindings.len()))
    }

    pub fn leave(&mut self, Outer(outer): Outer) {
        self.bindings.truncate(mem::replace(&mut self.scope, outer));
    }

    fn place_of(&self, name: Name, budget: &mut Budget) -> Result<Option<usize>, Exhausted> {
        const BINDINGS_A_STEP: usize = 16;
        budget.spend(self.bindings.len() / BINDINGS_A_STEP)?;
        Ok(self
            .bindings
            .iter()
            .rposition(|binding| binding.name == name))
    }

    pub fn get(&self, name: Name, budget: &mut Budget) -> Result<Option<&Binding<'a>>, Exhausted> {
        Ok(self
            .place_of(name, budget)?
            .map(|place| &self.bindings[place]))
    }

    /// It hides one of an outer scope, and does not change it.
    pub fn set(&mut self, binding: Binding<'a>, budget: &mut Budget) -> Result<(), Exhausted> {
        match self.place_of(binding.name, budget)? {
            Some(place) if place >= self.scope => self.bindings[place] = binding,
            _ => self.bindings.push(binding),
        }
        Ok(())
    }

    /// Changes a value where it is, in whichever scope. Other variables that hold it keep it as it was.
    pub fn change(
        &mut self,
        name: Name,
        keys: &[Value<'a>],
        budget: &mut Budget,
        change: impl FnOnce(&mut Value<'a>, &mut Budget) -> Run<Value<'a>>,
    ) -> Run<Value<'a>> {
        match self.place_of(name, budget)? {
            Some(place) => change_within(&mut self.bindings[place].value, keys, budget, change),
            None => change(&mut Value::Absent, budget),
        }
    }
}

fn change_within<'a>(
    owner: &mut Value<'a>,
    keys: &[Value<'a>],
    budget: &mut Budget,
    change: impl FnOnce(&mut Value<'a>, &mut Budget) -> Run<Value<'a>>,
) -> Run<Value<'a>> {
    let Some((key, deeper)) = keys.split_first() else {
        return change(owner, budget);
    };
    let mut inner = access::index(owner, key, budget)?;
    if inner.is_nothing() {
        return change_within(&mut inner, deeper, budget, change);
    }
    // Held only once, it can be changed without a copy.
    put(owner, key, Value::Absent, budget)?;
    let result = change_within(&mut inner, deeper, budget, change)?;
    put(owner, key, inner, budget)?;
    Ok(result)
}

/// In place of what the key has been found to lead to.
fn put<'a>(
    owner: &mut Value<'a>,
    key: &Value<'a>,
    value: Value<'a>,
    budget: &mut Budget,
) -> Run<()> {
    match owner {
        Value::Object(object) => Ok(object.edit(budget)?.set_member(key, value, budget)?),
        Value::List(list) => {
            let place = whole_number(key, budget)?
                .unwrap_or(0)
                .rem_euclid(list.count(budget)? as i64);
            Ok(list
                .edit(budget)?
                .set_child(place as usize, value, budget)?)
        }
        other => Err(RenderError::expected("an object or a list", other)),
    }
}
