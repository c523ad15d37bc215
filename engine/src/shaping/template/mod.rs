//! Bodies made from a Jinja template.
//!
//! MiniJinja parses it, and this module runs it: MiniJinja's own machine counts instructions but
//! not bytes, and would write `1.10` as `1.1`. What the tree below cannot say is refused on save.

mod compile;
mod evaluate;
mod functions;
mod output;
#[cfg(test)]
mod tests;

use std::{cmp::Ordering, fmt};

use bytes::Bytes;
use hookpost_model::ContentType;

use super::{Budget, Exhausted, ParsedEvent, document::Document};

pub(crate) const RENDER_STEPS: usize = 750_000;

pub(crate) struct CompiledTemplate {
    statements: Vec<Statement>,
    pub content_type: ContentType,
}

enum Statement {
    Literal(String),
    Write(Expression),
    /// A value that ends in `tojson`, which is not escaped again for JSON.
    WriteJson(Expression),
    If {
        test: Expression,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    For {
        items: Expression,
        line: u16,
        body: Vec<Statement>,
        if_empty: Vec<Statement>,
    },
}

enum Expression {
    Constant(Document),
    Absent,
    Event,
    /// The item of an enclosing loop, counted from the outermost.
    Item(usize),
    /// Of the innermost loop.
    Position(Position),
    Field(Box<Expression>, String),
    Index(Box<[Expression; 2]>),
    Not(Box<Expression>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    /// The test, then the two choices.
    Choice(Box<[Expression; 3]>),
    Equals(Box<[Expression; 2]>),
    Order(fn(Ordering) -> bool, Box<[Expression; 2]>),
    In(Box<[Expression; 2]>),
    Default(Box<[Expression; 2]>),
    Apply(functions::Function, Box<Expression>),
}

#[derive(Clone, Copy)]
enum Position {
    Index,
    Index0,
    First,
    Last,
}

#[derive(Debug, PartialEq)]
pub(crate) enum RenderError {
    TooManySteps,
    TooLong,
    NoList {
        line: u16,
    },
    /// With advice on the output's syntax.
    NoJson(String),
}

impl From<Exhausted> for RenderError {
    fn from(_: Exhausted) -> Self {
        Self::TooManySteps
    }
}

impl fmt::Display for RenderError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManySteps => {
                formatter.write_str("The template takes too many steps for this event.")
            }
            Self::TooLong => formatter.write_str("The template's output is longer than 1 MiB."),
            Self::NoList { line } => {
                write!(formatter, "Line {line}: for needs a list or an object.")
            }
            Self::NoJson(advice) => {
                write!(formatter, "The template's output is not JSON. {advice}")
            }
        }
    }
}

impl CompiledTemplate {
    pub fn render(&self, event: &ParsedEvent, budget: &mut Budget) -> Result<Bytes, RenderError> {
        let mut output = output::Output::new(self.content_type);
        evaluate::Evaluator::new(event, budget).run(&self.statements, &mut output)?;
        output.finish()
    }
}
