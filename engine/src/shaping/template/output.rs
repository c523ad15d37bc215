//! A body as it is written: bounded, and with each value escaped for its content type.

use bytes::Bytes;
use hookpost_model::{ContentType, limits, unreadable};
use serde::de::IgnoredAny;

use super::RenderError;

pub(super) struct Output {
    text: String,
    content_type: ContentType,
}

impl Output {
    pub fn new(content_type: ContentType) -> Self {
        Self {
            text: String::new(),
            content_type,
        }
    }

    fn check_room(&self, bytes: usize) -> Result<(), RenderError> {
        if self.text.len() + bytes > limits::RENDERED_BYTES {
            return Err(RenderError::TooLong);
        }
        Ok(())
    }

    pub fn write_literal(&mut self, text: &str) -> Result<(), RenderError> {
        self.check_room(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    pub fn write_value(&mut self, text: &str) -> Result<(), RenderError> {
        self.check_room(text.len())?;
        match self.content_type {
            ContentType::Json => {
                let quoted = serde_json::Value::from(text).to_string();
                self.write_literal(&quoted[1..quoted.len() - 1])
            }
            ContentType::Form => url::form_urlencoded::byte_serialize(text.as_bytes())
                .try_for_each(|part| self.write_literal(part)),
            ContentType::Text => self.write_literal(text),
        }
    }

    pub fn write_json(&mut self, json: &str) -> Result<(), RenderError> {
        match self.content_type {
            ContentType::Json => self.write_literal(json),
            ContentType::Form | ContentType::Text => self.write_value(json),
        }
    }

    pub fn finish(self) -> Result<Bytes, RenderError> {
        if self.content_type == ContentType::Json {
            serde_json::from_str::<IgnoredAny>(&self.text)
                .map_err(|error| RenderError::NoJson(unreadable::syntax(&error)))?;
        }
        Ok(self.text.into())
    }
}
