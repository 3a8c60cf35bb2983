//! What the application calls.

mod builder;
mod delivery;
mod producer;
mod send;
mod transaction;

pub use builder::ProducerBuilder;
pub use delivery::{Delivery, Written};
pub use producer::Producer;
