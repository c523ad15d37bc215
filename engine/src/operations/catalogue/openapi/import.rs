use std::collections::HashSet;

use hookpost_model::{
    EventTypeEntry, Problem, Result, event_type, json::RawJson, limits, text, unreadable,
};

use super::{DATA_FIELD, schemas, tree::Node};
use crate::{db::json, operations::catalogue::checks::check_entry};

/// Many types may each take a copy of one large schema.
const COPIED_BYTES: usize = 64 << 20;
const REFERENCES_IN_A_ROW: usize = 16;

/// Each has been checked.
pub struct OpenApiTypes {
    pub types: Vec<OpenApiType>,
    /// What could not be taken as it is.
    pub notes: Vec<String>,
}

pub struct OpenApiType {
    pub name: String,
    pub entry: EventTypeEntry,
    /// From Svix's extensions. A type behind a flag is internal.
    pub feature_flags: Vec<String>,
    pub group_name: Option<String>,
}

impl OpenApiTypes {
    /// Takes what [`super::json_of_document`] gives.
    pub fn of(document: &RawJson) -> Result<Self> {
        let document = Node::read(document.as_str())
            .map_err(|error| Problem::invalid("document", unreadable::value(&error)))?;
        // Unquoted, YAML reads 3.1 as a number.
        let version = document.get("openapi").map(json).unwrap_or_default();
        let Some(minor) = version.trim_matches('"').strip_prefix("3.") else {
            return Err(Problem::invalid(
                "openapi",
                "This is no document of OpenAPI 3.",
            ));
        };
        let sections = ["webhooks", "x-webhooks"]
            .into_iter()
            .filter_map(|section| document.get(section));
        let webhooks = Vec::from_iter(
            sections
                .flat_map(Node::fields)
                .filter(|(name, item)| !name.starts_with("x-") || item.get("post").is_some()),
        );
        if webhooks.is_empty() {
            return Err(Problem::invalid(
                "webhooks",
                "The document has no webhooks or x-webhooks.",
            ));
        }
        text::count_at_most("webhooks", webhooks.len(), limits::EVENT_TYPES as usize)?;

        let mut reader = Reader {
            document: &document,
            is_old_dialect: minor.starts_with('0'),
            bytes_left: COPIED_BYTES,
            notes: Vec::new(),
        };
        let (mut types, mut names) = (Vec::new(), HashSet::new());
        for (key, item) in webhooks {
            let read = reader.event_type(key, item).and_then(|read| {
                match names.insert(read.name.to_ascii_lowercase()) {
                    true => Ok(read),
                    false => Err(Problem::invalid("name", "Another webhook has this name.")),
                }
            });
            types.push(read.map_err(|problem| {
                Problem::invalid(
                    "document",
                    format!(
                        "The webhook {:?} has a fault. {}",
                        text::excerpt(key, 100),
                        problem.detail
                    ),
                )
            })?);
        }
        Ok(Self {
            types,
            notes: reader.notes,
        })
    }
}

struct Reader<'a> {
    document: &'a Node,
    is_old_dialect: bool,
    bytes_left: usize,
    notes: Vec<String>,
}

impl<'a> Reader<'a> {
    fn event_type(&mut self, key: &str, item: &'a Node) -> Result<OpenApiType> {
        let item = self.resolved(item)?;
        let operation = ["post", "put", "patch", "get", "delete"]
            .into_iter()
            .find_map(|method| item.get(method));
        let operation = operation
            .ok_or_else(|| Problem::invalid("post", "It has no operation, such as post."))?;
        // Some write a title as the key.
        let name = event_type::name("name", key).or_else(|problem| {
            operation
                .text_of("operationId")
                .and_then(|id| event_type::name("name", &id).ok())
                .ok_or(problem)
        })?;

        let texts = [operation, item]
            .into_iter()
            .chain(operation.get("requestBody"))
            .flat_map(|node| ["description", "summary"].map(|field| node.text_of(field)));
        let mut description = texts
            .flatten()
            .find(|text| !text.trim().is_empty())
            .unwrap_or_default();
        if description.trim().chars().count() > limits::DESCRIPTION_CHARS {
            description = text::excerpt(description.trim(), limits::DESCRIPTION_CHARS - 1);
            self.notes.push(format!(
                "{name}: its description is cut to {} characters.",
                limits::DESCRIPTION_CHARS
            ));
        }
        let flags = operation
            .get("x-svix-feature-flags")
            .map(Node::items)
            .unwrap_or_default();
        let feature_flags = Vec::from_iter(
            flags
                .iter()
                .filter_map(Node::text)
                .chain(operation.text_of("x-svix-feature-flag")),
        );
        let (schema, example) = self.body_of(&name, operation)?;
        let mut entry = EventTypeEntry {
            description,
            schema,
            example,
            deprecated: Some(
                operation
                    .get("deprecated")
                    .is_some_and(|flag| flag.is("true")),
            ),
            internal: (!feature_flags.is_empty()).then_some(true),
        };
        self.make_fit(&name, &mut entry)?;
        Ok(OpenApiType {
            name,
            entry,
            feature_flags,
            group_name: operation.text_of("x-svix-group-name"),
        })
    }

    /// Documents that are in use have examples that break their schemas, and very large schemas.
    fn make_fit(&mut self, name: &str, entry: &mut EventTypeEntry) -> Result<()> {
        let is_too_large = |entry: &EventTypeEntry| json(entry).len() > limits::REQUEST_BYTES;
        if is_too_large(entry) && entry.schema.take().is_some() {
            self.note_large_schema(name);
        }
        let fault = match check_entry(name, entry.clone()) {
            Ok(_) if is_too_large(entry) => "An entry may be at most 256 KiB.".into(),
            Ok(_) => return Ok(()),
            Err(problem) if problem.field.as_deref() == Some("example") => problem.detail,
            Err(problem) => return Err(problem),
        };
        entry.example = None;
        self.notes
            .push(format!("{name}: its example is left out. {fault}"));
        check_entry(name, entry.clone()).map(drop)
    }

    fn note_large_schema(&mut self, name: &str) {
        self.notes.push(format!(
            "{name}: its schema is left out, since an entry may be at most 256 KiB."
        ));
    }

    /// Its schema and its example.
    fn body_of(
        &mut self,
        name: &str,
        operation: &'a Node,
    ) -> Result<(Option<RawJson>, Option<RawJson>)> {
        let body = operation
            .get("requestBody")
            .map(|body| self.resolved(body))
            .transpose()?;
        let mut forms = body
            .and_then(|body| body.get("content"))
            .into_iter()
            .flat_map(Node::fields);
        let Some((_, form)) = forms.find(|(media_type, _)| {
            media_type.to_ascii_lowercase().contains("json") || *media_type == "*/*"
        }) else {
            return Ok((None, None));
        };
        let named_example = form
            .get("examples")
            .and_then(|examples| examples.fields().next())
            .map(|(_, example)| self.resolved(example))
            .transpose()?;
        let (mut schema, mut example) = (
            form.get("schema"),
            form.get("example").or_else(|| named_example?.get("value")),
        );
        if let Some(field) = &form.text_of(DATA_FIELD) {
            schema = schema
                .and_then(|envelope| envelope.get("properties")?.get(field))
                .filter(|data| data.fields().next().is_some());
            example = example.and_then(|envelope| envelope.get(field));
        }
        let copied = schema
            .map(|schema| schemas::self_contained(schema, self.document, &mut self.bytes_left))
            .transpose()?;
        if matches!(copied, Some(None)) {
            self.note_large_schema(name);
        }
        let mut schema = copied.flatten();
        schema
            .iter_mut()
            .filter(|_| self.is_old_dialect)
            .for_each(schemas::modernise);
        schema.iter_mut().for_each(schemas::make_strict);
        let example = example.or_else(|| {
            schema
                .as_ref()
                .filter(|_| self.is_old_dialect)?
                .get("example")
        });
        let written = |node: &Node| RawJson::parse("schema", &json(node));
        let example = example.map(written).transpose()?;
        self.bytes_left = self
            .bytes_left
            .saturating_sub(example.as_ref().map_or(0, |example| example.as_str().len()));
        if self.bytes_left == 0 {
            return Err(Problem::invalid(
                "example",
                "Together, the examples are too large. Import fewer at once.",
            ));
        }
        Ok((schema.as_ref().map(written).transpose()?, example))
    }

    fn resolved(&self, mut node: &'a Node) -> Result<&'a Node> {
        for _ in 0..REFERENCES_IN_A_ROW {
            match node.text_of("$ref") {
                Some(reference) => node = schemas::target(self.document, &reference)?,
                None => return Ok(node),
            }
        }
        Err(Problem::invalid("$ref", "Its references run in a circle."))
    }
}
