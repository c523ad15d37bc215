//! The catalogue as the `webhooks` of an OpenAPI document, in both directions. Nothing is ever fetched.

mod export;
mod import;
mod schemas;
#[cfg(test)]
mod tests;
mod tree;

pub(crate) use export::document_of;
pub use import::{OpenApiType, OpenApiTypes};
pub use tree::json_of_document;

/// On a body that is an envelope, it names the field that the catalogue describes.
const DATA_FIELD: &str = "x-data-field";
