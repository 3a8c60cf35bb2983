//! The client for programs without tokio. Start with [`Client`].
//!
//! Each type here holds its async namesake and dereferences to it. So the methods that never wait,
//! such as `seek` and `pause`, are the same ones, and so are the builders and the values.
//! [`Client::block_on`] runs whatever has no blocking form, such as administration.
//!
//! This module is built on the async API alone, so it can do nothing that an application could not.

mod client;
mod consumer;
mod handle;
mod interrupt;
mod parking;
mod processor;
mod producer;
mod reading;
mod runtime;
mod share_consumer;
mod share_handle;
mod share_processor;
mod sink;
mod threads;
mod transactor;

pub use client::Client;
pub use consumer::Consumer;
pub use handle::ConsumerHandle;
pub use processor::Processor;
pub use producer::{Delivery, Producer};
pub use reading::{Iter, Next};
pub use runtime::{Runtime, on_another_thread};
pub use share_consumer::ShareConsumer;
pub use share_handle::ShareHandle;
pub use share_processor::ShareProcessor;
pub use sink::Sink;
pub use transactor::Transactor;
