//! The filters, methods and tests, under the names and with the parameters that Jinja2 and Python give them.
//!
//! Each pays for what it reads and for what it makes beforehand, so the budget bounds memory too.

mod checks;
mod formats;
mod lists;
mod numbers;
mod objects;
mod operators;
mod order;
mod texts;
mod time;

pub(super) use operators::Operator;

use super::{error::Run, media_type::Syntax};
use crate::shaping::{Budget, value::Value};

/// It is given one argument for each parameter. One that was left out is absent.
type Body = for<'a> fn(&Value<'a>, &[Value<'a>], &mut Budget) -> Run<Value<'a>>;
pub(super) type Changer = for<'a> fn(&mut Value<'a>, &[Value<'a>], &mut Budget) -> Run<Value<'a>>;

/// In place of parameters, it takes any number of values.
pub(super) const ANY_NUMBER: &str = "*";

pub(super) struct Function<B = Body> {
    /// Separated by spaces, the usual one first.
    names: &'static str,
    /// Separated by spaces. Those that may be left out end in `?`.
    pub parameters: &'static str,
    pub body: B,
    /// What its result is escaped for.
    pub gives: Syntax,
}

const fn function(names: &'static str, parameters: &'static str, body: Body) -> Function {
    Function {
        names,
        parameters,
        body,
        gives: Syntax::Text,
    }
}

const fn changer(
    names: &'static str,
    parameters: &'static str,
    body: Changer,
) -> Function<Changer> {
    Function {
        names,
        parameters,
        body,
        gives: Syntax::Text,
    }
}

pub(super) fn find<B>(among: &'static [Function<B>], name: &str) -> Option<&'static Function<B>> {
    among
        .iter()
        .find(|function| function.names.split(' ').any(|own| own == name))
}

pub(super) fn names<B>(among: &'static [Function<B>]) -> impl Iterator<Item = &'static str> {
    among
        .iter()
        .filter_map(|function| function.names.split(' ').next())
}

pub(super) static FILTERS: &[Function] = &[
    function("abs", "", numbers::abs),
    function("capitalize", "", texts::capitalize),
    function("datetimeformat strftime", "format? timezone?", time::format),
    function("default d", "default_value? boolean?", objects::default),
    function("dictsort", "case_sensitive? by? reverse?", lists::dictsort),
    function("escape e", "", texts::escape),
    function("first", "", lists::first),
    function("float", "default?", numbers::float),
    function("format", ANY_NUMBER, formats::printf),
    function("indent", "width? first? blank?", texts::indent),
    function("int", "default?", numbers::int),
    function("items", "", objects::items),
    function("join", "d? attribute?", lists::join),
    function("last", "", lists::last),
    function("length count", "", lists::length),
    function("list", "", lists::list),
    function("lower", "", texts::lower),
    function("max", "case_sensitive? attribute?", lists::max),
    function("min", "case_sensitive? attribute?", lists::min),
    function("no_backticks", "", texts::no_backticks),
    function("replace", "old new count?", texts::replace),
    function("reverse", "", lists::reverse),
    function("round", "precision? method?", numbers::round),
    function("sort", "reverse? case_sensitive? attribute?", lists::sort),
    function("string", "", texts::string),
    function("sum", "attribute? start?", numbers::sum),
    function("title", "", texts::title),
    Function {
        gives: Syntax::Json,
        ..function("tojson", "indent?", formats::json)
    },
    function("trim", "chars?", texts::strip::<true, true>),
    function(
        "truncate",
        "length? killwords? end? leeway?",
        texts::truncate,
    ),
    function("unique", "case_sensitive? attribute?", lists::unique),
    function("upper", "", texts::upper),
    Function {
        gives: Syntax::Form,
        ..function("urlencode", "", formats::urlencode)
    },
];

pub(super) static METHODS: &[Function] = &[
    function("capitalize", "", texts::capitalize),
    function("copy", "", |value, _, _| Ok(value.clone())),
    function("endswith", "suffix", texts::ends_with),
    function("format", ANY_NUMBER, formats::braces),
    function("get", "key default?", objects::get),
    function("items", "", objects::items),
    function("join", "iterable", |separator, arguments, budget| {
        lists::join(&arguments[0], &[separator.clone(), Value::Absent], budget)
    }),
    function("keys", "", lists::list),
    function("lower", "", texts::lower),
    function("lstrip", "chars?", texts::strip::<true, false>),
    function("replace", "old new count?", texts::replace),
    function("rstrip", "chars?", texts::strip::<false, true>),
    function("split", "sep? maxsplit?", texts::split),
    function("splitlines", "", texts::split_lines),
    function("startswith", "prefix", texts::starts_with),
    function("strip", "chars?", texts::strip::<true, true>),
    function("title", "", texts::title_of_letters),
    function("upper", "", texts::upper),
    function("values", "", objects::values),
];

pub(super) static CHANGING_METHODS: &[Function<Changer>] = &[
    changer("append", "object", objects::append),
    changer("extend", "iterable", objects::extend),
    changer("pop", "key? default?", objects::pop),
    changer("update", "other", objects::update),
];

pub(super) static RANGE: Function = function("range", "start stop? step?", numbers::range);

pub(super) static TESTS: &[Function] = &[
    function("boolean", "", |value, _, _| {
        Ok(matches!(value, Value::Bool(_)).into())
    }),
    function("defined", "", |value, _, _| {
        Ok((!matches!(value, Value::Absent)).into())
    }),
    function("divisibleby", "num", checks::is_divisible),
    function("eq equalto ==", "other", checks::equals::<true>),
    function("even", "", |value, _, budget| {
        checks::leaves(value, &2.into(), 0, budget)
    }),
    function("false", "", |value, _, _| {
        Ok(matches!(value, Value::Bool(false)).into())
    }),
    function("float", "", checks::is_number::<false>),
    function("ge >=", "other", |value, other, budget| {
        checks::order(value, other, budget, std::cmp::Ordering::is_ge)
    }),
    function("gt greaterthan >", "other", |value, other, budget| {
        checks::order(value, other, budget, std::cmp::Ordering::is_gt)
    }),
    function("in", "seq", checks::is_in),
    function("integer", "", checks::is_number::<true>),
    function("iterable sequence", "", |value, _, _| {
        Ok(matches!(
            value,
            Value::List(_) | Value::Object(_) | Value::Text(_) | Value::Absent
        )
        .into())
    }),
    function("le <=", "other", |value, other, budget| {
        checks::order(value, other, budget, std::cmp::Ordering::is_le)
    }),
    function("lt lessthan <", "other", |value, other, budget| {
        checks::order(value, other, budget, std::cmp::Ordering::is_lt)
    }),
    function("mapping", "", |value, _, _| {
        Ok(matches!(value, Value::Object(_)).into())
    }),
    function("ne !=", "other", checks::equals::<false>),
    function("none", "", |value, _, _| {
        Ok(matches!(value, Value::Null).into())
    }),
    function("number", "", |value, _, _| {
        Ok(matches!(value, Value::Number(_) | Value::Bool(_)).into())
    }),
    function("odd", "", |value, _, budget| {
        checks::leaves(value, &2.into(), 1, budget)
    }),
    function("string", "", |value, _, _| {
        Ok(matches!(value, Value::Text(_)).into())
    }),
    function("true", "", |value, _, _| {
        Ok(matches!(value, Value::Bool(true)).into())
    }),
    function("undefined", "", |value, _, _| {
        Ok(matches!(value, Value::Absent).into())
    }),
];

/// What the files of this module share.
mod prelude {
    pub(super) use crate::shaping::{
        Budget,
        template::{
            access::{self, Items},
            arithmetic::{self, Figure},
            error::{RenderError, Run},
            spelling::text_of,
        },
        value::{Made, Value},
    };
}
