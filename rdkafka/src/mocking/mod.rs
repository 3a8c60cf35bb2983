//! A cluster inside the process, for tests. See [`MockCluster`].

mod owned;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use gracchus_mock::Api;
pub(crate) use owned::Owned;

use crate::admin::without_nul;
use crate::client::{Client, ClientContext};
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::producer::DefaultProducerContext;
use crate::types::{RDKafkaApiKey, RDKafkaRespErr};

/// As a broker's id, this stands for all brokers or for none.
const NO_ID: i32 = -1;

/// Brokers on loopback ports, with ids from 1, which stop when this is dropped.
///
/// A topic is created on first use, with four partitions. A method that is given a partition of a
/// topic that does not exist creates the topic with just enough of them.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::mocking::MockCluster;
/// use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
///
/// let cluster = MockCluster::new(3)?;
/// cluster.create_topic("orders", 6, 3)?;
/// let failure = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS;
/// cluster.request_errors(RDKafkaApiKey::Produce, &[failure]);
/// println!("connect to {}", cluster.bootstrap_servers());
/// # Ok::<(), rdkafka::error::KafkaError>(())
/// ```
pub struct MockCluster<'c, C: ClientContext> {
    mock: Owned,
    client: PhantomData<&'c Client<C>>,
}

crate::runtime::unwind_safe!(Owned);

/// Something that has a coordinator.
#[derive(Debug)]
pub enum MockCoordinator {
    /// A transactional id.
    Transaction(String),
    /// A group, by id.
    Group(String),
}

impl<C: ClientContext> Client<C> {
    /// The cluster that `test.mock.num.brokers` has started for this client, if it is set.
    pub fn mock_cluster(&self) -> Option<MockCluster<'_, C>> {
        self.core().mock.clone().map(|mock| MockCluster { mock, client: PhantomData })
    }
}

impl MockCluster<'static, DefaultProducerContext> {
    /// Starts so many brokers, from 1 to 10,000.
    pub fn new(broker_count: i32) -> KafkaResult<Self> {
        let mock = Owned::start(broker_count.try_into().unwrap_or(0))?;
        Ok(Self { mock, client: PhantomData })
    }
}

impl<C: ClientContext> MockCluster<'_, C> {
    /// The value for `bootstrap.servers`.
    pub fn bootstrap_servers(&self) -> String {
        self.mock.bootstrap()
    }

    /// Drops the errors that are still queued for a kind of request.
    pub fn clear_request_errors(&self, api_key: RDKafkaApiKey) {
        api_of(api_key).into_iter().for_each(|api| self.mock.clear_errors(api));
    }

    /// Queues errors, of which each fails the next request of a kind to any broker. `NO_ERROR`
    /// lets a request pass, and `_TRANSPORT` closes its connection.
    pub fn request_errors(&self, api_key: RDKafkaApiKey, errors: &[RDKafkaRespErr]) {
        api_of(api_key).into_iter().for_each(|api| self.mock.queue_errors(api, errors));
    }

    /// Has metadata give an error for a topic, until this is called with `NO_ERROR`.
    pub fn topic_error(&self, topic: &str, error: RDKafkaRespErr) -> KafkaResult<()> {
        self.mock.ensure_topic(&without_nul(topic)?, owned::DEFAULT_PARTITIONS)?;
        self.mock.set_topic_error(topic, Some(error as i16).filter(|code| *code != 0));
        Ok(())
    }

    /// Creates a topic. The replication factor may be above the number of brokers.
    pub fn create_topic(
        &self,
        topic: &str,
        partition_count: i32,
        replication_factor: i32,
    ) -> KafkaResult<()> {
        self.mock.create(&without_nul(topic)?, partition_count)?;
        self.mock.set_replication(topic, replication_factor.try_into().unwrap_or(0));
        if replication_factor < 1 {
            (0..partition_count).for_each(|partition| self.mock.remove_leader(topic, partition));
        }
        Ok(())
    }

    /// Gives a partition a new leader, or leaves it with none.
    pub fn partition_leader(
        &self,
        topic: &str,
        partition: i32,
        broker_id: Option<i32>,
    ) -> KafkaResult<()> {
        self.ensure_partition(topic, partition)?;
        match broker_id.unwrap_or(NO_ID) {
            NO_ID => self.mock.remove_leader(topic, partition),
            id => self.mock.move_leader(topic, partition, self.mock.broker(id)?),
        }
        Ok(())
    }

    /// Has a partition's leader send consumers to another broker, or with -1 to none.
    pub fn partition_follower(
        &self,
        topic: &str,
        partition: i32,
        broker_id: i32,
    ) -> KafkaResult<()> {
        self.ensure_partition(topic, partition)?;
        self.mock.set_follower(topic, partition, Some(broker_id).filter(|id| *id >= 0));
        Ok(())
    }

    /// Says where the log starts and ends on that follower. With `None`, it is as on the leader.
    pub fn follower_watermarks(
        &self,
        topic: &str,
        partition: i32,
        low_watermark: Option<i64>,
        high_watermark: Option<i64>,
    ) -> KafkaResult<()> {
        self.ensure_partition(topic, partition)?;
        let [low, high] = [low_watermark, high_watermark].map(|it| it.filter(|it| *it >= 0));
        self.mock.set_follower_bounds(topic, partition, low, high);
        Ok(())
    }

    /// Cuts off a broker, or with -1 all of them. Its partitions and groups do not move.
    pub fn broker_down(&self, broker_id: i32) -> KafkaResult<()> {
        self.for_brokers(broker_id, |id| self.mock.isolate_broker(id))
    }

    /// Brings back a broker, or with -1 all of them.
    pub fn broker_up(&self, broker_id: i32) -> KafkaResult<()> {
        self.for_brokers(broker_id, |id| self.mock.reconnect_broker(id))
    }

    /// Delays every answer of a broker, or with -1 of all of them.
    pub fn broker_round_trip_time(&self, broker_id: i32, delay: Duration) -> KafkaResult<()> {
        self.for_brokers(broker_id, |id| self.mock.set_round_trip_time(id, delay))
    }

    /// Puts a broker in a rack, or with -1 all of them.
    pub fn broker_rack(&self, broker_id: i32, rack: &str) -> KafkaResult<()> {
        let rack = without_nul(rack)?;
        self.for_brokers(broker_id, |id| self.mock.set_rack(id, &rack))
    }

    /// Puts a broker in charge of a group or a transactional id. A group and an id of the same
    /// name share their coordinator.
    pub fn coordinator(&self, coordinator: MockCoordinator, broker_id: i32) -> KafkaResult<()> {
        let (MockCoordinator::Group(key) | MockCoordinator::Transaction(key)) = coordinator;
        self.mock.move_coordinator(&without_nul(&key)?, self.mock.broker(broker_id)?);
        Ok(())
    }

    /// Serves only these versions of a kind of request, or without a maximum none at all.
    pub fn apiversion(
        &self,
        api_key: RDKafkaApiKey,
        min_version: Option<i16>,
        max_version: Option<i16>,
    ) -> KafkaResult<()> {
        if let Some(api) = api_of(api_key) {
            self.mock.limit_versions(api, min_version.unwrap_or(0)..=max_version.unwrap_or(-1));
        }
        Ok(())
    }

    fn ensure_partition(&self, topic: &str, partition: i32) -> KafkaResult<()> {
        let name = without_nul(topic)?;
        if partition >= 0
            && partition < self.mock.ensure_topic(&name, partition.saturating_add(1))?
        {
            return Ok(());
        }
        Err(KafkaError::MockCluster(RDKafkaErrorCode::UnknownTopicOrPartition))
    }

    fn for_brokers(&self, id: i32, change: impl Fn(i32)) -> KafkaResult<()> {
        match id {
            NO_ID => self.mock.brokers().for_each(change),
            _ => change(self.mock.broker(id)?),
        }
        Ok(())
    }
}

impl<C: ClientContext> fmt::Debug for MockCluster<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MockCluster").field("bootstrap", &self.mock.bootstrap()).finish()
    }
}

/// `None` for a request that the brokers do not serve, and that no client will therefore send.
fn api_of(key: RDKafkaApiKey) -> Option<Api> {
    Api::from_key(key.into())
}
