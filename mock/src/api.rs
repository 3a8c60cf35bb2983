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
    /// Writes a marker to partitions, as an administrator does to abort a hanging transaction.
    WriteTxnMarkers = 27,
    /// Lists ACLs, which are stored but not enforced.
    DescribeAcls = 29,
    /// Adds ACLs, which are stored but not enforced.
    CreateAcls = 30,
    /// Deletes the ACLs that match filters.
    DeleteAcls = 31,
    /// Gives the size of each replica on a broker.
    DescribeLogDirs = 35,
    /// Issues a delegation token.
    CreateDelegationToken = 38,
    /// Extends the life of a delegation token.
    RenewDelegationToken = 39,
    /// Ends or shortens the life of a delegation token.
    ExpireDelegationToken = 40,
    /// Lists delegation tokens.
    DescribeDelegationToken = 41,
    /// Gives partitions their preferred leader, or any leader if they have none.
    ElectLeaders = 43,
    /// Moves partitions to other brokers, or cancels that.
    AlterPartitionReassignments = 45,
    /// Lists the reassignments that are in progress.
    ListPartitionReassignments = 46,
    /// Lists quotas, which are stored but not enforced.
    DescribeClientQuotas = 48,
    /// Sets and removes quotas, which are stored but not enforced.
    AlterClientQuotas = 49,
    /// Lists the users that have SCRAM credentials.
    DescribeUserScramCredentials = 50,
    /// Sets and deletes SCRAM credentials.
    AlterUserScramCredentials = 51,
    /// Describes the controllers' quorum, in which every broker votes.
    DescribeQuorum = 55,
    /// Changes the levels of features, such as `transaction.version`.
    UpdateFeatures = 57,
    /// Lists the producers that have written to partitions.
    DescribeProducers = 61,
    /// Describes transactional ids.
    DescribeTransactions = 65,
    /// Lists the transactional ids that a broker coordinates.
    ListTransactions = 66,
    /// Lists the topics, brokers and other things that have settings.
    ListConfigResources = 74,
    /// Describes topics, a page of partitions at a time.
    DescribeTopicPartitions = 75,
    /// Joins, stays in and leaves a share group.
    ShareGroupHeartbeat = 76,
    /// Describes share groups.
    ShareGroupDescribe = 77,
    /// Acquires records for a member of a share group, and may acknowledge others.
    ShareFetch = 78,
    /// Accepts, releases or rejects acquired records, or renews their locks.
    ShareAcknowledge = 79,
    /// Reads the start offsets and the lag of share groups.
    DescribeShareGroupOffsets = 90,
    /// Moves the start offsets of an empty share group.
    AlterShareGroupOffsets = 91,
    /// Deletes an empty share group's state for some topics.
    DeleteShareGroupOffsets = 92,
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
    /// Those of Kafka 4.1 with share groups turned on: no strict limit on a share fetch's records,
    /// no renewal of locks, no lag and no dead letters. Commits name their topics.
    Kafka41,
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
    (Api::WriteTxnMarkers, 1, [1, ABSENT, ABSENT]),
    (Api::DescribeAcls, 1, [3, 1, ABSENT]),
    (Api::CreateAcls, 1, [3, 1, ABSENT]),
    (Api::DeleteAcls, 1, [3, 1, ABSENT]),
    (Api::DescribeLogDirs, 1, [4, 1, ABSENT]),
    (Api::CreateDelegationToken, 1, [3, 1, ABSENT]),
    (Api::RenewDelegationToken, 1, [2, 1, ABSENT]),
    (Api::ExpireDelegationToken, 1, [2, 1, ABSENT]),
    (Api::DescribeDelegationToken, 1, [3, 1, ABSENT]),
    (Api::ElectLeaders, 0, [2, ABSENT, ABSENT]),
    (Api::AlterPartitionReassignments, 0, [1, ABSENT, ABSENT]),
    (Api::ListPartitionReassignments, 0, [0, ABSENT, ABSENT]),
    (Api::DescribeClientQuotas, 0, [1, ABSENT, ABSENT]),
    (Api::AlterClientQuotas, 0, [1, ABSENT, ABSENT]),
    (Api::DescribeUserScramCredentials, 0, [0, ABSENT, ABSENT]),
    (Api::AlterUserScramCredentials, 0, [0, ABSENT, ABSENT]),
    (Api::DescribeQuorum, 0, [2, ABSENT, ABSENT]),
    (Api::UpdateFeatures, 0, [2, ABSENT, ABSENT]),
    (Api::DescribeProducers, 0, [0, ABSENT, ABSENT]),
    (Api::DescribeTransactions, 0, [0, ABSENT, ABSENT]),
    (Api::ListTransactions, 0, [2, ABSENT, ABSENT]),
    (Api::ListConfigResources, 0, [1, ABSENT, ABSENT]),
    (Api::DescribeTopicPartitions, 0, [0, ABSENT, ABSENT]),
    (Api::ShareGroupHeartbeat, 1, [1, ABSENT, ABSENT]),
    (Api::ShareGroupDescribe, 1, [1, ABSENT, ABSENT]),
    (Api::ShareFetch, 1, [2, ABSENT, ABSENT]),
    (Api::ShareAcknowledge, 1, [2, ABSENT, ABSENT]),
    (Api::DescribeShareGroupOffsets, 0, [1, ABSENT, ABSENT]),
    (Api::AlterShareGroupOffsets, 0, [0, ABSENT, ABSENT]),
    (Api::DeleteShareGroupOffsets, 0, [0, ABSENT, ABSENT]),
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
            .map(move |&(api, oldest, newest)| (api, oldest..=self.newest(api, newest)))
            .filter(|(_, versions)| !versions.is_empty())
    }

    fn newest(self, api: Api, [latest, kafka_21, event_hubs]: [i16; 3]) -> i16 {
        match (self, api) {
            (Self::Kafka21, _) => kafka_21,
            (Self::EventHubs, _) => event_hubs,
            (Self::Kafka41, Api::OffsetCommit | Api::OffsetFetch) => 9,
            (Self::Kafka41, Api::TxnOffsetCommit) => 5,
            (Self::Kafka41, Api::ShareFetch | Api::ShareAcknowledge) => 1,
            (Self::Kafka41, Api::DescribeShareGroupOffsets) => 0,
            (Self::Kafka41 | Self::Latest, _) => latest,
        }
    }
}
