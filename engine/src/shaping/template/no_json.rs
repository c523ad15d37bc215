//! What is wrong with output that should have been JSON.

use std::ops::Range;

use super::error::RenderError;

/// How much of the output is shown on each side of the fault.
const SHOWN_BYTES: usize = 60;
const MARK: &str = "⟦here⟧";

/// Where a `{{ … }}` has written.
pub(super) struct Insertion {
    pub bytes: Range<u32>,
    pub line: u16,
    /// Whether it ends in `tojson`.
    pub is_json: bool,
}

pub(super) fn explain(
    output: &str,
    error: &serde_json::Error,
    insertions: &[Insertion],
) -> RenderError {
    let fault = match error.is_eof() {
        true => output.len(),
        false => {
            let lines_before = output
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1));
            let line_start: usize = lines_before.map(str::len).sum();
            output.floor_char_boundary((line_start + error.column()).saturating_sub(1))
        }
    };
    let (before, after) = output.split_at(fault);
    let start = before.ceil_char_boundary(fault.saturating_sub(SHOWN_BYTES));
    let end = after.floor_char_boundary(SHOWN_BYTES);
    let dots = |is_cut| if is_cut { "…" } else { "" };
    let excerpt = [
        dots(start > 0),
        &before[start..],
        MARK,
        &after[..end],
        dots(end < after.len()),
    ];
    RenderError::NoJson {
        advice: advice(output, fault, insertions)
            .unwrap_or_else(|| hookpost_model::unreadable::syntax(error)),
        excerpt: excerpt.concat().replace(char::is_control, " "),
    }
}

/// For the mistakes that templates invite.
fn advice(output: &str, fault: usize, insertions: &[Insertion]) -> Option<String> {
    let (before, after) = output.split_at(fault);
    let after_last_token = before.trim_end().len();
    let culprit = insertions
        .iter()
        .rfind(|insertion| insertion.bytes.start as usize <= fault);
    if let Some(Insertion {
        bytes,
        line,
        is_json,
    }) = culprit.filter(|it| it.bytes.end as usize >= after_last_token)
    {
        let written = &output[bytes.start as usize..bytes.end as usize];
        let is_valid_bare = || serde_json::from_str::<serde::de::IgnoredAny>(written).is_ok();
        match (
            is_json,
            ends_inside_a_string(&output[..bytes.start as usize]),
        ) {
            (false, false) if !is_valid_bare() => {
                return Some(format!(
                    "On line {line}, a value stands outside quotes. Write {{{{ value | tojson }}}}, which fits an object, a list, text and an absent value."
                ));
            }
            (true, true) => {
                return Some(format!(
                    "On line {line}, tojson stands inside quotes. It writes its own, so remove them."
                ));
            }
            _ => {}
        }
    }
    if !output.trim_start().starts_with(['{', '[', '"']) {
        return Some("If it is no JSON on purpose, make its content type text/plain or application/x-www-form-urlencoded.".into());
    }
    (before.trim_end().ends_with(',') && after.starts_with([']', '}'])).then(|| {
        "A comma stands before a closing bracket. In a loop, write it as {% if not loop.last %},{% endif %}.".into()
    })
}

fn ends_inside_a_string(json: &str) -> bool {
    let mut is_inside = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_inside = !is_inside,
            _ => {}
        }
    }
    is_inside
}
