//! The producer, in layers. Each may use only those that are listed after it.
//!
//! - `api` is what the application calls.
//! - `tasks` do the I/O.
//! - `shared` is the lock through which both reach the state.
//! - `core` is that state, and makes every decision.
//! - `completion` carries a batch's outcome to those who wait for it.
//! - `config`, `leaders`, `levels`, `partitioner` and `record` are plain values.

mod api;
mod completion;
mod config;
mod core;
mod leaders;
mod levels;
mod partitioner;
mod record;
mod shared;
mod tasks;

pub use self::api::{Delivery, DeliveryGroup, GroupOutcome, Producer, ProducerBuilder, Written};
pub use self::config::{Acks, Compression};
pub(crate) use self::core::OpenTransaction;
pub use self::leaders::Leaders;
pub(crate) use self::levels::{NO_LEVELS, shortfall};
pub use self::partitioner::Partitioner;
pub use self::record::ProducerRecord;
