//! Finding out for sure that a topic has been deleted.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use gracchus_protocol::messages::metadata::{MetadataRequest, TopicMetadata};
use gracchus_protocol::{ErrorCode, TopicId};

use super::metadata::Topics;
use super::router::Router;
use crate::{Result, TopicPartition};

impl Router {
    /// Keeps those of `partitions` that no running broker knows. Each has the id of its topic, if the
    /// cluster has ids. It makes one attempt.
    ///
    /// One broker's denial proves nothing, since it may not have heard of a new topic yet. But the
    /// leader that a partition was read from has heard of it.
    pub(crate) async fn keep_deleted(
        &self,
        partitions: &mut BTreeMap<TopicPartition, Option<TopicId>>,
    ) -> Result<()> {
        let topics: Topics = partitions.keys().map(|partition| partition.topic.clone()).collect();
        let (request, cluster) =
            (MetadataRequest::of(topics), self.describe(Some(Topics::new())).await?);
        let mut asking = Vec::new();
        for (_, broker) in cluster.brokers() {
            asking.push(async { self.shared_link(broker).call(broker, &request).await });
        }
        for response in try_join_all(asking).await? {
            let described = BTreeMap::from_iter(response.topics.iter().map(|it| (&it.name, it)));
            partitions.retain(|partition, id| {
                described.get(&partition.topic).is_some_and(|topic| denies(topic, partition, *id))
            });
        }
        Ok(())
    }
}

fn denies(topic: &TopicMetadata, partition: &TopicPartition, id: Option<TopicId>) -> bool {
    match (topic.error, id.zip(topic.id)) {
        (Some(code), _) => code == ErrorCode::UnknownTopicOrPartition,
        (None, Some((ours, theirs))) => ours != theirs,
        (None, None) => partition.partition as usize >= topic.partitions.len(),
    }
}
