//! Compiling filters, tests, methods and functions. Each is found, and its arguments are matched, on save.

use hookpost_model::{Result, text};
use minijinja::machinery::{
    Span,
    ast::{self, CallArg, Expr},
};

use super::{Compiler, QUOTED_CHARS, unsupported};
use crate::shaping::template::{
    library::{self, ANY_NUMBER, CHANGING_METHODS, FILTERS, Function, METHODS, RANGE, TESTS},
    tree::{Each, Expression, Purpose, Receiver},
};

/// The filters that go through a list: what for, and whether their first argument is an attribute.
const OVER_EACH: [(&str, Purpose, bool); 5] = [
    ("map", Purpose::Map, false),
    ("reject", Purpose::Reject, false),
    ("rejectattr", Purpose::Reject, true),
    ("select", Purpose::Select, false),
    ("selectattr", Purpose::Select, true),
];

fn unknown<T>(
    span: Span,
    name: &str,
    kinds: &str,
    known: impl Iterator<Item = &'static str>,
) -> Result<T> {
    let mut known = Vec::from_iter(known);
    known.sort_unstable();
    let name = text::excerpt(name, QUOTED_CHARS);
    unsupported(
        span,
        &format!(
            "{name} is not available. The {kinds} are {}.",
            known.join(", ")
        ),
    )
}

fn filter_named(name: &str, span: Span) -> Result<&'static Function> {
    let known = || library::names(FILTERS).chain(OVER_EACH.map(|(name, ..)| name));
    library::find(FILTERS, name).map_or_else(|| unknown(span, name, "filters", known()), Ok)
}

fn test_named(name: &str, span: Span) -> Result<&'static Function> {
    library::find(TESTS, name)
        .map_or_else(|| unknown(span, name, "tests", library::names(TESTS)), Ok)
}

impl<'a> Compiler<'a> {
    pub(super) fn filter(&mut self, filter: &ast::Filter<'a>, span: Span) -> Result<Expression> {
        let input = self.optional(filter.expr.as_ref())?;
        // Habit puts it after `tojson`. It switches no escaping off, since the event's text must stay text.
        if filter.name == "safe" && filter.args.is_empty() {
            return Ok(input);
        }
        if let ("default" | "d", [CallArg::Pos(fallback)]) = (filter.name, filter.args.as_slice()) {
            return Ok(Expression::Default(
                [input, self.expression(fallback)?].into(),
            ));
        }
        match OVER_EACH.iter().find(|(name, ..)| *name == filter.name) {
            Some(&(_, purpose, has_attribute)) => {
                self.each(input, purpose, has_attribute, &filter.args, span)
            }
            None => self.apply(
                filter_named(filter.name, span)?,
                filter.name,
                input,
                &filter.args,
                span,
            ),
        }
    }

    pub(super) fn test(&mut self, test: &ast::Test<'a>, span: Span) -> Result<Expression> {
        let input = self.expression(&test.expr)?;
        self.apply(
            test_named(test.name, span)?,
            test.name,
            input,
            &test.args,
            span,
        )
    }

    pub(super) fn call(&mut self, call: &ast::Call<'a>, span: Span) -> Result<Expression> {
        match &call.expr {
            Expr::GetAttr(method) => self.method(method, &call.args, span),
            Expr::Var(function) if function.id == "range" => {
                self.apply(&RANGE, "range", Expression::Absent, &call.args, span)
            }
            Expr::Var(function) if ["dict", "namespace"].contains(&function.id) => {
                let member = |argument: &CallArg<'a>| match argument {
                    CallArg::Kwarg(name, value) => self.named_member(name, value),
                    _ => unsupported(span, "name each value, as in namespace(total=0)."),
                };
                call.args
                    .iter()
                    .map(member)
                    .collect::<Result<_>>()
                    .map(Expression::Object)
            }
            Expr::Var(function) => unknown(
                span,
                function.id,
                "functions",
                ["dict", "namespace", "range"].into_iter(),
            ),
            _ => unsupported(span, "only a function or a method can be called."),
        }
    }

    fn method(
        &mut self,
        method: &ast::GetAttr<'a>,
        given: &[CallArg<'a>],
        span: Span,
    ) -> Result<Expression> {
        let name = method.name;
        if let Some(function) = library::find(METHODS, name) {
            let input = self.expression(&method.expr)?;
            return self.apply(function, name, input, given, span);
        }
        let Some(changer) = library::find(CHANGING_METHODS, name) else {
            return unknown(
                span,
                name,
                "methods",
                library::names(METHODS).chain(library::names(CHANGING_METHODS)),
            );
        };
        let receiver = match self.place(&method.expr)? {
            Some(place) => Receiver::Place(place),
            None => Receiver::Temporary(self.expression(&method.expr)?.into()),
        };
        Ok(Expression::Change(
            changer.body,
            receiver,
            self.arguments(name, changer.parameters, given, span)?,
        ))
    }

    fn apply(
        &mut self,
        function: &'static Function,
        name: &str,
        input: Expression,
        given: &[CallArg<'a>],
        span: Span,
    ) -> Result<Expression> {
        Ok(Expression::Apply(
            function,
            input.into(),
            self.arguments(name, function.parameters, given, span)?,
        ))
    }

    fn each(
        &mut self,
        items: Expression,
        purpose: Purpose,
        has_attribute: bool,
        mut given: &[CallArg<'a>],
        span: Span,
    ) -> Result<Expression> {
        let mut each = Each {
            purpose,
            items,
            attribute: Expression::Absent,
            default: Expression::Absent,
            function: None,
            arguments: Vec::new(),
        };
        if has_attribute {
            let Some(CallArg::Pos(attribute)) = given.split_off_first() else {
                return unsupported(
                    span,
                    r#"name a field first, as in selectattr("status", "eq", "paid")."#,
                );
            };
            each.attribute = self.expression(attribute)?;
        }
        match given {
            [CallArg::Pos(Expr::Const(name)), rest @ ..]
                if let Some(name) = name.value.as_str() =>
            {
                let function = if purpose == Purpose::Map {
                    filter_named(name, span)?
                } else {
                    test_named(name, span)?
                };
                each.arguments = self.arguments(name, function.parameters, rest, span)?;
                each.function = Some(function);
            }
            [CallArg::Pos(_), ..] => {
                return unsupported(span, "write the name of the filter or the test in quotes.");
            }
            _ if purpose == Purpose::Map => {
                let mut named = self.arguments("map", "attribute default?", given, span)?;
                (each.default, each.attribute) = (named.swap_remove(1), named.swap_remove(0));
            }
            _ => drop(self.arguments("this", "", given, span)?),
        }
        Ok(Expression::Each(each.into()))
    }

    /// One for each parameter, in their order.
    fn arguments(
        &mut self,
        name: &str,
        parameters: &str,
        given: &[CallArg<'a>],
        span: Span,
    ) -> Result<Vec<Expression>> {
        let names = Vec::from_iter(
            parameters
                .split_whitespace()
                .map(|name| name.trim_end_matches('?')),
        );
        let takes_any = parameters == ANY_NUMBER;
        let misfit = || {
            let takes = match parameters {
                "" => "no values".into(),
                ANY_NUMBER => "values without names".into(),
                _ => names.join(", "),
            };
            unsupported(span, &format!("{name} takes {takes}."))
        };
        let mut matched = vec![None; if takes_any { given.len() } else { names.len() }];
        for (position, argument) in given.iter().enumerate() {
            let (place, value) = match argument {
                CallArg::Pos(value) => (Some(position), value),
                CallArg::Kwarg(name, value) => (names.iter().position(|own| own == name), value),
                CallArg::PosSplat(value) | CallArg::KwargSplat(value) => (None, value),
            };
            match place.and_then(|place| matched.get_mut(place)) {
                Some(free @ None) => *free = Some(value),
                _ => return misfit(),
            }
        }
        let lacks =
            |(parameter, value): (&str, &Option<_>)| value.is_none() && !parameter.ends_with('?');
        if parameters.split_whitespace().zip(&matched).any(lacks) {
            return misfit();
        }
        matched
            .into_iter()
            .map(|value| self.optional(value))
            .collect()
    }
}
