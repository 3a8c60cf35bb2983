//! Traces and metrics by OpenTelemetry's conventions for messaging. Needs the `opentelemetry`
//! feature, and is for version 0.33 of the `opentelemetry` crate.
//!
//! Nothing happens until a client is given an [`OpenTelemetry`]. Its producers and handlers are
//! then traced. Code that polls or streams by itself uses [`ConsumerSpans`].

mod attributes;
mod consuming;
mod handlers;
mod headers;
mod instruments;
mod process_span;
mod sending;
mod settings;

pub use consuming::ConsumerSpans;
pub(crate) use instruments::Instrumentation;
/// `opentelemetry` 0.33, whose providers, propagators and `Context` this module takes and gives.
pub use opentelemetry;
pub use process_span::ProcessSpan;
pub(crate) use sending::SendSpan;
pub use settings::OpenTelemetry;
