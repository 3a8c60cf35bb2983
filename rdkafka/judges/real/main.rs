//! The facade's tests, on the real rdkafka.

#[path = "../../tests/facade/admin/mod.rs"]
mod admin;
#[path = "../../tests/facade/client/mod.rs"]
mod client;
#[path = "../../tests/facade/consumer/mod.rs"]
mod consumer;
#[path = "../../tests/facade/producer/mod.rs"]
mod producer;
#[path = "../../tests/facade/support.rs"]
mod support;
#[path = "../../tests/facade/values/mod.rs"]
mod values;
