//! From a template's source to its tree, or to what is wrong with it and on which line.

mod calls;
mod expressions;
mod nesting;

use std::collections::HashMap;

use hookpost_model::{Problem, Result, limits, text};
use minijinja::machinery::{
    self, Span,
    ast::{self, Expr, Stmt},
};

use super::{
    tree::{Action, Expression, Loop, Statement, Target},
    variables::{Name, OF_THE_EVENT},
};

const QUOTED_CHARS: usize = 60;
/// In `set a, b` and `for a, b`.
const NAMES_AT_ONCE: usize = 16;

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

/// With the refusal of the first variable that cannot exist, if there is one.
pub(super) fn source(body: &str) -> Result<(Vec<Statement>, Option<Problem>)> {
    let source = text::without_byte_order_mark(body);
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
    nesting::check(source)?;
    let tree = machinery::parse(source, "template", Default::default());
    let tree = tree.map_err(|error| syntax_error(error, 1))?;
    let mut compiler = Compiler {
        source,
        numbers: OF_THE_EVENT.into_iter().zip(0..).collect(),
        visible: OF_THE_EVENT.into(),
        loops: 0,
        doubt: None,
    };
    Ok((compiler.statements(&[tree])?, compiler.doubt))
}

struct Compiler<'a> {
    source: &'a str,
    numbers: HashMap<&'a str, usize>,
    /// The variables that may have been set by now.
    visible: Vec<&'a str>,
    /// How many enclose this place.
    loops: usize,
    doubt: Option<Problem>,
}

impl<'a> Compiler<'a> {
    fn name(&mut self, name: &'a str) -> Name {
        let next = self.numbers.len();
        Name(*self.numbers.entry(name).or_insert(next))
    }

    fn variable(&mut self, name: &'a str, span: Span) -> Name {
        if !self.visible.contains(&name) && self.doubt.is_none() {
            let detail = format!(
                "there is no variable {}. There are {}. An event's own fields are under data.",
                text::excerpt(name, QUOTED_CHARS),
                text::excerpt(&self.visible.join(", "), 300),
            );
            self.doubt = Some(refusal(span.start_line, &detail));
        }
        self.name(name)
    }

    fn scoped<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.visible.len();
        let compiled = compile(self);
        self.visible.truncate(outer);
        compiled
    }

    fn statements(&mut self, statements: &[Stmt<'a>]) -> Result<Vec<Statement>> {
        let mut compiled = Vec::new();
        for statement in statements {
            match statement {
                Stmt::Template(template) => compiled.extend(self.statements(&template.children)?),
                other => compiled.push(self.statement(other)?),
            }
        }
        Ok(compiled)
    }

    fn statement(&mut self, statement: &Stmt<'a>) -> Result<Statement> {
        let (span, action) = match statement {
            Stmt::EmitExpr(emit) => {
                return self.choosing(&emit.expr, &mut |_, value| Ok(Action::Write(value)));
            }
            Stmt::Set(set) => return self.set(&set.target, &set.expr),
            Stmt::EmitRaw(raw) => (raw.span(), Action::Literal(raw.raw.into())),
            Stmt::IfCond(condition) => (condition.span(), self.condition(condition)?),
            Stmt::ForLoop(each) => (each.span(), self.for_loop(each, each.span())?),
            Stmt::SetBlock(set) if set.filter.is_some() => {
                return unsupported(set.span(), "apply the filter where the variable is used.");
            }
            Stmt::SetBlock(set) => {
                let body = self.scoped(|this| this.statements(&set.body))?;
                (set.span(), Action::Capture(self.target(&set.target)?, body))
            }
            Stmt::WithBlock(with) => (with.span(), self.scoped(|this| this.with(with))?),
            Stmt::Do(act) => (act.span(), Action::Do(self.call(&act.call, act.span())?)),
            _ => return Err(Problem::invalid("template.body", nesting::BLOCKS)),
        };
        Ok(Statement {
            line: span.start_line,
            action,
        })
    }

    fn condition(&mut self, condition: &ast::IfCond<'a>) -> Result<Action> {
        Ok(Action::If {
            test: self.expression(&condition.expr)?,
            then: self.statements(&condition.true_body)?,
            otherwise: self.statements(&condition.false_body)?,
        })
    }

    fn set(&mut self, target: &Expr<'a>, value: &Expr<'a>) -> Result<Statement> {
        self.choosing(value, &mut |this, value| {
            Ok(Action::Set(this.target(target)?, value))
        })
    }

    fn with(&mut self, with: &ast::WithBlock<'a>) -> Result<Action> {
        let assignments = with
            .assignments
            .iter()
            .map(|(target, value)| self.set(target, value));
        let mut body: Vec<_> = assignments.collect::<Result<_>>()?;
        body.extend(self.statements(&with.body)?);
        Ok(Action::Scope(body))
    }

    /// A choice becomes an `if`, so that either side may end in `tojson`.
    fn choosing(
        &mut self,
        value: &Expr<'a>,
        act: &mut dyn FnMut(&mut Self, Expression) -> Result<Action>,
    ) -> Result<Statement> {
        let line = value.span().start_line;
        let action = match value {
            Expr::IfExpr(choice) => Action::If {
                test: self.expression(&choice.test_expr)?,
                then: vec![self.choosing(&choice.true_expr, act)?],
                otherwise: vec![match &choice.false_expr {
                    Some(other) => self.choosing(other, act)?,
                    None => Statement {
                        line,
                        action: act(self, Expression::Absent)?,
                    },
                }],
            },
            _ => {
                let value = self.expression(value)?;
                act(self, value)?
            }
        };
        Ok(Statement { line, action })
    }

    fn target(&mut self, target: &Expr<'a>) -> Result<Target> {
        match target {
            Expr::Var(variable) => {
                if !self.visible.contains(&variable.id) {
                    self.visible.push(variable.id);
                }
                Ok(Target::Variable(self.name(variable.id)))
            }
            Expr::List(_) if names_in(target) > NAMES_AT_ONCE => {
                unsupported(target.span(), "this sets too many names at once.")
            }
            Expr::List(names) => names
                .items
                .iter()
                .map(|name| self.target(name))
                .collect::<Result<_>>()
                .map(Target::Several),
            Expr::GetAttr(get) if let Some(place) = self.place(&get.expr)? => {
                Ok(Target::Member(place, get.name.into()))
            }
            _ => unsupported(
                target.span(),
                "only a variable, or a field of one, can be set.",
            ),
        }
    }

    fn for_loop(&mut self, each: &ast::ForLoop<'a>, span: Span) -> Result<Action> {
        if each.recursive {
            return unsupported(span, "a loop cannot be recursive.");
        }
        let items = self.expression(&each.iter)?;
        let if_empty = self.scoped(|this| this.statements(&each.else_body))?;
        self.scoped(|this| {
            let target = this.target(&each.target)?;
            let only_if = each
                .filter_expr
                .as_ref()
                .map(|test| this.expression(test))
                .transpose()?;
            this.loops += 1;
            let body = this.statements(&each.body)?;
            this.loops -= 1;
            Ok(Action::For(
                Loop {
                    target,
                    items,
                    only_if,
                    body,
                    if_empty,
                }
                .into(),
            ))
        })
    }
}

fn names_in(target: &Expr<'_>) -> usize {
    match target {
        Expr::List(names) => names.items.iter().map(names_in).sum(),
        _ => 1,
    }
}
