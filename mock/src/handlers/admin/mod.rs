//! The requests of administrators. As under KRaft, any broker serves those for the controller.

mod acls;
mod configs;
mod create_topics;
mod delete_topics;
mod describe_cluster;
mod describe_groups;
mod describe_topic_partitions;
mod features;
mod groups;
mod log_dirs;
pub(super) mod operations;
mod partitions;
mod producers;
mod quorum;
mod quotas;
mod replicas;
mod scram;
mod share_groups;
mod share_offsets;
mod tokens;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::TopicName;

use super::topic_name;
use crate::state::topics::Topics;

/// Gathers the items of each topic, and sorts the topics.
fn by_topic<'a, T>(
    items: impl IntoIterator<Item = (&'a str, T)>,
) -> impl Iterator<Item = (TopicName, Vec<T>)> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for (topic, item) in items {
        topics.entry(topic).or_default().push(item);
    }
    topics.into_iter().map(|(topic, items)| (topic_name(topic), items))
}

/// Those of the named partitions that exist, each once. `None` stands for all.
fn existing<'a>(
    topics: &'a Topics,
    named: Option<&'a [(String, i32)]>,
) -> BTreeSet<(&'a str, i32)> {
    let Some(named) = named else {
        let all = topics.iter().flat_map(|(name, topic)| {
            (0..topic.partitions.len() as i32).map(move |index| (name.as_str(), index))
        });
        return all.collect();
    };
    let named = named.iter().map(|(topic, index)| (topic.as_str(), *index));
    named.filter(|&(topic, index)| topics.partition(topic, index).is_ok()).collect()
}

/// The items that occur more than once.
fn repeated<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| !seen.insert(item.clone())).collect()
}
