//! URLs where room is short. They are cut in the middle, since those of one customer differ at the end.

use crate::prelude::*;

/// Enough for a last part such as `/production`.
const KEPT_END_CHARS: usize = 12;

pub fn without_scheme(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest)
}

fn split_off_end(text: &str, chars: usize) -> (&str, &str) {
    let start = text.char_indices().rev().take(chars).last();
    text.split_at(start.map_or(text.len(), |(index, _)| index))
}

/// For where only plain text can stand.
pub fn cut_in_the_middle(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.into();
    }
    let start: String = text.chars().take((most - 1) / 2).collect();
    let (_, end) = split_off_end(text, most / 2);
    format!("{start}…{end}")
}

/// Takes the width that there is.
#[component]
pub fn ShortUrl(url: String) -> impl IntoView {
    let (start, end) = split_off_end(without_scheme(&url), KEPT_END_CHARS);
    view! {
        <span class="flex min-w-0 whitespace-nowrap" title=url.clone() dir="ltr">
            <span class="truncate">{start.to_owned()}</span>
            <span class="shrink-0">{end.to_owned()}</span>
        </span>
    }
}

#[cfg(test)]
mod tests {
    use super::cut_in_the_middle;

    #[test]
    fn a_cut_keeps_both_ends_and_whole_characters() {
        assert_eq!(
            cut_in_the_middle("bücher.example/prüfung", 12),
            "büche…rüfung"
        );
        assert_eq!(cut_in_the_middle("a.example/ü", 11), "a.example/ü");
    }
}
