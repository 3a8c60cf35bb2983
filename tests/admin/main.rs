//! Tests of administration, on the embedded broker and on real Kafka, where Java's `Admin` judges.

#[macro_use]
extern crate test_support;

mod access;
mod cluster;
mod configs;
mod doubt;
mod everyday;
mod groups;
mod routing;
mod topics;
mod transactions;
