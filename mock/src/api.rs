//! The requests that are served, and at which versions.

use std::ops::RangeInclusive;

/// A kind of request, under Kafka's name for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Api {
    /// Writes records.
    Produce = 0,
    /// Reads records.
    Fetch = 1,
    /// Finds the start or end of a log, or an offset by its time.
    ListOffsets = 2,
    /// Describes brokers, topics and leaders.
    Metadata = 3,
    /// Stores a group's offsets.
    OffsetCommit = 8,
    /// Reads a group's offsets.
    OffsetFetch = 9,
    /// Finds the broker in charge of a group or a transactional id.
    FindCoordinator = 10,
    /// Enters a classic group, or its next generation.
    JoinGroup = 11,
    /// Keeps a member of a classic group alive.
    Heartbeat = 12,
    /// Leaves a classic group.
    LeaveGroup = 13,
    /// Hands out the assignment of a classic group.
    SyncGroup = 14,
    /// Describes classic groups.
    DescribeGroups = 15,
    /// Lists the groups that a broker coordinates.
    ListGroups = 16,
    /// Lists the versions that a broker serves.
    ApiVersions = 18,
    /// Creates topics.
    CreateTopics = 19,
    /// Deletes topics.
    DeleteTopics = 20,
    /// Moves the start of a log forward.
    DeleteRecords = 21,
    /// Gives a producer its id, and fences earlier holders of its transactional id.
    InitProducerId = 22,
    /// Finds where a leader epoch ended, to detect truncation.
    OffsetForLeaderEpoch = 23,
    /// Adds partitions to a transaction, before KIP-890.
    AddPartitionsToTxn = 24,
    /// Adds a group to a transaction, before KIP-890.
    AddOffsetsToTxn = 25,
    /// Commits or aborts a transaction.
    EndTxn = 26,
    /// Stores a group's offsets as part of a transaction.
    TxnOffsetCommit = 28,
    /// Reads the settings of topics and brokers.
    DescribeConfigs = 32,
    /// Replaces the settings of topics and brokers.
    AlterConfigs = 33,
    /// Adds partitions to topics.
    CreatePartitions = 37,
    /// Deletes groups.
    DeleteGroups = 42,
    /// Changes the settings of topics and brokers.
    IncrementalAlterConfigs = 44,
    /// Deletes a group's offsets.
    OffsetDelete = 47,
    /// Joins, stays in and leaves a group under KIP-848.
    ConsumerGroupHeartbeat = 68,
    /// Describes groups under KIP-848.
    ConsumerGroupDescribe = 69,
    /// Gives the cluster's id and its brokers.
    DescribeCluster = 60,
    /// Asks which metrics a client is to push (KIP-714).
    GetTelemetrySubscriptions = 71,
    /// Gives a broker a client's metrics.
    PushTelemetry = 72,
}

/// Whose protocol versions the brokers advertise and accept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Versions {
    /// Those of Kafka 4. A later release may move this to a newer Kafka.
    #[default]
    Latest,
    /// Those of Kafka 2.1: no topic ids, flexible encoding, reading from followers, static members
    /// or KIP-848.
    Kafka21,
    /// A set modelled on Azure Event Hubs, which matches no release of Kafka: no fetch sessions
    /// and no leader epochs either.
    EventHubs,
}

const ABSENT: i16 = -1;

/// The oldest version, then the newest of `Latest`, `Kafka21` and `EventHubs`.
const SERVED: &[(Api, i16, [i16; 3])] = &[
    (Api::Produce, 3, [13, 7, 7]),
    (Api::Fetch, 4, [18, 10, 6]),
    (Api::ListOffsets, 1, [10, 4, 3]),
    (Api::Metadata, 0, [13, 7, 5]),
    (Api::OffsetCommit, 2, [10, 6, 3]),
    (Api::OffsetFetch, 1, [10, 5, 3]),
    (Api::FindCoordinator, 0, [6, 2, 1]),
    (Api::JoinGroup, 0, [9, 3, 4]),
    (Api::Heartbeat, 0, [4, 2, 1]),
    (Api::LeaveGroup, 0, [5, 2, 1]),
    (Api::SyncGroup, 0, [5, 2, 1]),
    (Api::DescribeGroups, 0, [6, 2, 1]),
    (Api::ListGroups, 0, [5, 2, 1]),
    (Api::ApiVersions, 0, [4, 2, 1]),
    (Api::CreateTopics, 2, [7, 3, 2]),
    (Api::DeleteTopics, 1, [6, 3, 1]),
    (Api::DeleteRecords, 0, [2, 1, ABSENT]),
    (Api::InitProducerId, 0, [5, 1, 1]),
    (Api::OffsetForLeaderEpoch, 2, [4, 2, ABSENT]),
    (Api::AddPartitionsToTxn, 0, [3, 1, ABSENT]),
    (Api::AddOffsetsToTxn, 0, [4, 1, ABSENT]),
    (Api::EndTxn, 0, [5, 1, ABSENT]),
    (Api::TxnOffsetCommit, 0, [6, 2, ABSENT]),
    (Api::DescribeConfigs, 1, [4, 2, ABSENT]),
    (Api::AlterConfigs, 0, [2, 1, ABSENT]),
    (Api::CreatePartitions, 0, [3, 1, ABSENT]),
    (Api::DeleteGroups, 0, [2, 1, ABSENT]),
    (Api::IncrementalAlterConfigs, 0, [1, ABSENT, ABSENT]),
    (Api::OffsetDelete, 0, [0, ABSENT, ABSENT]),
    (Api::DescribeCluster, 0, [2, ABSENT, ABSENT]),
    (Api::ConsumerGroupHeartbeat, 0, [1, ABSENT, ABSENT]),
    (Api::ConsumerGroupDescribe, 0, [1, ABSENT, ABSENT]),
    (Api::GetTelemetrySubscriptions, 0, [0, ABSENT, ABSENT]),
    (Api::PushTelemetry, 0, [0, ABSENT, ABSENT]),
];

impl Api {
    /// The request with this number in Kafka's protocol, if it is one that is served.
    pub fn from_key(key: i16) -> Option<Self> {
        SERVED.iter().map(|&(api, ..)| api).find(|api| *api as i16 == key)
    }
}

impl Versions {
    pub(crate) fn served(self) -> impl Iterator<Item = (Api, RangeInclusive<i16>)> {
        SERVED
            .iter()
            .map(move |&(api, oldest, newest)| (api, oldest..=newest[self as usize]))
            .filter(|(_, versions)| !versions.is_empty())
    }
}
