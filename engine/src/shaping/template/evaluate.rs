//! Running a template's tree.

use super::{
    access::{self, Items},
    error::{RenderError, Run},
    media_type::Syntax,
    output::Output,
    spelling::text_of,
    tree::{Action, Each, Expression, Loop, Place, Position, Purpose, Receiver, Statement, Target},
    variables::{Binding, Variables},
};
use crate::shaping::{
    Budget, Exhausted, ParsedEvent,
    value::{Made, Value},
};

pub(super) struct Evaluator<'a, 'b> {
    variables: Variables<'a>,
    budget: &'b mut Budget,
    /// Of the innermost loop.
    turn: Option<Turn>,
}

#[derive(Clone, Copy)]
struct Turn {
    index: usize,
    length: usize,
}

impl<'a, 'b> Evaluator<'a, 'b> {
    pub fn new(event: &'a ParsedEvent, budget: &'b mut Budget) -> Result<Self, Exhausted> {
        Ok(Self {
            variables: Variables::of(event, budget)?,
            budget,
            turn: None,
        })
    }

    pub fn run(&mut self, statements: &'a [Statement], output: &mut Output) -> Run<()> {
        // A loop that does nothing still takes time.
        self.budget.spend(statements.is_empty().into())?;
        statements.iter().try_for_each(|statement| {
            self.act(statement, output)
                .map_err(|error| error.on_line(statement.line))
        })
    }

    fn act(&mut self, Statement { line, action }: &'a Statement, output: &mut Output) -> Run<()> {
        match action {
            Action::Literal(text) => {
                self.budget.spend_on_bytes(text.len())?;
                output.write_literal(text)
            }
            Action::Write(expression) => {
                let (value, syntax) = self.value_and_syntax(expression)?;
                output.write_value(&text_of(&value, self.budget)?, syntax, *line)
            }
            Action::Do(expression) => self.value(expression).map(drop),
            Action::Set(target, expression) => {
                let (value, syntax) = self.value_and_syntax(expression)?;
                self.assign(target, value, syntax)
            }
            Action::Capture(target, body) => {
                let mut captured = Output::new(Syntax::Text);
                self.budget.spend(2)?;
                self.scoped(|this| this.run(body, &mut captured))?;
                self.assign(target, captured.into_text().into(), Syntax::Text)
            }
            Action::Scope(body) => {
                self.budget.spend(1)?;
                self.scoped(|this| this.run(body, output))
            }
            Action::If {
                test,
                then,
                otherwise,
            } => {
                let branch = if self.is_true(test)? { then } else { otherwise };
                self.run(branch, output)
            }
            Action::For(each) => self.repeat(each, output),
        }
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        let outer = self.variables.enter();
        let result = work(self);
        self.variables.leave(outer);
        result
    }

    fn assign(&mut self, target: &'a Target, value: Value<'a>, syntax: Syntax) -> Run<()> {
        match target {
            &Target::Variable(name) => Ok(self.variables.set(
                Binding {
                    name,
                    value,
                    syntax,
                },
                self.budget,
            )?),
            Target::Several(targets) => {
                let parts = Items::of(&value, self.budget)?;
                if parts.count(self.budget)? != targets.len() {
                    return Err(RenderError::misfit(format!(
                        "{} names need as many values. For an object's keys and values, use .items().",
                        targets.len()
                    )));
                }
                targets
                    .iter()
                    .zip(parts.iter())
                    .try_for_each(|(target, part)| {
                        let part = part.value(self.budget)?;
                        self.assign(target, part, Syntax::Text)
                    })
            }
            Target::Member(place, name) => {
                let set = |owner: &mut Value<'a>, budget: &mut Budget| match owner {
                    Value::Object(object) => Ok(object
                        .edit(budget)?
                        .set_member(&Value::Text(name.as_str().into()), value, budget)
                        .map(|()| Value::Null)?),
                    other => Err(RenderError::expected("a namespace()", other)),
                };
                self.change(place, set).map(drop)
            }
        }
    }

    fn change(
        &mut self,
        place: &'a Place,
        change: impl FnOnce(&mut Value<'a>, &mut Budget) -> Run<Value<'a>>,
    ) -> Run<Value<'a>> {
        let keys = self.values(&place.keys)?;
        self.variables
            .change(place.variable, &keys, self.budget, change)
    }

    fn repeat(&mut self, each: &'a Loop, output: &mut Output) -> Run<()> {
        let mut items = Items::of(&self.value(&each.items)?, self.budget)?;
        if let Some(test) = &each.only_if {
            items = self.passing(&items, &each.target, test)?;
        }
        let length = items.count(self.budget)?;
        let outer = self.turn;
        for (index, item) in items.iter().enumerate() {
            self.turn = Some(Turn { index, length });
            let item = item.value(self.budget)?;
            self.scoped(|this| {
                this.assign(&each.target, item, Syntax::Text)?;
                this.run(&each.body, output)
            })?;
        }
        self.turn = outer;
        if length == 0 {
            self.scoped(|this| this.run(&each.if_empty, output))?;
        }
        Ok(())
    }

    fn passing(
        &mut self,
        items: &Items<'a>,
        target: &'a Target,
        test: &'a Expression,
    ) -> Run<Items<'a>> {
        let mut kept = Made::default();
        for item in items.iter() {
            let item = item.value(self.budget)?;
            let passes = self.scoped(|this| {
                this.assign(target, item.clone(), Syntax::Text)?;
                this.is_true(test)
            })?;
            if passes {
                kept.push(item, self.budget)?;
            }
        }
        Items::of(&kept.into_list(self.budget)?, self.budget)
    }

    fn is_true(&mut self, expression: &'a Expression) -> Run<bool> {
        let value = self.value(expression)?;
        Ok(access::is_true(&value, self.budget)?)
    }

    /// A variable remembers that it was set to what `tojson` gave.
    fn value_and_syntax(&mut self, expression: &'a Expression) -> Run<(Value<'a>, Syntax)> {
        let syntax = match expression {
            Expression::Variable(name) => self
                .variables
                .get(*name, self.budget)?
                .map(|binding| binding.syntax),
            _ => None,
        };
        Ok((
            self.value(expression)?,
            syntax.unwrap_or(expression.syntax()),
        ))
    }

    fn values(&mut self, expressions: &'a [Expression]) -> Run<Vec<Value<'a>>> {
        let value = |expression: &'a Expression| match expression {
            Expression::Absent => Ok(Value::Absent),
            _ => self.value(expression),
        };
        expressions.iter().map(value).collect()
    }

    fn both(&mut self, [left, right]: &'a [Expression; 2]) -> Run<(Value<'a>, Value<'a>)> {
        Ok((self.value(left)?, self.value(right)?))
    }

    fn value(&mut self, expression: &'a Expression) -> Run<Value<'a>> {
        self.budget.spend(2)?;
        match expression {
            Expression::Constant(constant) => Ok(Value::of(constant.root(), self.budget)?),
            Expression::Absent => Ok(Value::Absent),
            Expression::Variable(name) => {
                let binding = self.variables.get(*name, self.budget)?;
                Ok(binding.map_or(Value::Absent, |binding| binding.value.clone()))
            }
            Expression::Position(position) => {
                Ok(self.turn.map_or(Value::Absent, |turn| turn.at(*position)))
            }
            Expression::List(elements) => Ok(Made::list_of(self.values(elements)?, self.budget)?),
            Expression::Object(members) => self.object(members),
            Expression::Field(owner, name) => Ok(self.value(owner)?.field(name, self.budget)?),
            Expression::Index(pair) => {
                let (owner, key) = self.both(pair)?;
                access::index(&owner, &key, self.budget)
            }
            Expression::Slice(parts) => {
                let parts = self.values(&parts[..])?;
                access::slice(&parts[0], &parts[1..], self.budget)
            }
            Expression::Not(inner) => self.is_true(inner).map(|is_true| (!is_true).into()),
            Expression::And(pair) => self.first_unless(pair, true),
            Expression::Or(pair) => self.first_unless(pair, false),
            Expression::Default(pair) => match self.value(&pair[0])? {
                Value::Absent | Value::Null => self.value(&pair[1]),
                found => Ok(found),
            },
            Expression::Choice(parts) => {
                let [test, then, otherwise] = &**parts;
                let chosen = if self.is_true(test)? { then } else { otherwise };
                self.value(chosen)
            }
            Expression::Calculate(operator, pair) => {
                let (left, right) = self.both(pair)?;
                operator.apply(&left, &right, self.budget)
            }
            Expression::Apply(function, input, arguments) => {
                let input = self.value(input)?;
                (function.body)(&input, &self.values(arguments)?, self.budget)
            }
            Expression::Change(changer, receiver, arguments) => {
                let arguments = self.values(arguments)?;
                match receiver {
                    Receiver::Place(place) => {
                        self.change(place, |value, budget| changer(value, &arguments, budget))
                    }
                    Receiver::Temporary(value) => {
                        changer(&mut self.value(value)?, &arguments, self.budget)
                    }
                }
            }
            Expression::Each(each) => self.each(each),
        }
    }

    fn first_unless(
        &mut self,
        [first, second]: &'a [Expression; 2],
        truth: bool,
    ) -> Run<Value<'a>> {
        let first = self.value(first)?;
        match access::is_true(&first, self.budget)? == truth {
            true => self.value(second),
            false => Ok(first),
        }
    }

    fn object(&mut self, members: &'a [[Expression; 2]]) -> Run<Value<'a>> {
        let mut object = Made::default();
        for member in members {
            let (key, value) = self.both(member)?;
            object.set_member(&key, value, self.budget)?;
        }
        Ok(object.into_object(self.budget)?)
    }

    fn each(&mut self, each: &'a Each) -> Run<Value<'a>> {
        let items = Items::of(&self.value(&each.items)?, self.budget)?;
        let attribute = self.value(&each.attribute)?;
        let default = self.value(&each.default)?;
        let arguments = self.values(&each.arguments)?;
        let budget = &mut *self.budget;
        let mut results = Made::default();
        for item in items.iter() {
            let item = item.value(budget)?;
            let mut result = match access::attribute(&item, &attribute, budget)? {
                Value::Absent => default.clone(),
                found => found,
            };
            if let Some(function) = each.function {
                budget.spend(2)?;
                result = (function.body)(&result, &arguments, budget)?;
            }
            if each.purpose == Purpose::Map {
                results.push(result, budget)?;
            } else if access::is_true(&result, budget)? == (each.purpose == Purpose::Select) {
                results.push(item, budget)?;
            }
        }
        Ok(results.into_list(budget)?)
    }
}

impl Turn {
    fn at(self, position: Position) -> Value<'static> {
        let Self { index, length } = self;
        match position {
            Position::Index => (index + 1).into(),
            Position::Index0 => index.into(),
            Position::FromEnd => (length - index).into(),
            Position::FromEnd0 => (length - index - 1).into(),
            Position::First => (index == 0).into(),
            Position::Last => (index + 1 == length).into(),
            Position::Length => length.into(),
        }
    }
}
