//! From a template's source to its tree, or to what is wrong with it and on which line.

use std::cmp::Ordering;

use hookpost_model::{Problem, Result, Template, json::RawJson, limits, text};
use minijinja::machinery::{
    self, Span, Token,
    ast::{self, BinOpKind, CallArg, Expr, Stmt, UnaryOpKind},
};
use serde_json::json;

use super::{CompiledTemplate, Expression, Position, Statement, functions::Function};
use crate::shaping::document::Document;

/// The parser recurses for each of these, so they bound its stack.
const TOKENS_IN_A_TAG: usize = 100;
const NESTED_BRACKETS: usize = 8;
/// Each `elif` is a level too.
const NESTED_BLOCKS: usize = 40;

const FILTERS: &str =
    "tojson, default, upper, lower, length, trim, first, last, join, truncate and no_backticks";
const QUOTED_CHARS: usize = 60;

fn refusal(line: impl Into<usize>, detail: &str) -> Problem {
    Problem::invalid("template.body", format!("Line {}: {detail}", line.into()))
}

fn unsupported<T>(span: Span, detail: &str) -> Result<T> {
    Err(refusal(span.start_line, detail))
}

/// The error for a wrong escape in a string has neither a detail nor a line.
fn syntax_error(error: minijinja::Error, last_line: u16) -> Problem {
    let kind = error.kind().to_string();
    let detail = text::excerpt(error.detail().unwrap_or(&kind), 200);
    refusal(
        error.line().unwrap_or(last_line.into()),
        &format!("{detail}."),
    )
}

impl CompiledTemplate {
    pub fn compile(template: &Template) -> Result<Self> {
        let source = text::without_byte_order_mark(&template.body);
        if source.len() > limits::TEMPLATE_BYTES {
            return Err(Problem::invalid(
                "template.body",
                "A template may be at most 16 KiB.",
            ));
        }
        if source.trim().is_empty() || source.contains('\0') {
            return Err(Problem::invalid(
                "template.body",
                "Write the body to send, without NUL characters.",
            ));
        }
        check_nesting(source)?;
        let tree = machinery::parse(source, "template", Default::default());
        let tree = tree.map_err(|error| syntax_error(error, 1))?;
        let mut compiler = Compiler {
            source,
            items: Vec::new(),
        };
        Ok(Self {
            statements: compiler.statements(&[tree])?,
            content_type: template.content_type,
        })
    }
}

fn check_nesting(source: &str) -> Result<()> {
    let mut tokens_in_tag = 0;
    let mut brackets = 0usize;
    let mut is_keyword = false;
    let mut last_line = 1;
    // How deep the parser is inside each open block.
    let mut blocks = Vec::new();
    for token in machinery::tokenize(source, false, Default::default()) {
        let (token, span) = token.map_err(|error| syntax_error(error, last_line))?;
        last_line = span.end_line;
        tokens_in_tag += 1;
        match token {
            Token::TemplateData(_) | Token::VariableStart | Token::BlockStart => tokens_in_tag = 0,
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => brackets += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                brackets = brackets.saturating_sub(1)
            }
            Token::Ident(keyword) if is_keyword => note_block(keyword, span, &mut blocks)?,
            _ => {}
        }
        is_keyword = matches!(token, Token::BlockStart);
        if tokens_in_tag > TOKENS_IN_A_TAG
            || brackets > NESTED_BRACKETS
            || blocks.last() > Some(&NESTED_BLOCKS)
        {
            return unsupported(span, "this is too long or nested too deeply. Split it up.");
        }
    }
    Ok(())
}

fn note_block(keyword: &str, span: Span, blocks: &mut Vec<usize>) -> Result<()> {
    match keyword {
        "if" | "for" => blocks.push(blocks.last().unwrap_or(&0) + 1),
        "elif" => blocks
            .iter_mut()
            .last()
            .into_iter()
            .for_each(|depth| *depth += 1),
        "endif" | "endfor" => blocks.truncate(blocks.len().saturating_sub(1)),
        "else" => {}
        _ => {
            let keyword = text::excerpt(keyword, QUOTED_CHARS);
            return unsupported(
                span,
                &format!("{keyword} is not available. A template has if and for."),
            );
        }
    }
    Ok(())
}

struct Compiler<'a> {
    source: &'a str,
    /// The variables of the enclosing loops, outermost first.
    items: Vec<&'a str>,
}

impl<'a> Compiler<'a> {
    fn statements(&mut self, statements: &[Stmt<'a>]) -> Result<Vec<Statement>> {
        let mut compiled = Vec::new();
        for statement in statements {
            match statement {
                Stmt::Template(template) => compiled.extend(self.statements(&template.children)?),
                Stmt::EmitRaw(raw) => compiled.push(Statement::Literal(raw.raw.into())),
                Stmt::EmitExpr(emit) => compiled.push(self.write(&emit.expr)?),
                Stmt::IfCond(condition) => compiled.push(Statement::If {
                    test: self.expression(&condition.expr)?,
                    then: self.statements(&condition.true_body)?,
                    otherwise: self.statements(&condition.false_body)?,
                }),
                Stmt::ForLoop(each) => compiled.push(self.for_loop(each, each.span())?),
                _ => {
                    return Err(Problem::invalid(
                        "template.body",
                        "A template has only if and for.",
                    ));
                }
            }
        }
        Ok(compiled)
    }

    /// A choice becomes an `if`, so that either side may end in `tojson`.
    fn write(&self, source: &Expr<'a>) -> Result<Statement> {
        if let Expr::IfExpr(choice) = source {
            let otherwise = choice.false_expr.iter().map(|other| self.write(other));
            return Ok(Statement::If {
                test: self.expression(&choice.test_expr)?,
                then: vec![self.write(&choice.true_expr)?],
                otherwise: otherwise.collect::<Result<_>>()?,
            });
        }
        Ok(match self.expression(source)? {
            json @ Expression::Apply(Function::ToJson, _) => Statement::WriteJson(json),
            other => Statement::Write(other),
        })
    }

    fn for_loop(&mut self, each: &ast::ForLoop<'a>, span: Span) -> Result<Statement> {
        let (Expr::Var(item), None, false) = (&each.target, &each.filter_expr, each.recursive)
        else {
            return unsupported(span, "write a loop as {% for item in data.items %}.");
        };
        let items = self.expression(&each.iter)?;
        self.items.push(item.id);
        let body = self.statements(&each.body)?;
        self.items.pop();
        Ok(Statement::For {
            items,
            line: span.start_line,
            body,
            if_empty: self.statements(&each.else_body)?,
        })
    }

    fn expression(&self, source: &Expr<'a>) -> Result<Expression> {
        if let Some(json) = self.constant(source) {
            return Ok(Expression::Constant(Document::of(json)));
        }
        match source {
            Expr::Var(variable) => Ok(
                match self.items.iter().rposition(|item| *item == variable.id) {
                    Some(depth) => Expression::Item(depth),
                    None => Expression::Field(Expression::Event.into(), variable.id.into()),
                },
            ),
            Expr::GetAttr(get) if matches!(&get.expr, Expr::Var(variable) if variable.id == "loop") => {
                position(get.name, get.span()).map(Expression::Position)
            }
            Expr::GetAttr(get) => Ok(Expression::Field(
                self.expression(&get.expr)?.into(),
                get.name.into(),
            )),
            Expr::GetItem(get) => self
                .pair(&get.expr, &get.subscript_expr)
                .map(Expression::Index),
            Expr::UnaryOp(not) if matches!(not.op, UnaryOpKind::Not) => {
                Ok(Expression::Not(self.expression(&not.expr)?.into()))
            }
            Expr::BinOp(operation) => self.operation(operation, operation.span()),
            Expr::IfExpr(choice) => self.choice(choice),
            Expr::Filter(filter) => self.filter(filter, filter.span()),
            Expr::Test(test) => self.test(test, test.span()),
            _ => unsupported(
                source.span(),
                "a template has paths, constants, single comparisons and filters, but not this.",
            ),
        }
    }

    fn pair(&self, left: &Expr<'a>, right: &Expr<'a>) -> Result<Box<[Expression; 2]>> {
        Ok([self.expression(left)?, self.expression(right)?].into())
    }

    fn optional(&self, source: Option<&Expr<'a>>) -> Result<Expression> {
        source.map_or(Ok(Expression::Absent), |source| self.expression(source))
    }

    fn choice(&self, choice: &ast::IfExpr<'a>) -> Result<Expression> {
        let test = self.expression(&choice.test_expr)?;
        let then = self.expression(&choice.true_expr)?;
        let otherwise = self.optional(choice.false_expr.as_ref())?;
        Ok(Expression::Choice([test, then, otherwise].into()))
    }

    fn operation(&self, operation: &ast::BinOp<'a>, span: Span) -> Result<Expression> {
        let pair = self.pair(&operation.left, &operation.right)?;
        Ok(match operation.op {
            BinOpKind::Eq => Expression::Equals(pair),
            BinOpKind::Ne => Expression::Not(Expression::Equals(pair).into()),
            BinOpKind::Lt => Expression::Order(Ordering::is_lt, pair),
            BinOpKind::Lte => Expression::Order(Ordering::is_le, pair),
            BinOpKind::Gt => Expression::Order(Ordering::is_gt, pair),
            BinOpKind::Gte => Expression::Order(Ordering::is_ge, pair),
            BinOpKind::ScAnd => Expression::And(pair),
            BinOpKind::ScOr => Expression::Or(pair),
            BinOpKind::In => Expression::In(pair),
            _ => {
                return unsupported(
                    span,
                    "a template cannot calculate or concatenate. Write values side by side.",
                );
            }
        })
    }

    fn filter(&self, filter: &ast::Filter<'a>, span: Span) -> Result<Expression> {
        let input = self.optional(filter.expr.as_ref())?;
        let argument = match filter.args.as_slice() {
            [] => None,
            [CallArg::Pos(argument)] => Some(argument),
            _ => return unsupported(span, "a filter takes at most one value, without a name."),
        };
        let constant = argument.map(|argument| self.constant(argument));
        let function = match (filter.name, constant) {
            ("default" | "d", _) => {
                return Ok(Expression::Default(
                    [input, self.optional(argument)?].into(),
                ));
            }
            ("tojson", None) => Function::ToJson,
            ("upper", None) => Function::Upper,
            ("lower", None) => Function::Lower,
            ("length" | "count", None) => Function::Length,
            ("trim", None) => Function::Trim,
            ("no_backticks", None) => Function::NoBackticks,
            ("first", None) => Function::First,
            ("last", None) => Function::Last,
            ("join", None) => Function::Join(String::new()),
            ("join", Some(Some(json)))
                if let Ok(separator) = serde_json::from_str(json.as_str()) =>
            {
                Function::Join(separator)
            }
            ("truncate", Some(Some(json))) if let Ok(length @ 1..) = json.as_str().parse() => {
                Function::Truncate(length)
            }
            (name, _) => {
                let name = text::excerpt(name, QUOTED_CHARS);
                let detail = format!(
                    r#"{name} is not available in this form. There are {FILTERS}, as in default("none"), join(", ") and truncate(100)."#
                );
                return unsupported(span, &detail);
            }
        };
        Ok(Expression::Apply(function, input.into()))
    }

    fn test(&self, test: &ast::Test<'a>, span: Span) -> Result<Expression> {
        let input = self.expression(&test.expr)?.into();
        match (test.name, test.args.as_slice()) {
            ("defined", []) => Ok(Expression::Apply(Function::IsDefined, input)),
            ("undefined", []) => Ok(Expression::Not(
                Expression::Apply(Function::IsDefined, input).into(),
            )),
            ("none", []) => Ok(Expression::Apply(Function::IsNone, input)),
            _ => unsupported(span, "after is, write defined, undefined or none."),
        }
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
        let written = &self.source[span.start_offset as usize..span.end_offset as usize];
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
        "first" => Ok(Position::First),
        "last" => Ok(Position::Last),
        _ => unsupported(span, "loop has index, index0, first and last."),
    }
}
