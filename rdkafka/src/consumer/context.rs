//! The callbacks of a consumer.

use std::time::Duration;

use super::{BaseConsumer, Consumer, RebalanceProtocol};
use crate::client::ClientContext;
use crate::error::{KafkaError, KafkaResult};
use crate::topic_partition_list::TopicPartitionList;
use crate::types::RDKafkaRespErr;
use crate::util::Timeout;

/// One step of a rebalance.
#[derive(Clone, Debug)]
pub enum Rebalance<'a> {
    /// The group gives the consumer these partitions.
    Assign(&'a TopicPartitionList),
    /// The group takes these partitions back, or they are
    /// [lost](Consumer::assignment_lost) already.
    Revoke(&'a TopicPartitionList),
    /// The step is neither, so the consumer gives up its partitions.
    Error(KafkaError),
}

/// A consumer's callbacks. They run inside a poll, on its thread, and may call the consumer.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::ClientContext;
/// use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
///
/// struct CommitBeforeHandover;
///
/// impl ClientContext for CommitBeforeHandover {}
///
/// impl ConsumerContext for CommitBeforeHandover {
///     fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
///         if let Rebalance::Revoke(_) = rebalance {
///             println!("{:?}", consumer.commit_consumer_state(CommitMode::Sync));
///         }
///     }
/// }
/// ```
pub trait ConsumerContext: ClientContext + Sized {
    /// Carries out a step of a rebalance: it calls [`pre_rebalance`](Self::pre_rebalance), changes
    /// the assignment, and calls [`post_rebalance`](Self::post_rebalance).
    ///
    /// If you override it, you must change the assignment yourself. The group waits for that, and
    /// for this call to return.
    fn rebalance(
        &self,
        base_consumer: &BaseConsumer<Self>,
        err: RDKafkaRespErr,
        tpl: &mut TopicPartitionList,
    ) {
        let step = match err {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => Rebalance::Assign(tpl),
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__REVOKE_PARTITIONS => Rebalance::Revoke(tpl),
            other => Rebalance::Error(KafkaError::Rebalance(other.into())),
        };
        self.pre_rebalance(base_consumer, &step);
        let is_incremental = base_consumer.rebalance_protocol() == RebalanceProtocol::Cooperative;
        // The consumer logs a change that it refuses.
        let _ = match (&step, is_incremental) {
            (Rebalance::Assign(_), true) => base_consumer.incremental_assign(tpl),
            (Rebalance::Assign(_), false) => base_consumer.assign(tpl),
            (_, true) => base_consumer.incremental_unassign(tpl),
            (_, false) => base_consumer.unassign(),
        };
        self.post_rebalance(base_consumer, &step);
    }

    /// Runs before the assignment changes. Partitions that are being revoked can still be
    /// committed, and an offset that is set in the list of new ones is where reading starts.
    #[allow(unused_variables)]
    fn pre_rebalance(&self, base_consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {}

    /// Runs after the assignment has changed.
    #[allow(unused_variables)]
    fn post_rebalance(&self, base_consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {}

    /// Is told the result of each automatic commit.
    #[allow(unused_variables)]
    fn commit_callback(&self, result: KafkaResult<()>, offsets: &TopicPartitionList) {}

    /// The longest that a waiting poll may leave a callback unserved. It is never asked, since a
    /// poll is woken as soon as a callback is due.
    fn main_queue_min_poll_interval(&self) -> Timeout {
        Duration::from_secs(1).into()
    }
}

/// The context of a consumer that was given none. It only logs.
#[derive(Clone, Debug, Default)]
pub struct DefaultConsumerContext;

impl ClientContext for DefaultConsumerContext {}

impl ConsumerContext for DefaultConsumerContext {}
