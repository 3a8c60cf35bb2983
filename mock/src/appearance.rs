//! How brokers and topics appear to clients: racks, distances, versions, replicas and followers.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::state::features::TRANSACTION_VERSION;
use crate::{Api, Cluster};

/// How brokers and topics appear to clients.
impl Cluster {
    /// Puts a broker in a rack. A consumer that names this rack is sent to its replicas to read.
    pub fn set_rack(&self, broker: i32, rack: &str) {
        self.shared.change(|state| state.brokers.get_mut(broker).rack = rack.to_owned());
    }

    /// Delays every answer of a broker, whatever [faults](crate::Fault) apply too. A change also
    /// holds for answers that are on their way.
    pub fn set_round_trip_time(&self, broker: i32, time: Duration) {
        self.shared.change(|state| state.brokers.get_mut(broker).round_trip_time = time);
    }

    /// Serves only those of a request's [versions](crate::Versions) that are in this range, or
    /// does not serve it at all if there are none. Clients learn of that when they next connect.
    pub fn limit_versions(&self, api: Api, versions: RangeInclusive<i16>) {
        self.shared.state().version_limits.insert(api, versions);
    }

    /// Changes the level of the feature `transaction.version`, as an upgrade of the cluster does: 2
    /// for KIP-890, or 0 or 1 for the protocol before it. Panics on any other. Clients learn of it
    /// when they next ask for the versions.
    pub fn set_transaction_version(&self, level: i16) {
        assert!(matches!(level, 0..=2), "the transaction version is 0, 1 or 2, not {level}");
        self.shared.state().features.set(TRANSACTION_VERSION, level);
    }

    /// Has metadata give one of the [`codes`](crate::codes) for a topic, until this is called with
    /// `None`. Requests for its partitions are still served.
    pub fn set_topic_error(&self, topic: &str, code: Option<i16>) {
        self.shared.state().topics.expect_topic_mut(topic).error = code;
    }

    /// Has metadata list so many replicas for each partition of a topic, and besides them its
    /// leader and its [follower](Self::set_follower). Every broker still holds all records. This
    /// replaces the replicas that clients have assigned.
    pub fn set_replication(&self, topic: &str, factor: usize) {
        let mut state = self.shared.state();
        let topic = state.topics.expect_topic_mut(topic);
        topic.replication = Some(factor);
        topic.partitions.iter_mut().for_each(|partition| partition.assignment = None);
    }

    /// Has a partition's leader send every consumer to this broker, whatever their racks. The
    /// broker need not exist.
    pub fn set_follower(&self, topic: &str, partition: i32, broker: Option<i32>) {
        self.shared.change(|state| state.topics.expect_mut(topic, partition).follower = broker);
    }

    /// Says where the log starts and ends on the partition's [follower](Self::set_follower), as if
    /// that lagged. With `None`, a bound moves with the leader's again.
    pub fn set_follower_bounds(
        &self,
        topic: &str,
        partition: i32,
        start: Option<i64>,
        end: Option<i64>,
    ) {
        self.shared.change(|state| {
            state.topics.expect_mut(topic, partition).follower_bounds = (start, end);
        });
    }
}
