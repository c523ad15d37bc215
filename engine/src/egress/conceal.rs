//! Taking a credential out of an answer, since some receivers repeat the request's headers.

use hookpost_model::HIDDEN;

/// Anything shorter may as well be ordinary text.
const TELLING_CHARS: usize = 8;

/// The ways in which JSON writers spell it: the plain one, PHP's, Go's, Gson's and .NET's.
fn spellings(credential: &str) -> Vec<String> {
    let plain = credential.replace('\\', r"\\").replace('"', r#"\""#);
    let coded = |letters: &str, code_of: fn(u32) -> String| {
        let spelt = |letter: char| match letter {
            _ if letters.contains(letter) => code_of(letter.into()),
            '\\' | '"' => format!(r"\{letter}"),
            _ => letter.into(),
        };
        credential.chars().map(spelt).collect()
    };
    vec![
        plain.replace('/', r"\/"),
        coded("&<>", |code| format!(r"\u{code:04x}")),
        coded("&<>='", |code| format!(r"\u{code:04x}")),
        coded("&<>+'\"`", |code| format!(r"\u{code:04X}")),
        plain,
    ]
}

/// It is hidden with and without a scheme such as `Bearer`. For any other way to escape it, its runs of letters
/// and digits are hidden too. So is the start of one at the end, where an answer is cut short.
pub(super) fn conceal(text: &str, credential: &str) -> String {
    let without_scheme = credential
        .split_once(' ')
        .map(|(_, rest)| rest)
        .filter(|rest| rest.len() >= TELLING_CHARS);
    let mut text = text.to_owned();
    for whole in [credential].into_iter().chain(without_scheme) {
        text = text.replace(whole, HIDDEN);
        if text.contains('\\') {
            for spelling in spellings(whole)
                .iter()
                .filter(|spelling| *spelling != whole)
            {
                text = text.replace(spelling, HIDDEN);
            }
        }
    }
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
            ("abcdefghij%2F0123456789%3D", "[hidden]%2F[hidden]%3D"),
            ("é abcdefghij/01234567", "é [hidden]/[hidden]"),
            ("abc is fine", "abc is fine"),
        ] {
            assert_eq!(conceal(echoed, "abcdefghij/0123456789="), shown);
        }
    }

    #[test]
    fn one_of_short_runs_is_hidden_as_each_json_writer_spells_it() {
        for echoed in [
            r#"a/b+c&d\"e="#,
            r#"a\/b+c&d\"e="#,
            r#"a/b+c\u0026d\"e="#,
            r#"a/b+c\u0026d\"e\u003d"#,
            r"a/b\u002Bc\u0026d\u0022e=",
        ] {
            assert_eq!(conceal(echoed, r#"Bearer a/b+c&d"e="#), "[hidden]");
        }
    }
}
