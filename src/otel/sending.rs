//! The span of a send, which lasts until the record's outcome is known.

use std::sync::Arc;
use std::time::Instant;

use opentelemetry::trace::{SpanBuilder, SpanKind, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};

use super::attributes;
use super::headers::Injected;
use super::instruments::{Instruments, link_to};
use crate::runtime::now;
use crate::{Delivery, Error, ProducerRecord, Result, Written};

/// It ends when it is dropped. If it has not been told an outcome by then, the send was cancelled.
pub(crate) struct SendSpan {
    instruments: Arc<Instruments>,
    context: Context,
    began: Instant,
    of_metrics: Vec<KeyValue>,
    has_outcome: bool,
}

impl SendSpan {
    /// Gives the headers that carry the span's context too.
    pub(crate) fn start(
        instruments: &Arc<Instruments>,
        record: &ProducerRecord<'_>,
    ) -> (Self, Injected) {
        let (settings, topic) = (&instruments.settings, record.get_topic());
        let (current, headers) = (Context::current(), || record.get_headers());
        // A record that is sent on outside any span, as from an outbox, stays in its own trace.
        let (parent, link) = match settings.continues_traces && link_to(&current).is_none() {
            true => (settings.extract(&current, headers()), None),
            false => {
                let older = link_to(&settings.extract(&Context::new(), headers()));
                let trace = current.span().span_context().trace_id();
                (current, older.filter(|older| older.span_context.trace_id() != trace))
            }
        };
        let of_metrics = attributes::operation("send", topic.into());
        let is_tombstone = record.get_value().is_none();
        let span = SpanBuilder::from_name(format!("send {topic}"))
            .with_kind(SpanKind::Producer)
            .with_attributes(instruments.about_record(&of_metrics, record.get_key(), is_tombstone))
            .with_links(link.into_iter().collect());
        let context = instruments.start(span, &parent);
        let (injected, instruments) = (settings.inject(&context), instruments.clone());
        (Self { instruments, context, began: now(), of_metrics, has_outcome: false }, injected)
    }

    /// Ends now if the record was refused, and otherwise with its delivery, awaited or not.
    pub(crate) fn end_with(self, queued: &Result<Delivery>) {
        match queued {
            Ok(delivery) => delivery.on_outcome(|outcome| self.end(outcome.as_ref())),
            Err(error) => self.end(Err(error)),
        }
    }

    fn end(mut self, outcome: Result<&Written, &Error>) {
        self.has_outcome = true;
        let partition = match outcome {
            Ok(written) => {
                self.context.span().set_attributes(written.offset().map(attributes::offset));
                Some(written.topic_partition())
            }
            Err(error) => {
                self.context.span().set_status(Status::error(error.to_string()));
                self.add(attributes::error_type(format!("{:?}", error.kind())));
                error.topic_partition()
            }
        };
        if let Some(partition) = partition {
            self.add(attributes::partition(partition.partition()));
        }
        self.instruments.sent_messages.add(1, &self.of_metrics);
    }

    fn add(&mut self, attribute: KeyValue) {
        self.context.span().set_attribute(attribute.clone());
        self.of_metrics.push(attribute);
    }
}

impl Drop for SendSpan {
    fn drop(&mut self) {
        if !self.has_outcome {
            self.context.span().set_status(Status::error("the send was cancelled"));
            self.add(attributes::error_type("Cancelled"));
        }
        let seconds = now().saturating_duration_since(self.began).as_secs_f64();
        self.instruments.operation_duration.record(seconds, &self.of_metrics);
        self.context.span().end();
    }
}
