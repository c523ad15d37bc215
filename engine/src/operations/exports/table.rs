//! Rows of the API as CSV, with the JSON's field names as the header.

use bytes::Bytes;
use hookpost_model::{AuditEntry, Delivery, Event, Usage};
use serde::Serialize;
use serde_json::{Value, json};

pub(super) trait Tabular: Serialize + Send + 'static {
    const NOUN: &str;
    const COLUMNS: &str;
}

impl Tabular for Delivery {
    const NOUN: &str = "deliveries";
    const COLUMNS: &str = "id application_id event_id event_type subject webhook_id status attempts response_code error test \
        given_up waiting_for next_retry_at last_attempt_at created_at";
}

impl Tabular for Event {
    const NOUN: &str = "events";
    const COLUMNS: &str = "id application_id type timestamp subject channels alias source_id delivery_count created_at";
}

impl Tabular for AuditEntry {
    const NOUN: &str = "audit";
    const COLUMNS: &str = "id actor actor_name action target target_name changes portal application_id application_name created_at";
}

impl Tabular for Usage {
    const NOUN: &str = "usage";
    const COLUMNS: &str = "application_id client_id period events deliveries attempts bytes";
}

pub(super) fn header<T: Tabular>() -> Bytes {
    lines([T::COLUMNS.split(' ')])
}

pub(super) fn rows<T: Tabular>(rows: &[T]) -> Bytes {
    lines(rows.iter().map(|row| {
        let mut fields = json!(row);
        T::COLUMNS
            .split(' ')
            .map(move |column| cell(fields[column].take()))
    }))
}

fn lines(records: impl IntoIterator<Item = impl Iterator<Item = impl AsRef<[u8]>>>) -> Bytes {
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::new());
    for record in records {
        writer
            .write_record(record)
            .expect("every row has every column, and memory takes any write");
    }
    writer.into_inner().expect("memory takes any write").into()
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => as_text(&text),
        Value::Array(_) | Value::Object(_) => as_text(&value.to_string()),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// An apostrophe keeps a spreadsheet from running what follows it. Where the list separator is a
/// semicolon, a spreadsheet also starts a cell after each of those.
fn as_text(text: &str) -> String {
    let disarmed = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        [if is_formula { "'" } else { "" }, part].concat()
    };
    text.split_inclusive([';', '\t', '\r', '\n'])
        .map(disarmed)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn no_cell_starts_a_formula() {
        for (given, written) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("＋1", "'＋1"),
            ("a;=cmd|' /C calc'!A0", "a;'=cmd|' /C calc'!A0"),
            ("a\n-2", "a\n'-2"),
            ("a-b=c; d", "a-b=c; d"),
        ] {
            assert_eq!(as_text(given), written);
        }
    }
}
