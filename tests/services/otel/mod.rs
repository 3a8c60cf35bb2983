//! Traces and metrics through OpenTelemetry.

mod consuming;
mod handlers;
mod java;
mod recorder;
mod sending;
