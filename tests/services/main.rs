//! What a service needs around its reading and writing: handlers, health, metrics and traces.
//!
//! A test that is declared with `scenarios!` runs on real Kafka and on the embedded broker.

#[macro_use]
extern crate test_support;

mod blocking;
mod catching_up;
mod example;
mod handlers;
mod health;
mod observe;
mod otel;
mod records;
mod releasing;
mod telemetry;
