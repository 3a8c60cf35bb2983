//! The controllers of a KRaft cluster, and the brokers that are registered with them.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use gracchus_protocol::messages::admin::{
    self as wire, DescribeQuorumRequest, QuorumNode, QuorumPartition, QuorumReplica,
    UnregisterBrokerRequest, WantedQuorum,
};
use gracchus_protocol::{ApiKey, ErrorCode, TopicId};

use super::check_broker_id;
use crate::Result;
use crate::admin::{Admin, Results};
use crate::cluster::{Destination, Target, policy};

const METADATA_TOPIC: &str = "__cluster_metadata";

/// The nodes that copy the metadata log, as its leader sees them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QuorumInfo {
    leader: Option<i32>,
    leader_epoch: i32,
    high_watermark: i64,
    voters: Vec<QuorumMember>,
    observers: Vec<QuorumMember>,
}

impl QuorumInfo {
    /// The id of the active controller, unless there is none just now. It need not be a broker.
    pub fn leader(&self) -> Option<i32> {
        self.leader
    }

    /// A number that rises with each election among the controllers.
    pub fn leader_epoch(&self) -> i32 {
        self.leader_epoch
    }

    /// The offset up to which most voters have the log.
    pub fn high_watermark(&self) -> i64 {
        self.high_watermark
    }

    /// The controllers, with the leader among them, by id.
    pub fn voters(&self) -> &[QuorumMember] {
        &self.voters
    }

    /// The nodes that only read the log, such as brokers that are not controllers, by id.
    pub fn observers(&self) -> &[QuorumMember] {
        &self.observers
    }
}

/// A node that copies the metadata log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QuorumMember {
    replica: QuorumReplica,
    listeners: Vec<QuorumListener>,
}

impl QuorumMember {
    /// Its node id.
    pub fn id(&self) -> i32 {
        self.replica.replica_id
    }

    /// The id of its metadata directory, which the voters of a static quorum lack.
    pub fn directory_id(&self) -> Option<u128> {
        self.replica.directory_id.map(TopicId::get)
    }

    /// Where its copy of the log ends, if the leader knows.
    pub fn log_end_offset(&self) -> Option<i64> {
        self.replica.log_end_offset
    }

    /// When it last fetched, in milliseconds since the epoch on the leader's clock.
    pub fn last_fetch_timestamp(&self) -> Option<i64> {
        self.replica.last_fetch_timestamp
    }

    /// When it last had the whole log, likewise.
    pub fn last_caught_up_timestamp(&self) -> Option<i64> {
        self.replica.last_caught_up_timestamp
    }

    /// Where a voter listens. Kafka tells this from 3.9 on.
    pub fn listeners(&self) -> &[QuorumListener] {
        &self.listeners
    }
}

/// An address of a controller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QuorumListener(wire::QuorumListener);

impl QuorumListener {
    /// Its name among `controller.listener.names`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its host.
    pub fn host(&self) -> &str {
        &self.0.host
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.0.port
    }
}

/// These need Kafka 3.3 in KRaft mode.
impl Admin {
    /// Describes the quorum of controllers. Cancelling it changes nothing.
    pub async fn describe_metadata_quorum(&self) -> Result<QuorumInfo> {
        self.call("describing the quorum").one(Target::AnyBroker, describe_quorum).await
    }

    /// Makes the cluster forget brokers that are gone for good, with a request for each. It moves
    /// none of their replicas. Kafka does not check that a broker has stopped, and one that runs
    /// stays out of the cluster until it is restarted. If it is cancelled, any of them may have been
    /// forgotten.
    ///
    /// A request whose answer was lost is repeated, and an unknown id then counts as success.
    pub async fn unregister_brokers(&self, ids: impl IntoIterator<Item = i32>) -> Results<i32> {
        let ids = BTreeSet::from_iter(ids);
        let outcomes = join_all(Vec::from_iter(ids.iter().map(|id| self.unregister(*id)))).await;
        Results(ids.into_iter().zip(outcomes).collect())
    }

    async fn unregister(&self, broker_id: i32) -> Result<()> {
        check_broker_id(broker_id)?;
        let call = self.change("unregistering a broker").one(Target::Controller, |to| async move {
            let answer = to.send(&UnregisterBrokerRequest { broker_id }).await?;
            match answer.error {
                Some(ErrorCode::BrokerIdNotRegistered) if to.is_repeat() => Ok(()),
                error => to.outcome(ApiKey::UnregisterBroker, error, answer.message),
            }
        });
        call.await
    }
}

async fn describe_quorum(to: Destination<'_>) -> Result<QuorumInfo> {
    const API: ApiKey = ApiKey::DescribeQuorum;
    let partitions = vec![QuorumPartition { partition: 0 }];
    let topics = vec![WantedQuorum { topic_name: METADATA_TOPIC.into(), partitions }];
    let answer = to.send(&DescribeQuorumRequest { topics }).await?;
    to.outcome(API, answer.error, answer.message)?;
    let quorum = answer.topics.into_iter().flat_map(|topic| topic.partitions).next();
    let quorum = quorum.ok_or_else(|| policy::omission(API))?;
    to.outcome(API, quorum.error, quorum.message)?;
    Ok(QuorumInfo {
        leader: quorum.leader,
        leader_epoch: quorum.leader_epoch,
        high_watermark: quorum.high_watermark,
        voters: members(quorum.current_voters, answer.nodes),
        observers: members(quorum.observers, Vec::new()),
    })
}

fn members(replicas: Vec<QuorumReplica>, nodes: Vec<QuorumNode>) -> Vec<QuorumMember> {
    let mut listeners = BTreeMap::from_iter(nodes.into_iter().map(|it| (it.node_id, it.listeners)));
    let mut members = Vec::from_iter(replicas.into_iter().map(|replica| {
        let listeners = listeners.remove(&replica.replica_id).unwrap_or_default();
        QuorumMember { replica, listeners: listeners.into_iter().map(QuorumListener).collect() }
    }));
    members.sort_by_key(QuorumMember::id);
    members
}
