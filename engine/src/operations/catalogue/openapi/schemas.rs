//! Moving a schema out of a document, or into one, with its references.

use std::collections::HashSet;

use hookpost_model::{Problem, Result, text};
use indexmap::IndexMap;

use super::tree::Node;
use crate::{db::json, operations::catalogue::checks::validator_for};

/// The keys under these are names, and no keywords.
const NAMED_SCHEMAS: [&str; 6] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];
const DATA: [&str; 5] = ["const", "default", "enum", "example", "examples"];

type Keywords = IndexMap<String, Node>;

/// Visits the inner schemas first.
fn for_each_schema(node: &mut Node, visit: &mut impl FnMut(&mut Keywords)) {
    match node {
        Node::Object(keywords) => {
            for (keyword, inner) in keywords.iter_mut().filter(|(keyword, _)| {
                !DATA.contains(&keyword.as_str()) && !keyword.starts_with("x-")
            }) {
                match inner {
                    Node::Object(named) if NAMED_SCHEMAS.contains(&keyword.as_str()) => named
                        .values_mut()
                        .for_each(|schema| for_each_schema(schema, visit)),
                    inner => for_each_schema(inner, visit),
                }
            }
            visit(keywords);
        }
        Node::List(schemas) => schemas
            .iter_mut()
            .for_each(|schema| for_each_schema(schema, visit)),
        Node::Leaf(_) => {}
    }
}

fn repoint(schema: &mut Node, mut change: impl FnMut(&str) -> Option<String>) {
    for_each_schema(schema, &mut |keywords| {
        if let Some(changed) = keywords
            .get("$ref")
            .and_then(Node::text)
            .and_then(|reference| change(&reference))
        {
            keywords["$ref"] = Node::of(changed);
        }
    });
}

/// What follows `place` in a reference to that, or to a part of it.
fn below<'a>(place: &str, reference: &'a str) -> Option<&'a str> {
    reference
        .strip_prefix(place)
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The schema as it must be written at this place of a document.
pub(super) fn placed(mut schema: Node, place: &str) -> Node {
    // With an id, it is the base of its own references.
    if schema.get("$id").is_none() {
        repoint(&mut schema, |reference| {
            Some(format!("{place}{}", below("#", reference)?))
        });
    }
    schema
}

pub(super) fn target<'a>(document: &'a Node, reference: &str) -> Result<&'a Node> {
    let detail = || {
        format!(
            "The $ref {:?} is no part of this document, and nothing is fetched. Bundle it into one file.",
            text::excerpt(reference, 200)
        )
    };
    document
        .at(reference)
        .ok_or_else(|| Problem::invalid("$ref", detail()))
}

/// The schema with all that it refers to, under `$defs`, unless that is too large for an entry. What it copies is taken from `bytes_left`.
pub(super) fn self_contained(
    schema: &Node,
    document: &Node,
    bytes_left: &mut usize,
) -> Result<Option<Node>> {
    let target = |reference: &str| target(document, reference);
    let place = schema
        .text_of("$ref")
        .filter(|_| schema.fields().count() == 1);
    let root = place.as_deref().map_or(Ok(schema), target)?;

    let mut names = IndexMap::<String, String>::new();
    let mut taken = HashSet::<_>::from_iter(
        root.get("$defs")
            .into_iter()
            .flat_map(Node::fields)
            .map(|(name, _)| name.clone()),
    );
    let own_ids = ids_in(root.clone());
    let mut parts = Vec::new();
    let mut next = Some(root);
    let mut whole_bytes = 0;
    while let Some(part) = next {
        let bytes = json(part).len();
        *bytes_left = bytes_left.checked_sub(bytes).ok_or_else(|| {
            Problem::invalid(
                "schema",
                "Together, the schemas are too large. Import fewer at once.",
            )
        })?;
        whole_bytes += bytes;
        if whole_bytes > hookpost_model::limits::REQUEST_BYTES {
            return Ok(None);
        }
        let mut part = part.clone();
        repoint(&mut part, |reference| {
            if let Some(rest) = place.as_deref().and_then(|place| below(place, reference)) {
                return Some(format!("#{rest}"));
            }
            let is_by_own_id = (root.get("$id").is_some() && !reference.starts_with('#'))
                || reference
                    .split('#')
                    .next()
                    .is_some_and(|id| own_ids.contains(id));
            if is_by_own_id
                || root.at(reference).is_some()
                || (reference.starts_with('#') && !reference.starts_with("#/"))
            {
                return None;
            }
            let count = names.len();
            let name = names.entry(reference.into()).or_insert_with(|| {
                let name = key_for(reference.rsplit('/').next().unwrap_or_default());
                if taken.insert(name.clone()) {
                    name
                } else {
                    format!("{name}.{count}")
                }
            });
            Some(format!("#/$defs/{name}"))
        });
        next = names
            .get_index(parts.len())
            .map(|(reference, _)| target(reference))
            .transpose()?;
        parts.push(part);
    }
    let mut whole = parts.remove(0);
    if let Node::Object(keywords) = &mut whole
        && !parts.is_empty()
        && let Node::Object(definitions) = keywords
            .entry("$defs".into())
            .or_insert_with(|| Node::object([]))
    {
        definitions.extend(names.into_values().zip(parts));
    }
    Ok(Some(whole))
}

fn ids_in(mut schema: Node) -> HashSet<String> {
    let mut ids = HashSet::new();
    for_each_schema(&mut schema, &mut |keywords| {
        ids.extend(
            keywords
                .get("$id")
                .and_then(Node::text)
                .filter(|id| !id.is_empty()),
        );
    });
    ids
}

/// Respells what only lenient readers take: OpenAPI's own dialect, and a hyphen after a class, as in `[\w-.]`.
pub(super) fn make_strict(schema: &mut Node) {
    let is_unreadable = |pattern: &String| {
        validator_for(&serde_json::json!({ "pattern": pattern }).into()).is_err()
    };
    for_each_schema(schema, &mut |keywords| {
        let text_of = |keyword| keywords.get(keyword).and_then(Node::text);
        let (dialect, pattern) = (text_of("$schema"), text_of("pattern"));
        if dialect.is_some_and(|dialect| dialect.starts_with("https://spec.openapis.org/")) {
            keywords.shift_remove("$schema");
        }
        if let Some(pattern) = pattern.filter(is_unreadable) {
            let escaped = "dDsSwW".chars().fold(pattern, |pattern, class| {
                pattern.replace(&format!(r"\{class}-"), &format!(r"\{class}\-"))
            });
            keywords["pattern"] = Node::of(escaped);
        }
    });
}

/// A name that needs no escape in a reference.
pub(super) fn key_for(name: &str) -> String {
    name.replace(
        |letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter),
        "_",
    )
}

/// Spells OpenAPI 3.0's own keywords as JSON Schema does.
pub(super) fn modernise(schema: &mut Node) {
    for_each_schema(schema, &mut |keywords| {
        for (flag, bound) in [
            ("exclusiveMinimum", "minimum"),
            ("exclusiveMaximum", "maximum"),
        ] {
            if keywords
                .get(flag)
                .is_some_and(|flag| flag.is("true") || flag.is("false"))
                && keywords
                    .shift_remove(flag)
                    .is_some_and(|flag| flag.is("true"))
                && let Some(bound) = keywords.shift_remove(bound)
            {
                keywords.insert(flag.into(), bound);
            }
        }
        if !keywords
            .shift_remove("nullable")
            .is_some_and(|flag| flag.is("true"))
        {
            return;
        }
        if let Some(Node::List(values)) = keywords.get_mut("enum")
            && !values.iter().any(|value| value.is("null"))
        {
            values.push(Node::of(()));
        }
        match keywords.get_mut("type") {
            Some(kind @ Node::Leaf(_)) => *kind = Node::List(vec![kind.clone(), Node::of("null")]),
            Some(_) => {}
            None => {
                // References look for these where they are now.
                let definitions = keywords.shift_remove_entry("$defs");
                let either = vec![
                    Node::Object(std::mem::take(keywords)),
                    Node::object([("type", Node::of("null"))]),
                ];
                keywords.insert("anyOf".into(), Node::List(either));
                keywords.extend(definitions);
            }
        }
    });
}
