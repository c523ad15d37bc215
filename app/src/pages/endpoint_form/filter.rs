use hookpost_model::{NewPreview, Preview, json::RawJson};
use serde::de::IgnoredAny;

use super::trial::{Trial, TrialBench, no_result};
use crate::prelude::*;

#[component]
pub fn FilterFold(stored: String, trial: Trial, open: RwSignal<bool>) -> impl IntoView {
    let text = RwSignal::new(stored);
    let is_set = Memo::new(move |_| !text.read().trim().is_empty());
    let answer = trial.preview(move |event| {
        let filter = RawJson::parse("filter", &text.read()).ok()?;
        Some(NewPreview {
            filter: Some(filter),
            ..event
        })
    });
    let fault = Memo::new(move |_| {
        let text = text.read();
        syntax_fault(&text).or_else(|| {
            let Failure(problem) = answer.get()?.err()?;
            let line = line_of_key(&text, &problem.detail);
            (problem.field? == "filter").then_some(CodeFault {
                line,
                detail: problem.detail,
            })
        })
    });
    let result = move || match answer.get() {
        _ if !is_set.get() => {
            no_result("Without a filter, it gets this event if it is subscribed to it.")
        }
        _ if fault.read().is_some() => {
            no_result("Fix the filter to see whether this event matches.")
        }
        None => trial.awaiting(),
        Some(Err(Failure(problem))) => no_result(problem.detail),
        Some(Ok(preview)) => verdict(preview),
    };
    view! {
        <Fold title="Filter" lead="Only events whose content matches." is_set open>
            <CodeField
                name="filter"
                label="Filter"
                text
                fault
                placeholder=r#"{"data": {"amount": {"$gte": 100}}}"#
            />
            <p class="hint -mt-3">
                "JSON that is matched against "<code>"type"</code>", "<code>"subject"</code>" and "
                <code>"data"</code>
                ". Every key must match, and a plain value must be equal. There are "
                <code>
                    "$eq $neq $gt $gte $lt $lte $in $nin $exist $startsWith $endsWith $and $or $not"
                </code>"."
            </p>
            <TrialBench trial name="filter_sample">
                <div role="status">{result}</div>
            </TrialBench>
        </Fold>
    }
}

fn verdict(Preview { matches, error, .. }: Preview) -> AnyView {
    let (tone, verdict, outcome) = match matches {
        true => (
            Tone::Good,
            "It matches.",
            "The filter lets this event through.",
        ),
        false => (
            Tone::Plain,
            "It does not match.",
            "The endpoint would not get this event.",
        ),
    };
    view! {
        <Callout tone>
            <p>
                <b>{verdict}</b>
                " "
                {error.unwrap_or_else(|| outcome.into())}
            </p>
        </Callout>
    }
    .into_any()
}

fn syntax_fault(text: &str) -> Option<CodeFault> {
    let text = text.trim_end();
    let error = serde_json::from_str::<IgnoredAny>(text)
        .err()
        .filter(|_| !text.is_empty())?;
    let detail = match error.is_eof() {
        true => "It ends too early. Look for a missing quote or bracket.".into(),
        false => format!(
            "This is not JSON. Check the quotes, commas and brackets near column {}.",
            error.column()
        ),
    };
    Some(CodeFault {
        line: Some(error.line()),
        detail,
    })
}

/// A refusal starts with the key at fault. Where several lines have that key, none is blamed.
fn line_of_key(text: &str, refusal: &str) -> Option<usize> {
    let key = format!("\"{}\"", refusal.split(' ').next()?.trim_matches('"'));
    let mut lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.contains(&key));
    let (_, number) = lines.next()?;
    lines.next().is_none().then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_put_on_the_one_line_that_can_have_it() {
        let text = "{\n\"a\": {\"$in\": []},\n\"b\": {\"$in\": 1},\n\"c\": {\"$near\": 1}}";
        assert_eq!(line_of_key(text, "\"$near\" is no operator."), Some(4));
        assert_eq!(line_of_key(text, "$in takes a list."), None);
        assert_eq!(line_of_key(text, "A filter may be at most 4 KiB."), None);
        assert_eq!(syntax_fault(text), None);
        assert_eq!(syntax_fault(" \n"), None);
        assert_eq!(syntax_fault("{\n\"a\": 1\n\n").unwrap().line, Some(2));
    }
}
