//! JSON, URLs, and Python's two kinds of format string.

use bigdecimal::{RoundingMode, Signed};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{objects, prelude::*};
use crate::shaping::template::spelling::json_of;

const IN_A_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const IN_A_PATH: &AsciiSet = &IN_A_QUERY.remove(b'/');

pub fn json<'a>(value: &Value<'a>, indent: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let indent = arithmetic::count(&indent[0], budget)?;
    Ok(Value::Text(json_of(value, indent, budget)?))
}

/// An object, or a list of pairs, becomes a query.
pub fn urlencode<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let pairs = match value {
        Value::Object(_) => objects::items(value, &[], budget)?,
        Value::List(_) => value.clone(),
        _ => return encoded(value, IN_A_PATH, budget).map(Value::from),
    };
    let mut query = String::new();
    for pair in Items::of(&pairs, budget)?.iter() {
        let pair = pair.value(budget)?;
        if !matches!(pair, Value::List(_)) {
            return Err(RenderError::expected("pairs of a name and a value", &pair));
        }
        for (place, lead) in [if query.is_empty() { "" } else { "&" }, "="]
            .into_iter()
            .enumerate()
        {
            let part = access::index(&pair, &place.into(), budget)?;
            query.extend([
                lead,
                &encoded(&part, IN_A_QUERY, budget)?.replace("%20", "+"),
            ]);
        }
    }
    Ok(query.into())
}

fn encoded(value: &Value<'_>, escaped: &'static AsciiSet, budget: &mut Budget) -> Run<String> {
    let text = text_of(value, budget)?;
    budget.spend_on_bytes(text.len() * "%20".len())?;
    Ok(utf8_percent_encode(&text, escaped).collect())
}

/// As in `"%.2f" | format(total)`.
pub fn printf<'a>(
    format: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let format = text_of(format, budget)?;
    let (mut rest, mut arguments, mut written) = (&*format, arguments.iter(), String::new());
    while let Some((literal, directive)) = rest.split_once('%') {
        budget.spend(2)?;
        written += literal;
        rest = directive;
        if take(&mut rest, "%").is_some() {
            written.push('%');
            continue;
        }
        let align = take(&mut rest, "-").map(|_| '<');
        let mut spec = Spec::take(&mut rest, ' ', align);
        spec.align
            .get_or_insert(if spec.pads_with_zeros { '=' } else { '>' });
        spec.kind = Some(take(&mut rest, "sdif").ok_or_else(unknown_format)?);
        written += &spec.write(arguments.next().ok_or_else(too_few_values)?, budget)?;
    }
    if arguments.next().is_some() {
        return Err(RenderError::misfit(
            "there are more values than the format has places.",
        ));
    }
    Ok((written + rest).into())
}

/// As in `"{:,.2f}".format(total)`.
pub fn braces<'a>(
    format: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let format = text_of(format, budget)?;
    let (mut rest, mut places, mut written) = (&*format, 0.., String::new());
    while let Some(start) = rest.find(['{', '}']) {
        budget.spend(2)?;
        written += &rest[..start];
        let brace = &rest[start..=start];
        rest = &rest[start + 1..];
        if take(&mut rest, brace).is_some() {
            written += brace;
            continue;
        }
        let place = take_number(&mut rest).or_else(|| places.next());
        let mut spec = Spec::default();
        if take(&mut rest, ":").is_some() {
            let fill = rest
                .chars()
                .next()
                .filter(|fill| rest[fill.len_utf8()..].starts_with(['<', '>', '^']));
            rest = &rest[fill.map_or(0, char::len_utf8)..];
            let align = take(&mut rest, "<>^");
            spec = Spec::take(&mut rest, fill.unwrap_or(' '), align);
            spec.kind = take(&mut rest, "sdf%");
        }
        take(&mut rest, "}")
            .filter(|_| brace == "{")
            .ok_or_else(unknown_format)?;
        written += &spec.write(
            place
                .and_then(|place| arguments.get(place))
                .ok_or_else(too_few_values)?,
            budget,
        )?;
    }
    Ok((written + rest).into())
}

fn unknown_format() -> RenderError {
    RenderError::misfit(
        "this format is not available. There are those like %s, %05d and %.2f, or {}, {:>8} and {:,.2f}.",
    )
}

fn too_few_values() -> RenderError {
    RenderError::misfit("the format has more places than there are values.")
}

fn take(rest: &mut &str, any_of: &str) -> Option<char> {
    let next = rest.chars().next().filter(|next| any_of.contains(*next))?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// How to write one value.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    /// With `=`, the padding goes between the sign and the digits.
    align: Option<char>,
    has_plus: bool,
    pads_with_zeros: bool,
    width: usize,
    groups_thousands: bool,
    precision: Option<usize>,
    kind: Option<char>,
}

impl Spec {
    fn take(rest: &mut &str, fill: char, align: Option<char>) -> Self {
        let has_plus = take(rest, "+").is_some();
        let pads_with_zeros = take(rest, "0").is_some() && align.is_none();
        Self {
            fill: Some(if pads_with_zeros { '0' } else { fill }),
            align,
            has_plus,
            pads_with_zeros,
            width: take_number(rest).unwrap_or(0),
            groups_thousands: take(rest, ",").is_some(),
            precision: take(rest, ".").map(|_| take_number(rest).unwrap_or(0)),
            kind: None,
        }
    }

    fn write(&self, value: &Value<'_>, budget: &mut Budget) -> Run<String> {
        let is_number = self
            .kind
            .map_or(matches!(value, Value::Number(_)), |kind| kind != 's');
        let (sign, text) = match is_number {
            true => self.number(value, budget)?,
            false => (
                "",
                text_of(value, budget)?
                    .chars()
                    .take(self.precision.unwrap_or(usize::MAX))
                    .collect(),
            ),
        };
        let missing = self.width.saturating_sub(sign.len() + text.chars().count());
        budget.spend(4usize.saturating_add(missing))?;
        let padding = |count| self.fill.unwrap_or(' ').to_string().repeat(count);
        let usual = match (is_number, self.pads_with_zeros) {
            (true, true) => '=',
            (true, false) => '>',
            (false, _) => '<',
        };
        Ok(match self.align.unwrap_or(usual) {
            '<' => [sign, &text, &padding(missing)].concat(),
            '^' => [
                &padding(missing / 2),
                sign,
                &text,
                &padding(missing - missing / 2),
            ]
            .concat(),
            '=' => [sign, &padding(missing), &text].concat(),
            _ => [&padding(missing), sign, &text].concat(),
        })
    }

    /// Its sign, and the rest.
    fn number(&self, value: &Value<'_>, budget: &mut Budget) -> Run<(&'static str, String)> {
        let mut figure = Figure::of(value, budget)?;
        let sign = match (figure.amount.is_negative(), self.has_plus) {
            (true, _) => "-",
            (false, true) => "+",
            (false, false) => "",
        };
        figure.amount = figure.amount.abs() * if self.kind == Some('%') { 100 } else { 1 };
        let places = i64::try_from(self.precision.unwrap_or(6)).unwrap_or(i64::MAX);
        let mut digits = match (self.kind, self.precision) {
            (Some('d' | 'i'), _) => figure
                .rounded(0, RoundingMode::Down, budget)?
                .to_plain_string(),
            (Some(_), _) => figure
                .rounded(places, RoundingMode::HalfEven, budget)?
                .to_plain_string(),
            (None, None) => text_of(value, budget)?.trim_start_matches('-').into(),
            (None, Some(_)) => return Err(unknown_format()),
        };
        if self.groups_thousands {
            let whole_digits = digits.bytes().take_while(u8::is_ascii_digit).count();
            (1..whole_digits.saturating_sub(2))
                .rev()
                .step_by(3)
                .for_each(|place| digits.insert(place, ','));
        }
        digits.extend(self.kind.filter(|kind| *kind == '%'));
        Ok((sign, digits))
    }
}
