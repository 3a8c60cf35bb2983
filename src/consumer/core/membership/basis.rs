//! The metadata that a classic group's leader made its assignment from.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::assignor::Racks;
use crate::cluster::{Metadata, Topics};

/// Only the leader can notice that an assignment no longer fits the cluster.
pub struct Basis {
    /// The topics of all members.
    topics: Topics,
    partition_counts: BTreeMap<Arc<str>, i32>,
    metadata: Arc<Metadata>,
    /// Whether a member has a rack. Otherwise it does not matter where replicas are.
    watches_racks: bool,
    /// The latest metadata that was found to fit, which need not be compared again.
    last_checked: Arc<Metadata>,
}

impl Basis {
    pub fn new(topics: Topics, metadata: Arc<Metadata>, watches_racks: bool) -> Self {
        let partition_counts = partition_counts(&topics, &metadata);
        Self { topics, partition_counts, last_checked: metadata.clone(), metadata, watches_racks }
    }

    pub fn topics(&self) -> &Topics {
        &self.topics
    }

    pub fn partition_counts(&self) -> &BTreeMap<Arc<str>, i32> {
        &self.partition_counts
    }

    /// The racks of a topic's partitions, by number. It is empty if no broker has a rack.
    pub fn racks(&self, topic: &str) -> Vec<Racks> {
        if !self.metadata.has_racks() {
            return Vec::new();
        }
        let racks = |brokers: &[i32]| {
            let mut racks =
                Racks::from_iter(brokers.iter().filter_map(|&id| self.metadata.rack(id).cloned()));
            racks.sort_unstable();
            racks.dedup();
            racks
        };
        self.metadata.replicas(topic).map(racks).collect()
    }

    pub fn is_outdated(&mut self, latest: &Arc<Metadata>) -> bool {
        if Arc::ptr_eq(latest, &self.last_checked) {
            return false;
        }
        let is_outdated = partition_counts(&self.topics, latest) != self.partition_counts
            || (self.watches_racks && self.have_racks_changed(latest));
        if !is_outdated {
            self.last_checked = latest.clone();
        }
        is_outdated
    }

    fn have_racks_changed(&self, latest: &Metadata) -> bool {
        self.partition_counts.keys().any(|topic| {
            self.metadata.replicas(topic).zip(latest.replicas(topic)).any(|(then, now)| {
                let (then, now) = ((&*self.metadata, then), (latest, now));
                has_a_rack_more(then, now) || has_a_rack_more(now, then)
            })
        })
    }
}

/// The brokers that hold a partition, and the metadata that says so.
type Replicas<'a> = (&'a Metadata, &'a [i32]);

/// Whether the partition is in a rack by one account that it is not in by the other. Metadata
/// does not give the rack of a broker that is down, so such a replica is taken to be where it was.
fn has_a_rack_more((one, brokers): Replicas<'_>, (other, others): Replicas<'_>) -> bool {
    brokers.iter().any(|&broker| {
        let Some(rack) = one.rack(broker) else { return false };
        let stands_in =
            |&id: &i32| other.rack(id) == Some(rack) || (id == broker && !other.is_running(id));
        !others.iter().any(stands_in)
    })
}

fn partition_counts(topics: &Topics, metadata: &Metadata) -> BTreeMap<Arc<str>, i32> {
    let existing = metadata.existing_topics().filter(|(name, _)| topics.contains(*name));
    existing.map(|(name, topic)| (name.clone(), topic.partitions.len() as i32)).collect()
}

#[cfg(test)]
mod tests {
    use gracchus_protocol::messages::Endpoint;
    use gracchus_protocol::messages::metadata::{
        MetadataResponse, PartitionMetadata, TopicMetadata,
    };

    use super::*;

    const ALL_UP: &[(i32, &str)] = &[(1, "a"), (2, "b"), (3, "b"), (4, "c")];
    const TWO_DOWN: &[(i32, &str)] = &[(1, "a"), (3, "b"), (4, "c")];

    /// The brokers that are running, and the replicas of the one partition.
    fn metadata(brokers: &[(i32, &str)], replicas: &[i32]) -> Arc<Metadata> {
        let endpoint = |&(id, rack): &(i32, &str)| Endpoint {
            id,
            host: "localhost".into(),
            port: id,
            rack: (!rack.is_empty()).then(|| rack.into()),
        };
        let partition = PartitionMetadata { replica_nodes: replicas.into(), ..Default::default() };
        let topic =
            TopicMetadata { name: "t".into(), partitions: vec![partition], ..Default::default() };
        let brokers = brokers.iter().map(endpoint).collect();
        let response = MetadataResponse { brokers, topics: vec![topic], ..Default::default() };
        Arc::new(Metadata::default().merge(response))
    }

    #[test]
    fn only_a_change_of_a_partitions_racks_outdates_an_assignment() {
        let before = metadata(ALL_UP, &[1, 2]);
        for (what, after, outdates) in [
            ("another order", metadata(ALL_UP, &[2, 1]), false),
            ("a move within a rack", metadata(ALL_UP, &[1, 3]), false),
            ("a second replica in a rack", metadata(ALL_UP, &[1, 2, 3]), false),
            ("a broker down", metadata(TWO_DOWN, &[1, 2]), false),
            ("a move to another rack", metadata(ALL_UP, &[1, 4]), true),
            ("a rack more", metadata(ALL_UP, &[1, 2, 4]), true),
            ("a move while a broker is down", metadata(TWO_DOWN, &[4, 2]), true),
            ("a move off a broker that is down", metadata(TWO_DOWN, &[1]), true),
            ("a broker in another rack", metadata(&[(1, "a"), (2, "c")], &[1, 2]), true),
            ("a broker without its rack", metadata(&[(1, "a"), (2, "")], &[1, 2]), true),
        ] {
            for (from, to) in [(&before, &after), (&after, &before)] {
                let basis = |watches| Basis::new(["t".into()].into(), from.clone(), watches);
                let mut watching = basis(true);
                assert_eq!(
                    [watching.is_outdated(to), watching.is_outdated(to)],
                    [outdates; 2],
                    "{what}"
                );
                assert!(!basis(false).is_outdated(to), "{what}");
            }
        }
    }

    #[test]
    fn a_partitions_racks_are_those_of_its_running_replicas() {
        let basis = Basis::new(["t".into()].into(), metadata(ALL_UP, &[3, 9, 1, 2]), false);
        assert_eq!(basis.racks("t"), [["a", "b"].map(Arc::from)]);
    }
}
