//! An event type's fields as the rows of a table, from its schema or else from its example.

use crate::markdown::prose;
use hookpost_model::{EventType, FieldDoc, json::RawJson};
use serde_json::{Value, json};

/// A schema may refer to itself, so both its depth and the parts that are looked at have a limit.
const DEPTH: usize = 8;
const PARTS: usize = 1000;
/// Past this many, the deepest fields are left to the example and the OpenAPI document.
const ROWS: usize = 100;
const COMBINERS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub(super) fn of(entry: &EventType) -> Vec<FieldDoc> {
    let parse =
        |json: &Option<RawJson>| serde_json::from_str::<Value>(json.as_ref()?.as_str()).ok();
    let schemas = parse(&entry.schema)
        .into_iter()
        .chain(parse(&entry.example).as_ref().map(schema_of));
    schemas
        .map(|schema| Walk::rows_of(&schema))
        .find(|rows| !rows.is_empty())
        .unwrap_or_default()
}

fn schema_of(example: &Value) -> Value {
    match example {
        Value::Object(members) => {
            let properties = members
                .iter()
                .map(|(name, value)| (name.clone(), schema_of(value)));
            json!({ "type": "object", "properties": Value::from_iter(properties) })
        }
        Value::Array(items) => json!({ "type": "array", "items": items.first().map(schema_of) }),
        Value::String(_) => json!({ "type": "string" }),
        Value::Number(_) => json!({ "type": "number" }),
        Value::Bool(_) => json!({ "type": "boolean" }),
        Value::Null => json!({}),
    }
}

struct Walk<'a> {
    root: &'a Value,
    depth: usize,
    rows: Vec<FieldDoc>,
    /// The schemas that enclose the one being looked at.
    enclosing: Vec<&'a Value>,
    parts_left: usize,
}

impl<'a> Walk<'a> {
    fn rows_of(root: &'a Value) -> Vec<FieldDoc> {
        let down_to = |depth| {
            let mut walk = Self {
                root,
                depth,
                rows: Vec::new(),
                enclosing: Vec::new(),
                parts_left: PARTS,
            };
            walk.add_parts(root, "", true);
            walk.rows
        };
        let mut rows = down_to(1);
        for deeper in (2..=DEPTH).map(down_to) {
            if deeper.len() > ROWS && !rows.is_empty() {
                break;
            }
            rows = deeper;
        }
        rows
    }

    fn resolved(&self, schema: &'a Value) -> &'a Value {
        let pointer = schema["$ref"]
            .as_str()
            .and_then(|target| target.strip_prefix('#'));
        pointer
            .and_then(|pointer| self.root.pointer(pointer))
            .unwrap_or(schema)
    }

    /// In one of several alternatives, no field is certain.
    fn add_parts(&mut self, schema: &'a Value, path: &str, is_certain: bool) {
        let schema = self.resolved(schema);
        let is_recursion = self
            .enclosing
            .iter()
            .any(|outer| std::ptr::eq(*outer, schema));
        if !schema.is_object()
            || is_recursion
            || self.enclosing.len() == self.depth
            || self.parts_left == 0
        {
            return;
        }
        self.parts_left -= 1;
        self.enclosing.push(schema);
        let required = schema["required"].as_array();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let path = if path.is_empty() {
                name.clone()
            } else {
                format!("{path}.{name}")
            };
            let is_required = required.is_some_and(|names| names.iter().any(|one| one == name));
            self.add_row(property, &path, is_certain && is_required);
            self.add_parts(property, &path, true);
        }
        self.add_parts(&schema["items"], &format!("{path}[]"), true);
        for combiner in COMBINERS {
            for part in schema[combiner].as_array().into_iter().flatten() {
                self.add_parts(part, path, is_certain && combiner == "allOf");
            }
        }
        self.enclosing.pop();
    }

    fn add_row(&mut self, property: &'a Value, path: &str, is_required: bool) {
        if self.rows.len() == PARTS || self.rows.iter().any(|row| row.path == path) {
            return;
        }
        let resolved = self.resolved(property);
        let description = property["description"]
            .as_str()
            .or(resolved["description"].as_str());
        self.rows.push(FieldDoc {
            path: path.into(),
            kind: self.kind_of(resolved),
            is_required,
            description: prose(description.unwrap_or_default()),
        });
    }

    fn kind_of(&self, schema: &'a Value) -> String {
        let alternatives = COMBINERS
            .iter()
            .filter_map(|combiner| schema[combiner].as_array())
            .flatten();
        let mut kinds =
            Vec::from_iter(alternatives.filter_map(|part| plain_kind(self.resolved(part))));
        kinds.dedup();
        match (
            plain_kind(schema),
            plain_kind(self.resolved(&schema["items"])),
        ) {
            (Some(kind), Some(item)) => kind.replace("array", &format!("array of {item}")),
            (Some(kind), None) => kind,
            (None, _) if kinds.is_empty() => "any".into(),
            (None, _) => kinds.join(" or "),
        }
    }
}

fn plain_kind(schema: &Value) -> Option<String> {
    if let Some(choices) = schema["enum"].as_array() {
        return Some(Vec::from_iter(choices.iter().map(Value::to_string)).join(" or "));
    }
    if let Some(only) = schema.get("const") {
        return Some(only.to_string());
    }
    let kind = match &schema["type"] {
        Value::String(name) => name.clone(),
        Value::Array(names) => Vec::from_iter(names.iter().filter_map(Value::as_str)).join(" or "),
        _ => return None,
    };
    Some(match schema["format"].as_str() {
        Some(format) => format!("{kind} ({format})"),
        None => kind,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(schema: &Value) -> Vec<String> {
        let line = |row: FieldDoc| {
            format!(
                "{}{}: {}",
                row.path,
                if row.is_required { "!" } else { "" },
                row.kind
            )
        };
        Walk::rows_of(schema).into_iter().map(line).collect()
    }

    #[test]
    fn a_schema_reads_as_rows_and_ends_though_it_refers_to_itself() {
        let schema = json!({
            "required": ["lines"],
            "properties": {
                "at": { "type": ["string", "null"], "format": "date-time" },
                "lines": { "type": "array", "items": { "$ref": "#/$defs/line" } },
                "state": { "enum": ["paid", 0] },
            },
            "oneOf": [{ "required": ["why"], "properties": { "why": true } }],
            "$defs": { "line": { "type": "object", "properties": { "part": { "$ref": "#/$defs/line" } } } },
        });
        let expected = [
            "at: string or null (date-time)",
            "lines!: array of object",
            "lines[].part: object",
            r#"state: "paid" or 0"#,
            "why: any",
        ];
        assert_eq!(lines(&schema), expected);
    }

    #[test]
    fn a_large_schema_keeps_its_top_levels() {
        let wide = Value::from_iter((0..ROWS).map(|number| (number.to_string(), json!(1))));
        assert_eq!(
            lines(&schema_of(&json!({ "a": { "b": wide }, "z": 1 }))),
            ["a: object", "a.b: object", "z: number"]
        );
    }

    #[test]
    fn an_example_stands_in_for_a_schema() {
        let example = json!({ "buyer": { "id": 7 }, "tags": ["a"] });
        assert_eq!(
            lines(&schema_of(&example)),
            ["buyer: object", "buyer.id: number", "tags: array of string"]
        );
    }
}
