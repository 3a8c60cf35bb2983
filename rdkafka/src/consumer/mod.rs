//! Reading messages.
//!
//! [`BaseConsumer`] blocks, and [`StreamConsumer`] is async. Both get most of their methods from
//! the [`Consumer`] trait. They must be polled regularly, since polls run the callbacks of their
//! [`ConsumerContext`], and a member that is not polled for `max.poll.interval.ms` leaves its group.

pub mod base_consumer;
mod calls;
mod context;
mod driver;
mod interface;
mod operations;
mod polling;
mod shared;
mod state;
mod statistics;
pub mod stream_consumer;
mod subscription;

#[doc(inline)]
pub use base_consumer::BaseConsumer;
pub use context::{ConsumerContext, DefaultConsumerContext, Rebalance};
pub use interface::Consumer;
#[doc(inline)]
pub use stream_consumer::{MessageStream, StreamConsumer};

/// Whether a commit waits for the group's answer.
#[derive(Clone, Copy, Debug)]
pub enum CommitMode {
    /// The call blocks, and gives the result.
    Sync = 0,
    /// The call returns at once. A failure is only logged.
    Async = 1,
}

/// Who a consumer is in its group, so that a transaction can commit offsets in its name.
#[derive(Debug)]
pub struct ConsumerGroupMetadata {
    pub(crate) group: String,
    pub(crate) member: Option<gracchus::GroupMember>,
}

/// How partitions change hands in the consumer's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RebalanceProtocol {
    /// The consumer has not joined a group yet.
    None,
    /// Every member gives up all its partitions in each rebalance.
    Eager,
    /// A member gives up only the partitions that move.
    Cooperative,
}
