//! Filters and templates. Strangers write them, so all their work is counted against a [`Budget`].

mod budget;
mod decimal;
mod document;
mod filter;
mod offload;
mod template;
mod value;

pub(crate) use budget::{Budget, Exhausted};
pub(crate) use filter::{FILTER_STEPS, Filter, with_lists_under_eq};
pub(crate) use offload::Offloader;
pub(crate) use template::CompiledTemplate;
pub(crate) use value::ParsedEvent;
