//! The embedded cluster behind a mock, set up to look like librdkafka's.

use std::ops::{Deref, RangeInclusive};
use std::sync::{Arc, Mutex};

use gracchus_mock::{Api, Cluster, Fault, FaultHandle};

use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::logging::error;
use crate::runtime::{self, lock};
use crate::types::RDKafkaRespErr;

pub(super) const DEFAULT_PARTITIONS: i32 = 4;
const DEFAULT_REPLICATION: usize = 3;
const MOST_BROKERS: usize = 10_000;

/// The cluster stops when the last clone is dropped.
#[derive(Debug, Clone)]
pub(crate) struct Owned(Arc<Running>);

#[derive(Debug)]
struct Running {
    cluster: Cluster,
    brokers: i32,
    /// Each is for one request.
    errors: Mutex<Vec<(Api, FaultHandle)>>,
}

impl Owned {
    pub(crate) fn start(brokers: usize) -> KafkaResult<Self> {
        let fail = |reason: &dyn std::fmt::Display| {
            error!("cannot start a mock cluster: {reason}");
            KafkaError::MockCluster(RDKafkaErrorCode::Fail)
        };
        if !(1..=MOST_BROKERS).contains(&brokers) {
            return Err(fail(&"it must have from 1 to 10,000 brokers"));
        }
        runtime::start()?;
        let builder = Cluster::builder()
            .brokers(brokers)
            .default_partitions(DEFAULT_PARTITIONS)
            .default_replication(DEFAULT_REPLICATION)
            // Programs queue errors for the requests that KIP-890 does away with.
            .transaction_version(1);
        let cluster = runtime::block_on(builder.start()).map_err(|error| fail(&error))?;
        Ok(Self(Arc::new(Running { cluster, brokers: brokers as i32, errors: Mutex::default() })))
    }

    pub(super) fn brokers(&self) -> RangeInclusive<i32> {
        1..=self.0.brokers
    }

    /// Gives `id` back if there is such a broker.
    pub(super) fn broker(&self, id: i32) -> KafkaResult<i32> {
        let absent = KafkaError::MockCluster(RDKafkaErrorCode::BrokerNotAvailable);
        self.brokers().contains(&id).then_some(id).ok_or(absent)
    }

    pub(super) fn create(&self, topic: &str, partitions: i32) -> KafkaResult<()> {
        let created = self.try_create_topic(topic, partitions);
        created.map_err(|code| KafkaError::MockCluster(RDKafkaErrorCode::from_broker(code)))
    }

    /// Creates a topic unless it exists, and gives the number of its partitions.
    pub(super) fn ensure_topic(&self, topic: &str, partitions: i32) -> KafkaResult<i32> {
        let created = self.create(topic, partitions);
        self.partition_count(topic).map_or(created.map(|()| partitions), Ok)
    }

    pub(super) fn queue_errors(&self, api: Api, errors: &[RDKafkaRespErr]) {
        let mut queued = lock(&self.0.errors);
        queued.retain(|(_, fault)| fault.hits() == 0);
        for &error in errors {
            let once = Fault::on(api).times(1);
            let fault = match error {
                RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => once,
                RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT => once.disconnect(),
                // The top level of a fetch's answer is only for errors about its session.
                _ if api == Api::Fetch => once.error(error as i16),
                _ => once.top_level_error(error as i16),
            };
            queued.push((api, self.inject(fault)));
        }
    }

    pub(super) fn clear_errors(&self, api: Api) {
        let mut queued = lock(&self.0.errors);
        queued.extract_if(.., |(of, _)| *of == api).for_each(|(_, fault)| fault.remove());
    }
}

impl Deref for Owned {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.0.cluster
    }
}
