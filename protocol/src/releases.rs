//! Which release of Kafka first served a version of a request.

use crate::ApiKey::{self, *};

/// The versions that a request may need and that Kafka 2.1 lacks, from old to new for each request.
const FIRST_SERVED: &[(ApiKey, i16, &str)] = &[
    (AlterClientQuotas, 0, "2.6"),
    (AlterPartitionReassignments, 0, "2.4"),
    (AlterPartitionReassignments, 1, "4.1"),
    (AlterShareGroupOffsets, 0, "4.1"),
    (AlterUserScramCredentials, 0, "2.7"),
    (ApiVersions, 3, "2.4"),
    (ConsumerGroupDescribe, 0, "4.0"),
    (ConsumerGroupHeartbeat, 0, "4.0"),
    (CreateAcls, 3, "3.3"),
    (CreateDelegationToken, 3, "3.3"),
    (CreateTopics, 4, "2.4"),
    (DeleteAcls, 3, "3.3"),
    (DeleteShareGroupOffsets, 0, "4.1"),
    (DeleteTopics, 6, "2.8"),
    (DescribeAcls, 3, "3.3"),
    (DescribeClientQuotas, 0, "2.6"),
    (DescribeCluster, 0, "2.8"),
    (DescribeCluster, 2, "4.0"),
    (DescribeConfigs, 3, "2.6"),
    (DescribeGroups, 3, "2.3"),
    (DescribeProducers, 0, "2.8"),
    (DescribeQuorum, 0, "3.3, in KRaft mode"),
    (DescribeShareGroupOffsets, 0, "4.1"),
    (DescribeShareGroupOffsets, 1, "4.2"),
    (DescribeTopicPartitions, 0, "3.8, in KRaft mode"),
    (DescribeTransactions, 0, "3.0"),
    (DescribeUserScramCredentials, 0, "2.7"),
    (ElectLeaders, 0, "2.2"),
    (ElectLeaders, 1, "2.4"),
    (IncrementalAlterConfigs, 0, "2.3"),
    (JoinGroup, 5, "2.3"),
    (LeaveGroup, 3, "2.4"),
    (ListConfigResources, 0, "3.7"),
    (ListConfigResources, 1, "4.1"),
    (ListGroups, 4, "2.6"),
    (ListGroups, 5, "3.8"),
    (ListOffsets, 7, "3.0"),
    (ListOffsets, 8, "3.5"),
    (ListOffsets, 9, "3.9"),
    (ListOffsets, 11, "4.2"),
    (ListPartitionReassignments, 0, "2.4"),
    (ListTransactions, 0, "3.0"),
    (ListTransactions, 1, "3.8"),
    (ListTransactions, 2, "4.1"),
    (Metadata, 8, "2.3"),
    (Metadata, 10, "2.8"),
    (OffsetDelete, 0, "2.4"),
    (OffsetFetch, 7, "2.5"),
    (OffsetFetch, 8, "3.0"),
    (ShareAcknowledge, 1, "4.1"),
    (ShareAcknowledge, 2, "4.2"),
    (ShareFetch, 1, "4.1"),
    (ShareGroupDescribe, 1, "4.1"),
    (ShareGroupHeartbeat, 1, "4.1"),
    (TxnOffsetCommit, 3, "2.5"),
    (UnregisterBroker, 0, "3.3, in KRaft mode"),
    (UpdateFeatures, 0, "2.7"),
    (UpdateFeatures, 1, "3.3"),
];

/// The release that a cluster needs for this version of a request, unless Kafka 2.1 has it.
pub fn first_release(api: ApiKey, version: i16) -> Option<&'static str> {
    let mut rows = FIRST_SERVED.iter();
    rows.rfind(|(key, since, _)| *key == api && *since <= version).map(|(.., release)| *release)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_row_that_a_version_has_reached_counts() {
        let releases = [0, 7, 10, 11].map(|version| first_release(ListOffsets, version));
        assert_eq!(releases, [None, Some("3.0"), Some("3.9"), Some("4.2")]);
        assert!(FIRST_SERVED.windows(2).all(|two| two[0].0 != two[1].0 || two[0].1 < two[1].1));
    }
}
