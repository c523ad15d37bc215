//! Changing and splitting text. Any other value counts as what it would write.

use super::prelude::*;
use crate::shaping::value::Text;

pub fn string<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    Ok(Value::Text(text_of(value, budget)?))
}

fn text_to_recase<'a>(value: &Value<'a>, budget: &mut Budget) -> Run<Text<'a>> {
    let text = text_of(value, budget)?;
    if !text.is_ascii() {
        // Each character is looked up in a table.
        budget.spend(text.len())?;
    }
    Ok(text)
}

pub fn upper<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    Ok(text_to_recase(value, budget)?.to_uppercase().into())
}

pub fn lower<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    Ok(text_to_recase(value, budget)?.to_lowercase().into())
}

/// In lower case, but for the first character and each that follows the end of a word.
fn with_capitals<'a>(
    value: &Value<'a>,
    budget: &mut Budget,
    ends_a_word: fn(char) -> bool,
) -> Run<Value<'a>> {
    let text = text_to_recase(value, budget)?;
    budget.spend_on_bytes(text.len())?;
    let mut recased = String::new();
    let mut starts_a_word = true;
    for character in text.chars() {
        match starts_a_word {
            true => recased.extend(character.to_uppercase()),
            false => recased.extend(character.to_lowercase()),
        }
        starts_a_word = ends_a_word(character);
    }
    Ok(recased.into())
}

pub fn capitalize<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    with_capitals(value, budget, |_| false)
}

pub fn title<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    with_capitals(value, budget, |character| {
        character.is_whitespace() || "-({[<".contains(character)
    })
}

/// Python's method, unlike Jinja's filter, starts a word after anything but a letter.
pub fn title_of_letters<'a>(
    value: &Value<'a>,
    _: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    with_capitals(value, budget, |character| {
        !character.is_lowercase() && !character.is_uppercase()
    })
}

/// Keeps text from ending a block of code in Markdown.
pub fn no_backticks<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    Ok(text_of(value, budget)?.replace('`', "'").into())
}

pub fn escape<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    let entities = [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("\"", "&#34;"),
        ("'", "&#39;"),
    ];
    let mut text = text_of(value, budget)?;
    for (character, entity) in entities {
        if text.contains(character) {
            text = replaced(&text, character, entity, usize::MAX, budget)?.into();
        }
    }
    Ok(Value::Text(text))
}

pub fn replace<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let (old, new) = (
        text_of(&arguments[0], budget)?,
        text_of(&arguments[1], budget)?,
    );
    let most = limit(&arguments[2], budget)?;
    Ok(replaced(&text_of(value, budget)?, &old, &new, most, budget)?.into())
}

fn replaced(text: &str, old: &str, new: &str, most: usize, budget: &mut Budget) -> Run<String> {
    for _ in text.matches(old).take(most) {
        budget.spend_on_bytes(new.len())?;
    }
    Ok(text.replacen(old, new, most))
}

/// A negative one is none.
fn limit(value: &Value<'_>, budget: &mut Budget) -> Run<usize> {
    let given = arithmetic::whole_number(value, budget)?;
    Ok(given
        .and_then(|most| most.try_into().ok())
        .unwrap_or(usize::MAX))
}

pub fn strip<'a, const START: bool, const END: bool>(
    value: &Value<'a>,
    characters: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let text = text_of(value, budget)?;
    let listed = (!characters[0].is_nothing())
        .then(|| text_of(&characters[0], budget))
        .transpose()?;
    let mut paid = Ok(());
    let mut is_stripped = |character: char| match &listed {
        None => character.is_whitespace(),
        Some(listed) => {
            paid = budget.spend_on_bytes(listed.len());
            paid.is_ok() && listed.contains(character)
        }
    };
    let rest = if START {
        text.trim_start_matches(&mut is_stripped)
    } else {
        &text
    };
    let rest = if END {
        rest.trim_end_matches(&mut is_stripped)
    } else {
        rest
    };
    paid?;
    Ok(rest.to_owned().into())
}

pub fn split<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let text = text_of(value, budget)?;
    let cuts = limit(&arguments[1], budget)?;
    if arguments[0].is_nothing() {
        return list_of_parts(words(&text, cuts), budget);
    }
    match &*text_of(&arguments[0], budget)? {
        "" => Err(RenderError::misfit(
            "split needs a separator that is not empty.",
        )),
        separator => list_of_parts(text.splitn(cuts.saturating_add(1), separator), budget),
    }
}

/// After so many cuts, the rest is one.
fn words(text: &str, mut cuts: usize) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let start = rest.trim_start();
        let cut = start.split_once(char::is_whitespace).filter(|_| cuts > 0);
        cuts = cuts.saturating_sub(1);
        let word;
        (word, rest) = cut.unwrap_or((start, ""));
        Some(word).filter(|word| !word.is_empty())
    })
}

pub fn split_lines<'a>(value: &Value<'a>, _: &[Value<'a>], budget: &mut Budget) -> Run<Value<'a>> {
    list_of_parts(text_of(value, budget)?.lines(), budget)
}

fn list_of_parts<'a, 't>(
    parts: impl Iterator<Item = &'t str>,
    budget: &mut Budget,
) -> Run<Value<'a>> {
    Ok(Made::list_of(
        parts.map(|part| part.to_owned().into()),
        budget,
    )?)
}

/// It may be given a list, of which any will do.
fn has_affix<'a>(
    value: &Value<'a>,
    wanted: &Value<'a>,
    budget: &mut Budget,
    has: fn(&str, &str) -> bool,
) -> Run<Value<'a>> {
    let text = match value {
        Value::Text(text) => text.clone(),
        other => text_of(other, budget)?,
    };
    let Value::List(choices) = wanted else {
        return Ok(has(&text, &text_of(wanted, budget)?).into());
    };
    for choice in choices.children() {
        if has(&text, &text_of(&choice.value(budget)?, budget)?) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

pub fn starts_with<'a>(
    value: &Value<'a>,
    wanted: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    has_affix(value, &wanted[0], budget, |text, start| {
        text.starts_with(start)
    })
}

pub fn ends_with<'a>(
    value: &Value<'a>,
    wanted: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    has_affix(value, &wanted[0], budget, |text, end| text.ends_with(end))
}

/// Given a length alone it keeps to that, as receivers' limits need, and ends in `…`. Otherwise it is Jinja2's.
pub fn truncate<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let text = text_of(value, budget)?;
    let length = match &arguments[0] {
        Value::Number(length)
            if length.len() < 20
                && let Ok(length) = length.parse() =>
        {
            Some(length)
        }
        other => arithmetic::count(other, budget)?,
    };
    let (cuts_words, end, leeway) = match arguments {
        [_, Value::Absent, Value::Absent, Value::Absent] if length.is_some() => {
            (true, "…".into(), 0)
        }
        _ => (
            access::is_true(&arguments[1], budget)?,
            if arguments[2].is_nothing() {
                "...".into()
            } else {
                text_of(&arguments[2], budget)?
            },
            arithmetic::count(&arguments[3], budget)?.unwrap_or(5),
        ),
    };
    let length = length.unwrap_or(255);
    let kept = length.checked_sub(end.chars().count());
    let kept = kept.ok_or_else(|| {
        RenderError::misfit("truncate needs a length that has room for its ending.")
    })?;
    if text.chars().nth(length.saturating_add(leeway)).is_none() {
        return Ok(Value::Text(text));
    }
    let start = String::from_iter(text.chars().take(kept));
    let whole_words = start.rsplit_once(' ').filter(|_| !cuts_words);
    Ok([whole_words.map_or(&*start, |(words, _)| words), &end]
        .concat()
        .into())
}

pub fn indent<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    let margin = match &arguments[0] {
        Value::Text(margin) => margin.clone(),
        width => {
            let width = arithmetic::count(width, budget)?.unwrap_or(4);
            budget.spend_on_bytes(width)?;
            " ".repeat(width).into()
        }
    };
    let (has_first, has_blank) = (
        access::is_true(&arguments[1], budget)?,
        access::is_true(&arguments[2], budget)?,
    );
    let mut indented = String::new();
    for (number, line) in text_of(value, budget)?.split('\n').enumerate() {
        budget.spend_on_bytes(margin.len())?;
        let is_indented = if number == 0 {
            has_first
        } else {
            has_blank || !line.is_empty()
        };
        indented.extend([
            if number > 0 { "\n" } else { "" },
            if is_indented { &margin } else { "" },
            line,
        ]);
    }
    Ok(indented.into())
}
