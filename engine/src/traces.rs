//! Traces: the context that an event keeps, and the spans of its publish and its attempts.
//!
//! Spans are made by hand and not from the log, so that nothing reaches a collector by accident.

use std::{fmt, str::FromStr, sync::Arc};

use hookpost_model::{Event, Problem};
use opentelemetry::{
    Context, KeyValue, SpanId, TraceFlags, TraceId,
    global::{BoxedSpan, BoxedTracer},
    trace::{Span as _, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TraceState},
};

/// The value of W3C Trace Context's `traceparent` header.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TraceParent {
    trace: TraceId,
    span: SpanId,
    flags: TraceFlags,
}

impl TraceParent {
    pub const HEADER: &str = "traceparent";

    fn as_context(self) -> Context {
        let remote = SpanContext::new(self.trace, self.span, self.flags, true, TraceState::NONE);
        Context::new().with_remote_span_context(remote)
    }

    fn read(text: &str) -> Option<Self> {
        let mut parts = text.trim().split('-');
        let [version] = lower_hex(parts.next()?)?;
        let trace = TraceId::from_bytes(lower_hex(parts.next()?)?);
        let span = SpanId::from_bytes(lower_hex(parts.next()?)?);
        let [flags] = lower_hex(parts.next()?)?;
        let is_well_formed = match version {
            0 => parts.next().is_none(),
            0xff => false,
            // Later versions may add parts.
            _ => true,
        };
        let has_ids = trace != TraceId::INVALID && span != SpanId::INVALID;
        (is_well_formed && has_ids).then_some(Self {
            trace,
            span,
            flags: TraceFlags::new(flags) & TraceFlags::SAMPLED,
        })
    }
}

fn lower_hex<const BYTES: usize>(text: &str) -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    hex::decode_to_slice(text, &mut bytes).ok()?;
    (!text.contains(char::is_uppercase)).then_some(bytes)
}

impl FromStr for TraceParent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::read(text).ok_or("this is no traceparent")
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "00-{}-{}-{:02x}",
            self.trace, self.span, self.flags
        )
    }
}

/// Where spans go: by default, nowhere.
#[derive(Clone, Default)]
pub struct Traces(Option<Arc<BoxedTracer>>);

impl Traces {
    pub fn exported_by(tracer: BoxedTracer) -> Self {
        Self(Some(tracer.into()))
    }

    pub(crate) fn of_publish(&self, parent: Option<TraceParent>) -> Span {
        self.start("publish", SpanKind::Producer, parent)
    }

    /// An event that has no trace was not sampled, and so neither are its attempts.
    pub(crate) fn of_attempt(&self, of_event: Option<TraceParent>) -> Span {
        match of_event {
            Some(_) => self.start("attempt", SpanKind::Client, of_event),
            None => Span::default(),
        }
    }

    fn start(&self, name: &'static str, kind: SpanKind, parent: Option<TraceParent>) -> Span {
        let start = |tracer: &BoxedTracer| {
            let context = parent.map_or_else(Context::new, TraceParent::as_context);
            SpanBuilder::from_name(name)
                .with_kind(kind)
                .start_with_context(tracer, &context)
        };
        Span {
            recording: self.0.as_deref().map(start).filter(BoxedSpan::is_recording),
            parent,
        }
    }
}

/// It ends when it is dropped.
#[derive(Default)]
pub(crate) struct Span {
    recording: Option<BoxedSpan>,
    parent: Option<TraceParent>,
}

impl Span {
    /// The parent of whatever follows from it.
    pub fn onward(&self) -> Option<TraceParent> {
        let own = self.recording.as_ref().map(BoxedSpan::span_context);
        let own = own.map(|own| TraceParent {
            trace: own.trace_id(),
            span: own.span_id(),
            flags: own.trace_flags(),
        });
        own.or(self.parent)
    }

    /// The attributes are made only if somebody will see them.
    pub fn describe<List: IntoIterator<Item = KeyValue>>(
        &mut self,
        attributes: impl FnOnce() -> List,
    ) {
        if let Some(span) = &mut self.recording {
            span.set_attributes(attributes());
        }
    }

    pub fn fail(&mut self, error: &'static str) {
        if let Some(span) = &mut self.recording {
            span.set_attribute(KeyValue::new("error.type", error));
            span.set_status(Status::error(error));
        }
    }

    pub fn end_publish(mut self, outcome: Result<&[Event], &Problem>) {
        match outcome {
            Ok([event]) => self.describe(|| {
                [
                    KeyValue::new("hookpost.application.id", event.application_id.to_string()),
                    KeyValue::new("hookpost.event.id", event.id.to_string()),
                    KeyValue::new("hookpost.event.type", event.event_type.clone()),
                ]
            }),
            Ok(events) => {
                self.describe(|| [KeyValue::new("hookpost.event.count", events.len() as i64)])
            }
            Err(problem) => self.fail(problem.code.as_str()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "00-0af7651916cd43dd8448eb211c80319c-00ad6b7169203331-01";

    #[test]
    fn only_what_the_standard_calls_valid_is_kept() {
        let kept = |text: &str| TraceParent::read(text).map(|parent| parent.to_string());
        assert_eq!(kept(&format!(" {VALID} ")).unwrap(), VALID);
        assert_eq!(kept(&format!("cc{}-more", &VALID[2..])).unwrap(), VALID);
        for invalid in [
            VALID.to_uppercase(),
            format!("{VALID}-more"),
            format!("ff{}", &VALID[2..]),
            VALID.replace("00ad6b7169203331", &"0".repeat(16)),
            VALID.replace("0af7651916cd43dd8448eb211c80319c", &"0".repeat(32)),
            VALID.replace("0a", "é"),
            VALID[..54].into(),
        ] {
            assert_eq!(kept(&invalid), None, "{invalid}");
        }
    }
}
