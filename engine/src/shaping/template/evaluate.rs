//! Running a template's tree.

use super::{Expression, Position, RenderError, Statement, functions, output::Output};
use crate::shaping::{Budget, Exhausted, ParsedEvent, document::Node, value::Value};

pub(super) struct Evaluator<'a, 'b> {
    event: &'a ParsedEvent,
    budget: &'b mut Budget,
    /// Of the enclosing loops, outermost first.
    turns: Vec<Turn<'a>>,
}

#[derive(Clone, Copy)]
struct Turn<'a> {
    item: Node<'a>,
    index: usize,
    is_last: bool,
}

impl<'a, 'b> Evaluator<'a, 'b> {
    pub fn new(event: &'a ParsedEvent, budget: &'b mut Budget) -> Self {
        Self {
            event,
            budget,
            turns: Vec::new(),
        }
    }

    pub fn run(
        &mut self,
        statements: &'a [Statement],
        output: &mut Output,
    ) -> Result<(), RenderError> {
        self.budget.spend(1)?;
        for statement in statements {
            match statement {
                Statement::Literal(text) => {
                    self.budget.spend_on_bytes(text.len())?;
                    output.write_literal(text)?;
                }
                Statement::Write(value) => output.write_value(&self.text(value)?)?,
                Statement::WriteJson(value) => output.write_json(&self.text(value)?)?,
                Statement::If {
                    test,
                    then,
                    otherwise,
                } => {
                    let branch = if self.is_true(test)? { then } else { otherwise };
                    self.run(branch, output)?;
                }
                Statement::For {
                    items,
                    line,
                    body,
                    if_empty,
                } => {
                    if !self.repeat(items, *line, body, output)? {
                        self.run(if_empty, output)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Goes through a list's elements or an object's keys. Says whether there were any.
    fn repeat(
        &mut self,
        items: &'a Expression,
        line: u16,
        body: &'a [Statement],
        output: &mut Output,
    ) -> Result<bool, RenderError> {
        let (container, stride) = match self.value(items)? {
            Value::List(list) => (list, 1),
            Value::Object(object) => (object, 2),
            Value::Absent | Value::Null => return Ok(false),
            _ => return Err(RenderError::NoList { line }),
        };
        let mut items = container.children().step_by(stride).enumerate().peekable();
        let has_items = items.peek().is_some();
        while let Some((index, item)) = items.next() {
            self.turns.push(Turn {
                item,
                index,
                is_last: items.peek().is_none(),
            });
            self.run(body, output)?;
            self.turns.pop();
        }
        Ok(has_items)
    }

    fn text(&mut self, expression: &'a Expression) -> Result<std::borrow::Cow<'a, str>, Exhausted> {
        let value = self.value(expression)?;
        functions::text_of(value, self.budget)
    }

    fn is_true(&mut self, expression: &'a Expression) -> Result<bool, Exhausted> {
        let value = self.value(expression)?;
        functions::is_true(&value, self.budget)
    }

    fn both(
        &mut self,
        [left, right]: &'a [Expression; 2],
    ) -> Result<(Value<'a>, Value<'a>), Exhausted> {
        Ok((self.value(left)?, self.value(right)?))
    }

    fn value(&mut self, expression: &'a Expression) -> Result<Value<'a>, Exhausted> {
        self.budget.spend(2)?;
        match expression {
            Expression::Constant(constant) => Value::of(constant.root(), self.budget),
            Expression::Absent => Ok(Value::Absent),
            Expression::Event => Ok(Value::Event(self.event)),
            Expression::Item(depth) => Value::of(self.turns[*depth].item, self.budget),
            Expression::Position(position) => Ok(self
                .turns
                .last()
                .map_or(Value::Absent, |turn| turn.at(*position))),
            Expression::Field(owner, name) => self.value(owner)?.field(name, self.budget),
            Expression::Index(pair) => {
                let (owner, key) = self.both(pair)?;
                functions::index(&owner, &key, self.budget)
            }
            Expression::Not(inner) => Ok(Value::Bool(!self.is_true(inner)?)),
            Expression::And(pair) => self.first_unless(pair, functions::is_true),
            Expression::Or(pair) => self.first_unless(pair, |value, budget| {
                Ok(!functions::is_true(value, budget)?)
            }),
            Expression::Default(pair) => self.first_unless(pair, |value, _| {
                Ok(matches!(value, Value::Absent | Value::Null))
            }),
            Expression::Choice(parts) => {
                let [test, then, otherwise] = &**parts;
                let chosen = if self.is_true(test)? { then } else { otherwise };
                self.value(chosen)
            }
            Expression::Equals(pair) => {
                let (left, right) = self.both(pair)?;
                let is_equal = match left {
                    Value::Number(_) => right.equals(&left, self.budget)?,
                    _ => left.equals(&right, self.budget)?,
                };
                Ok(Value::Bool(is_equal))
            }
            Expression::Order(accepts, pair) => {
                let (left, right) = self.both(pair)?;
                // Text counts as a number beside one, on whichever side that stands.
                let order = match left {
                    Value::Number(_) => right
                        .compare(&left, self.budget)?
                        .map(std::cmp::Ordering::reverse),
                    _ => left.compare(&right, self.budget)?,
                };
                Ok(Value::Bool(order.is_some_and(accepts)))
            }
            Expression::In(pair) => {
                let (part, whole) = self.both(pair)?;
                functions::contains(&whole, &part, self.budget).map(Value::Bool)
            }
            Expression::Apply(function, input) => function.apply(self.value(input)?, self.budget),
        }
    }

    fn first_unless(
        &mut self,
        [first, second]: &'a [Expression; 2],
        is_passed_over: fn(&Value<'_>, &mut Budget) -> Result<bool, Exhausted>,
    ) -> Result<Value<'a>, Exhausted> {
        let first = self.value(first)?;
        if is_passed_over(&first, self.budget)? {
            self.value(second)
        } else {
            Ok(first)
        }
    }
}

impl Turn<'_> {
    fn at(self, position: Position) -> Value<'static> {
        match position {
            Position::Index => functions::number(self.index + 1),
            Position::Index0 => functions::number(self.index),
            Position::First => Value::Bool(self.index == 0),
            Position::Last => Value::Bool(self.is_last),
        }
    }
}
