//! Pushing metrics to the brokers (KIP-714).
//!
//! `session` decides, and `task` does the I/O. A `reading` of the `standard` metrics becomes
//! points, of which the `subscription` selects some for `otlp` to encode.

mod otlp;
mod reading;
mod session;
mod standard;
mod subscription;
mod task;
#[cfg(test)]
mod tests;

pub(crate) use reading::Reading;
pub(crate) use task::Telemetry;
