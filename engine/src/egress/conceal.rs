//! Taking a credential out of an answer, since some receivers repeat the request's headers.

use hookpost_model::HIDDEN;

/// Anything shorter may as well be ordinary text.
const TELLING_CHARS: usize = 8;

/// JSON writers escape a credential's punctuation each in their own way, so its runs of letters and
/// digits are hidden too. So is the start of one at the end, where an answer is cut short.
pub(super) fn conceal(text: &str, credential: &str) -> String {
    let mut text = text.replace(credential, HIDDEN);
    let runs = credential.split(|character: char| !character.is_ascii_alphanumeric());
    for run in runs.filter(|run| run.len() >= TELLING_CHARS) {
        text = text.replace(run, HIDDEN);
        let mut starts = (TELLING_CHARS..run.len())
            .rev()
            .map(|length| &run[..length]);
        if let Some(rest) = starts.find_map(|start| text.strip_suffix(start)) {
            text = format!("{rest}{HIDDEN}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::conceal;

    #[test]
    fn a_credential_is_hidden_whole_escaped_or_cut_short() {
        for (echoed, shown) in [
            ("got abcdefghij/0123456789=.", "got [hidden]."),
            (r"abcdefghij\/0123456789\u003d", r"[hidden]\/[hidden]\u003d"),
            ("é abcdefghij/01234567", "é [hidden]/[hidden]"),
            ("abc is fine", "abc is fine"),
        ] {
            assert_eq!(conceal(echoed, "abcdefghij/0123456789="), shown);
        }
    }
}
