//! Like Kafka's simple assignor, this has members share partitions only if they outnumber them.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::groups::consumer::Partitions;

/// Each subscription has the number of partitions of each of its topics.
pub(super) fn assign(subscriptions: &[&BTreeMap<Uuid, i32>]) -> Vec<Partitions> {
    let are_alike = subscriptions.windows(2).all(|pair| pair[0] == pair[1]);
    // Members with the same topics are spread over all of them, and others over each topic.
    let mut pools = BTreeMap::<_, (Partitions, Vec<usize>)>::new();
    for (member, topics) in subscriptions.iter().enumerate() {
        for (&topic, &count) in *topics {
            let (partitions, members) = pools.entry((!are_alike).then_some(topic)).or_default();
            partitions.extend((0..count).map(|index| (topic, index)));
            if members.last() != Some(&member) {
                members.push(member);
            }
        }
    }
    let mut targets = vec![Partitions::new(); subscriptions.len()];
    for (partitions, members) in pools.values() {
        // Every partition gets the same number of members.
        let places = members.len().next_multiple_of(partitions.len().max(1));
        for (partition, member) in
            partitions.iter().cycle().zip(members.iter().cycle()).take(places)
        {
            targets[*member].insert(*partition);
        }
    }
    targets
}
