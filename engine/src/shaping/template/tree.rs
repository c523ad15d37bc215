//! A compiled template.

use super::{
    library::{Changer, Function, Operator},
    media_type::Syntax,
    variables::Name,
};
use crate::shaping::document::Document;

pub(super) struct Statement {
    pub line: u16,
    pub action: Action,
}

pub(super) enum Action {
    Literal(String),
    Write(Expression),
    /// Evaluates it for what it changes.
    Do(Expression),
    Set(Target, Expression),
    /// Sets it to the text that the statements write.
    Capture(Target, Vec<Statement>),
    /// What is set inside ends with it.
    Scope(Vec<Statement>),
    If {
        test: Expression,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    For(Box<Loop>),
}

pub(super) struct Loop {
    pub target: Target,
    pub items: Expression,
    pub only_if: Option<Expression>,
    pub body: Vec<Statement>,
    pub if_empty: Vec<Statement>,
}

pub(super) enum Target {
    Variable(Name),
    /// As in `for key, value in`.
    Several(Vec<Target>),
    /// As in `set ns.total =`.
    Member(Place, String),
}

/// A variable, or a value somewhere inside one.
pub(super) struct Place {
    pub variable: Name,
    pub keys: Vec<Expression>,
}

pub(super) enum Expression {
    Constant(Document),
    Absent,
    Variable(Name),
    /// Of the innermost loop.
    Position(Position),
    List(Vec<Expression>),
    Object(Vec<[Expression; 2]>),
    Field(Box<Expression>, String),
    Index(Box<[Expression; 2]>),
    /// What is sliced, then the start, the end and the step.
    Slice(Box<[Expression; 4]>),
    Not(Box<Expression>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    /// The second is evaluated only if the first is absent or null.
    Default(Box<[Expression; 2]>),
    /// The test, then the two choices.
    Choice(Box<[Expression; 3]>),
    Calculate(Operator, Box<[Expression; 2]>),
    /// The input, then an argument for each parameter.
    Apply(&'static Function, Box<Expression>, Vec<Expression>),
    Change(Changer, Receiver, Vec<Expression>),
    Each(Box<Each>),
}

/// What a method such as `pop` works on.
pub(super) enum Receiver {
    Place(Place),
    Temporary(Box<Expression>),
}

/// `map`, `select` and their like.
pub(super) struct Each {
    pub purpose: Purpose,
    pub items: Expression,
    pub attribute: Expression,
    /// In place of an attribute that is absent.
    pub default: Expression,
    pub function: Option<&'static Function>,
    pub arguments: Vec<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Map,
    Select,
    Reject,
}

#[derive(Clone, Copy)]
pub(super) enum Position {
    Index,
    Index0,
    FromEnd,
    FromEnd0,
    First,
    Last,
    Length,
}

impl Expression {
    /// What its last filter has escaped it for.
    pub fn syntax(&self) -> Syntax {
        match self {
            Self::Apply(function, ..) => function.gives,
            _ => Syntax::Text,
        }
    }
}
