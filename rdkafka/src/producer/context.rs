//! The application's code that a producer calls.

use crate::client::ClientContext;
use crate::message::DeliveryResult;
use crate::util::IntoOpaque;

/// Stands for no partition. A message that a [`Partitioner`] gives this stays queued until its
/// topic's partitions change, when the partitioner is asked again, or until it times out.
pub const PARTITION_UA: i32 = -1;

/// The callbacks of a producer.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::ClientContext;
/// use rdkafka::producer::{DeliveryResult, ProducerContext};
///
/// struct Complaining;
///
/// impl ClientContext for Complaining {}
///
/// impl ProducerContext for Complaining {
///     type DeliveryOpaque = usize;
///
///     fn delivery(&self, result: &DeliveryResult<'_>, line: usize) {
///         if let Err((error, _message)) = result {
///             eprintln!("line {line} was not delivered: {error}");
///         }
///     }
/// }
/// ```
pub trait ProducerContext<Part: Partitioner = NoCustomPartitioner>: ClientContext {
    /// A value that goes with each message, and comes back with its report.
    type DeliveryOpaque: IntoOpaque;

    /// Is told once how each message has ended, on the thread that polls. It may call the producer.
    fn delivery(&self, delivery_result: &DeliveryResult<'_>, delivery_opaque: Self::DeliveryOpaque);

    /// The partitioner to use in place of the one that the `partitioner` setting names.
    fn get_custom_partitioner(&self) -> Option<&Part> {
        None
    }
}

/// Chooses the partition of each message that names none.
///
/// It is not asked about a message without a key, unless `sticky.partitioning.linger.ms` is 0. It runs
/// within the send if the topic's partitions are known, and otherwise in a later send or poll.
pub trait Partitioner {
    /// Gives a number below `partition_cnt`, or [`PARTITION_UA`]. A partition is available while it
    /// has a leader.
    fn partition(
        &self,
        topic_name: &str,
        key: Option<&[u8]>,
        partition_cnt: i32,
        is_partition_available: impl Fn(i32) -> bool,
    ) -> i32;
}

/// The type of the partitioner in a context that has none. Calling it panics.
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct NoCustomPartitioner {}

impl Partitioner for NoCustomPartitioner {
    fn partition(&self, _: &str, _: Option<&[u8]>, _: i32, _: impl Fn(i32) -> bool) -> i32 {
        panic!("NoCustomPartitioner only stands for the lack of a partitioner")
    }
}

/// A context that ignores delivery reports.
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct DefaultProducerContext;

impl ClientContext for DefaultProducerContext {}

impl ProducerContext for DefaultProducerContext {
    type DeliveryOpaque = ();

    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {}
}
