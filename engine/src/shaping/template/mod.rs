//! Bodies made from a Jinja template.
//!
//! MiniJinja parses it, and this module runs it. MiniJinja's fuel does not bound comparing or
//! dropping values that a template has nested, and its numbers are binary. Here every value is paid
//! for before it is made, and what the tree cannot say is refused on save.

mod access;
mod arithmetic;
mod compile;
mod error;
mod evaluate;
mod library;
mod media_type;
mod no_json;
mod output;
mod spelling;
#[cfg(test)]
mod tests;
mod tree;
mod variables;

use bytes::Bytes;
pub(crate) use error::RenderError;
use hookpost_model::{Problem, Result, Template};
use media_type::MediaType;

use super::{Budget, ParsedEvent};

pub(crate) const RENDER_STEPS: usize = 750_000;

pub(crate) struct CompiledTemplate {
    statements: Vec<tree::Statement>,
    media_type: MediaType,
    /// About the first variable that cannot exist. It is always absent, so the template still runs.
    doubt: Option<Problem>,
}

impl CompiledTemplate {
    /// Of one that is stored.
    pub fn compile(template: &Template) -> Result<Self> {
        let (statements, doubt) = compile::source(&template.body)?;
        Ok(Self {
            statements,
            media_type: MediaType::parse(&template.content_type)?,
            doubt,
        })
    }

    /// Of one that somebody has just written.
    pub fn checked(template: &Template) -> Result<Self> {
        let mut compiled = Self::compile(template)?;
        compiled.doubt.take().map_or(Ok(compiled), Err)
    }

    /// What is stored for it, or the first thing wrong with it. One that is kept as it was may have a doubt.
    pub fn to_store(given: &Template, stored: Option<&Template>) -> Result<Template> {
        let compiled = match stored {
            Some(stored) if stored.body == given.body => Self::compile(given)?,
            _ => Self::checked(given)?,
        };
        Ok(Template {
            body: given.body.clone(),
            content_type: compiled.media_type.written,
        })
    }

    /// The header's value.
    pub fn content_type(&self) -> &str {
        self.media_type.header()
    }

    pub fn render(&self, event: &ParsedEvent, budget: &mut Budget) -> Result<Bytes, RenderError> {
        let mut output = output::Output::new(self.media_type.syntax);
        evaluate::Evaluator::new(event, budget)?.run(&self.statements, &mut output)?;
        output.finish()
    }
}
