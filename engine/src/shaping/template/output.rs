//! A body as it is written: bounded, and with each value escaped for its content type.

use bytes::Bytes;
use hookpost_model::limits;
use serde::de::IgnoredAny;

use super::{
    error::{RenderError, Run},
    media_type::Syntax,
    no_json::{self, Insertion},
};

pub(super) struct Output {
    text: String,
    syntax: Syntax,
    /// Of a JSON body, to find the one that has spoilt it.
    insertions: Vec<Insertion>,
}

impl Output {
    pub fn new(syntax: Syntax) -> Self {
        Self {
            text: String::new(),
            syntax,
            insertions: Vec::new(),
        }
    }

    fn check_room(&self, bytes: usize) -> Run<()> {
        if self.text.len() + bytes > limits::RENDERED_BYTES {
            return Err(RenderError::TooLong);
        }
        Ok(())
    }

    pub fn write_literal(&mut self, text: &str) -> Run<()> {
        self.check_room(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    /// `escaped_for` is what the text is fit for as it is.
    pub fn write_value(&mut self, text: &str, escaped_for: Syntax, line: u16) -> Run<()> {
        self.check_room(text.len())?;
        let start = self.text.len() as u32;
        match self.syntax {
            Syntax::Json if escaped_for != Syntax::Json => {
                let quoted = serde_json::Value::from(text).to_string();
                self.write_literal(&quoted[1..quoted.len() - 1])?;
            }
            Syntax::Form if escaped_for != Syntax::Form => {
                url::form_urlencoded::byte_serialize(text.as_bytes())
                    .try_for_each(|part| self.write_literal(part))?;
            }
            _ => self.write_literal(text)?,
        }
        if self.syntax == Syntax::Json {
            self.insertions.push(Insertion {
                bytes: start..self.text.len() as u32,
                line,
                is_json: escaped_for == Syntax::Json,
            });
        }
        Ok(())
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn finish(self) -> Run<Bytes> {
        if self.syntax == Syntax::Json {
            serde_json::from_str::<IgnoredAny>(&self.text)
                .map_err(|error| no_json::explain(&self.text, &error, &self.insertions))?;
        }
        Ok(self.text.into())
    }
}
