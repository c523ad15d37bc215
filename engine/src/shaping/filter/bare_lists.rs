//! A list as a plain value once meant `$eq`, where nearly everybody meant `$in`. Stored filters now say so.

use hookpost_model::json::RawJson;

use crate::shaping::document::{Document, Node};

/// None if it has no such list. All else stays as it was typed.
pub(crate) fn with_lists_under_eq(filter: &RawJson) -> Option<String> {
    let document = Document::of(filter.clone());
    let mut lists = Vec::new();
    find_lists(document.root(), &mut lists);
    let mut text = (!lists.is_empty()).then(|| filter.as_str().to_owned())?;
    for list in lists.into_iter().rev() {
        text.replace_range(list.range(), &format!(r#"{{"$eq": {}}}"#, list.json()));
    }
    Some(text)
}

fn find_lists<'a>(condition: Node<'a>, lists: &mut Vec<Node<'a>>) {
    if condition.json().starts_with('[') {
        return lists.push(condition);
    }
    for (key, value) in condition.members() {
        match serde_json::from_str::<String>(key.json())
            .unwrap_or_default()
            .as_str()
        {
            "$and" | "$or" => value.children().for_each(|entry| find_lists(entry, lists)),
            key if key == "$not" || !key.starts_with('$') => find_lists(value, lists),
            _ => {}
        }
    }
}
