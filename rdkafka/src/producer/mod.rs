//! Writing messages.
//!
//! | Producer | Serves delivery reports |
//! |---|---|
//! | [`BaseProducer`] | On the thread that polls or flushes it |
//! | [`ThreadedProducer`] | On a thread of its own |
//! | [`FutureProducer`] | Through a future for each message |
//!
//! A send copies the message into a queue and returns. The message counts against
//! `queue.buffering.max.messages` and `queue.buffering.max.kbytes` until its report has been served.
//! Dropping a producer gives up what it has not sent, so [`flush`](Producer::flush) it first.

pub mod base_producer;
mod context;
pub mod future_producer;
mod inbox;
mod interface;
mod messages;
mod outbox;
mod partitioning;
mod purge;
mod record;
mod settings;
mod threaded;
mod transactions;

#[doc(inline)]
pub use self::base_producer::{BaseProducer, BaseRecord, DeliveryResult, ThreadedProducer};
pub use self::context::{
    DefaultProducerContext, NoCustomPartitioner, PARTITION_UA, Partitioner, ProducerContext,
};
#[doc(inline)]
pub use self::future_producer::{DeliveryFuture, FutureProducer, FutureRecord};
pub use self::interface::Producer;
pub use self::purge::PurgeConfig;
