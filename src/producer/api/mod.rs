//! What the application calls.

mod builder;
mod delivery;
mod delivery_group;
mod prepared;
mod producer;
mod send;
mod transaction;
#[cfg(feature = "opentelemetry")]
mod watching;

pub use builder::ProducerBuilder;
pub use delivery::{Delivery, Written};
pub use delivery_group::{DeliveryGroup, GroupOutcome};
pub use producer::Producer;
