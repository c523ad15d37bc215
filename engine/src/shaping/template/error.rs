//! Why a render gave no body.

use std::fmt;

use crate::shaping::{Exhausted, value::Value};

pub(super) type Run<T> = Result<T, RenderError>;

/// Its text never quotes the event, since it is stored where erasure does not reach.
#[derive(Debug, PartialEq)]
pub(crate) enum RenderError {
    TooManySteps,
    TooLong,
    /// A value is not of the kind that its use needs.
    Misfit {
        line: Option<u16>,
        detail: String,
    },
    NoJson {
        advice: String,
        /// The output around the fault, with the place marked.
        excerpt: String,
    },
}

impl RenderError {
    pub(super) fn misfit(detail: impl Into<String>) -> Self {
        Self::Misfit {
            line: None,
            detail: detail.into(),
        }
    }

    pub(super) fn expected(wanted: &str, got: &Value<'_>) -> Self {
        Self::misfit(format!("this needs {wanted}, and got {}.", got.kind()))
    }

    /// The innermost line counts.
    pub(super) fn on_line(mut self, number: u16) -> Self {
        if let Self::Misfit { line, .. } = &mut self {
            line.get_or_insert(number);
        }
        self
    }

    /// For whoever may see the event. The excerpt is on a line of its own.
    pub fn with_excerpt(&self) -> String {
        match self {
            Self::NoJson { excerpt, .. } => format!("{self}\n{excerpt}"),
            _ => self.to_string(),
        }
    }
}

impl From<Exhausted> for RenderError {
    fn from(_: Exhausted) -> Self {
        Self::TooManySteps
    }
}

impl fmt::Display for RenderError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManySteps => {
                formatter.write_str("The template takes too many steps for this event.")
            }
            Self::TooLong => formatter.write_str("The template's output is longer than 1 MiB."),
            Self::Misfit { line, detail } => {
                write!(formatter, "Line {}: {detail}", line.unwrap_or(1))
            }
            Self::NoJson { advice, .. } => {
                write!(formatter, "The template's output is not JSON. {advice}")
            }
        }
    }
}
