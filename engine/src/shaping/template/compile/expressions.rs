//! Compiling paths, literals and operators.

use hookpost_model::{Result, json::RawJson};
use minijinja::machinery::{
    Span,
    ast::{self, BinOpKind, Expr, UnaryOpKind},
};
use serde_json::json;

use super::{Compiler, unsupported};
use crate::shaping::{
    document::Document,
    template::{
        library,
        library::Operator,
        tree::{Expression, Place, Position},
    },
};

fn constant(json: impl Into<RawJson>) -> Expression {
    Expression::Constant(Document::of(json.into()))
}

impl<'a> Compiler<'a> {
    pub(super) fn expression(&mut self, source: &Expr<'a>) -> Result<Expression> {
        if let Some(json) = self.constant(source) {
            return Ok(constant(json));
        }
        match source {
            Expr::Var(variable) => Ok(Expression::Variable(
                self.variable(variable.id, variable.span()),
            )),
            Expr::GetAttr(get) => self.field(get, get.span()),
            Expr::GetItem(get) => self
                .pair(&get.expr, &get.subscript_expr)
                .map(Expression::Index),
            Expr::Slice(slice) => self.slice(slice),
            Expr::UnaryOp(operation) => self.unary(operation),
            Expr::BinOp(operation) => self.binary(operation),
            Expr::IfExpr(choice) => self.choice(choice),
            Expr::Filter(filter) => self.filter(filter, filter.span()),
            Expr::Test(test) => self.test(test, test.span()),
            Expr::Call(call) => self.call(call, call.span()),
            Expr::List(list) => self.list(&list.items),
            Expr::Tuple(tuple) => self.list(&tuple.items),
            Expr::Map(map) => self.object(map),
            Expr::Compare(_) => unsupported(source.span(), "write a < b < c as a < b and b < c."),
            Expr::Const(_) => unsupported(source.span(), "this number is too large."),
        }
    }

    pub(super) fn optional(&mut self, source: Option<&Expr<'a>>) -> Result<Expression> {
        source.map_or(Ok(Expression::Absent), |source| self.expression(source))
    }

    /// None if it is no variable, and no path into one.
    pub(super) fn place(&mut self, source: &Expr<'a>) -> Result<Option<Place>> {
        let (owner, key) = match source {
            Expr::Var(variable) => {
                let variable = self.variable(variable.id, variable.span());
                return Ok(Some(Place {
                    variable,
                    keys: Vec::new(),
                }));
            }
            Expr::GetAttr(get) => (&get.expr, Err(get.name)),
            Expr::GetItem(get) => (&get.expr, Ok(&get.subscript_expr)),
            _ => return Ok(None),
        };
        let Some(mut place) = self.place(owner)? else {
            return Ok(None);
        };
        place
            .keys
            .push(key.map_or_else(|name| Ok(constant(json!(name))), |key| self.expression(key))?);
        Ok(Some(place))
    }

    fn field(&mut self, get: &ast::GetAttr<'a>, span: Span) -> Result<Expression> {
        match &get.expr {
            Expr::Var(owner) if owner.id == "loop" => {
                if self.loops == 0 {
                    self.variable(owner.id, span);
                }
                position(get.name, span).map(Expression::Position)
            }
            owner => Ok(Expression::Field(
                self.expression(owner)?.into(),
                get.name.into(),
            )),
        }
    }

    fn pair(&mut self, left: &Expr<'a>, right: &Expr<'a>) -> Result<Box<[Expression; 2]>> {
        Ok([self.expression(left)?, self.expression(right)?].into())
    }

    fn list(&mut self, items: &[Expr<'a>]) -> Result<Expression> {
        items
            .iter()
            .map(|item| self.expression(item))
            .collect::<Result<_>>()
            .map(Expression::List)
    }

    fn object(&mut self, map: &ast::Map<'a>) -> Result<Expression> {
        let members = map
            .keys
            .iter()
            .zip(&map.values)
            .map(|(key, value)| Ok(*self.pair(key, value)?));
        members.collect::<Result<_>>().map(Expression::Object)
    }

    pub(super) fn named_member(&mut self, name: &str, value: &Expr<'a>) -> Result<[Expression; 2]> {
        Ok([constant(json!(name)), self.expression(value)?])
    }

    fn slice(&mut self, slice: &ast::Slice<'a>) -> Result<Expression> {
        let whole = self.expression(&slice.expr)?;
        let [start, end, step] =
            [&slice.start, &slice.stop, &slice.step].map(|bound| self.optional(bound.as_ref()));
        Ok(Expression::Slice([whole, start?, end?, step?].into()))
    }

    fn choice(&mut self, choice: &ast::IfExpr<'a>) -> Result<Expression> {
        let test = self.expression(&choice.test_expr)?;
        let then = self.expression(&choice.true_expr)?;
        let otherwise = self.optional(choice.false_expr.as_ref())?;
        Ok(Expression::Choice([test, then, otherwise].into()))
    }

    fn unary(&mut self, operation: &ast::UnaryOp<'a>) -> Result<Expression> {
        let inner = self.expression(&operation.expr)?;
        Ok(match operation.op {
            UnaryOpKind::Not => Expression::Not(inner.into()),
            UnaryOpKind::Neg => {
                Expression::Calculate(Operator::Subtract, [constant(json!(0)), inner].into())
            }
        })
    }

    fn binary(&mut self, operation: &ast::BinOp<'a>) -> Result<Expression> {
        let pair = self.pair(&operation.left, &operation.right)?;
        let calculate = Expression::Calculate;
        let compare = |name, pair: Box<[Expression; 2]>| {
            let [left, right] = *pair;
            let test = library::find(library::TESTS, name).expect("each comparison is a test");
            Expression::Apply(test, left.into(), vec![right])
        };
        Ok(match operation.op {
            BinOpKind::Eq => compare("==", pair),
            BinOpKind::Ne => compare("!=", pair),
            BinOpKind::Lt => compare("<", pair),
            BinOpKind::Lte => compare("<=", pair),
            BinOpKind::Gt => compare(">", pair),
            BinOpKind::Gte => compare(">=", pair),
            BinOpKind::In => compare("in", pair),
            BinOpKind::ScAnd => Expression::And(pair),
            BinOpKind::ScOr => Expression::Or(pair),
            BinOpKind::Concat => calculate(Operator::Concatenate, pair),
            BinOpKind::Add => calculate(Operator::Add, pair),
            BinOpKind::Sub => calculate(Operator::Subtract, pair),
            BinOpKind::Mul => calculate(Operator::Multiply, pair),
            BinOpKind::Div => calculate(Operator::Divide, pair),
            BinOpKind::FloorDiv => calculate(Operator::DivideDown, pair),
            BinOpKind::Rem => calculate(Operator::Remainder, pair),
            BinOpKind::Pow => calculate(Operator::Power, pair),
        })
    }

    /// The value of a literal, or of a list of them.
    fn constant(&self, source: &Expr<'a>) -> Option<RawJson> {
        let list = |items: &[Expr<'a>]| {
            let items: Option<Vec<_>> = items.iter().map(|item| self.constant(item)).collect();
            serde_json::to_string(&items?).ok()
        };
        let json = match source {
            Expr::Const(literal) => self.literal(&literal.value, literal.span()),
            // Jinja calls it `none`, but whoever writes JSON will not.
            Expr::Var(variable) if variable.id == "null" => "null".into(),
            Expr::UnaryOp(minus) if matches!(minus.op, UnaryOpKind::Neg) => {
                format!("-{}", self.constant(&minus.expr)?.as_str())
            }
            Expr::List(literal) => list(&literal.items)?,
            Expr::Tuple(literal) => list(&literal.items)?,
            Expr::Map(map) if map.keys.is_empty() => "{}".into(),
            _ => return None,
        };
        serde_json::from_str(&json).ok()
    }

    /// As JSON. A number keeps its digits, unless it is spelled as JSON cannot, like `1_000`.
    fn literal(&self, value: &minijinja::Value, span: Span) -> String {
        let written = self
            .source
            .get(span.start_offset as usize..span.end_offset as usize)
            .unwrap_or_default();
        match value.as_str() {
            Some(text) => json!(text).to_string(),
            None if value.is_none() => "null".into(),
            None if serde_json::from_str::<RawJson>(written).is_ok() => written.into(),
            None => value.to_string().to_lowercase(),
        }
    }
}

fn position(name: &str, span: Span) -> Result<Position> {
    match name {
        "index" => Ok(Position::Index),
        "index0" => Ok(Position::Index0),
        "revindex" => Ok(Position::FromEnd),
        "revindex0" => Ok(Position::FromEnd0),
        "first" => Ok(Position::First),
        "last" => Ok(Position::Last),
        "length" => Ok(Position::Length),
        _ => unsupported(
            span,
            "loop has index, index0, revindex, revindex0, first, last and length.",
        ),
    }
}
