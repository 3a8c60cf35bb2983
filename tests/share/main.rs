//! Share groups, on the embedded broker and on real Kafka, where Java's client is a member too.
//!
//! A test that is declared with `scenarios!` runs on both kinds of broker.

#[macro_use]
extern crate test_support;

mod faults;
mod kafka;
mod layers;
