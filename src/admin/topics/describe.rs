//! Describing topics.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::admin::{Cursor, DescribeTopicPartitionsRequest, TopicName};
use gracchus_protocol::messages::metadata::MetadataRequest;
use gracchus_protocol::{ApiKey, Qualified};

use super::{id_targets, unknown_id};
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, Target, Topics};
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result, TopicInfo};

/// The first version of Metadata that gives the ids of topics.
const METADATA_WITH_IDS: i16 = 10;

/// The replicas of a partition that are not in sync, and may still become its leader (KIP-966).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EligibleLeaders {
    eligible: Vec<i32>,
    last_known: Vec<i32>,
}

impl EligibleLeaders {
    /// The ids of the brokers that are known to have every committed record.
    pub fn eligible(&self) -> &[i32] {
        &self.eligible
    }

    /// The ids of the brokers that were eligible until they shut down uncleanly.
    pub fn last_known(&self) -> &[i32] {
        &self.last_known
    }
}

type ByPartition = BTreeMap<i32, EligibleLeaders>;

impl Admin {
    /// Describes topics, and never creates them. Cancelling it changes nothing.
    pub async fn describe_topics(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, TopicInfo> {
        let topics = targets(topics, any_broker_for);
        let describe = |_, names: Vec<String>| async move {
            let names: Topics = names.into_iter().map(Arc::from).collect();
            let metadata = self.router().describe(Some(names.clone())).await?;
            let info = |name| metadata.topic(name).map(|topic| TopicInfo::new(&name.into(), topic));
            Ok(names.iter().map(|name| (name.to_string(), info(name))).collect())
        };
        Results(self.call("describing topics").each(topics, describe).await)
    }

    /// Describes topics by their [ids](TopicInfo::id), which takes Kafka 2.8. A topic that we may
    /// not see counts as unknown. Cancelling it changes nothing.
    pub async fn describe_topics_by_id(
        &self,
        ids: impl IntoIterator<Item = u128>,
    ) -> Results<u128, TopicInfo> {
        let ids = id_targets(ids, Target::AnyBroker);
        let describe = |to, ids| self.describe_by_id(to, ids);
        Results(self.call("describing topics").each(ids, describe).await)
    }

    async fn describe_by_id(
        &self,
        to: Destination<'_>,
        ids: Vec<u128>,
    ) -> Answers<u128, TopicInfo> {
        let metadata = self.router().describe(None).await?;
        let known = BTreeMap::from_iter(
            metadata
                .existing_topics()
                .filter_map(|(name, topic)| Some((topic.id?.get(), (name, topic)))),
        );
        if known.is_empty() {
            // This fails with the release that is needed, if the cluster is too old to have ids.
            to.send(&Qualified::within(MetadataRequest::of([]), METADATA_WITH_IDS..=i16::MAX))
                .await?;
        }
        let info = |id| match known.get(&id) {
            Some((name, topic)) => Ok(TopicInfo::new(name, topic)),
            None => Err(unknown_id()),
        };
        Ok(ids.into_iter().map(|id| (id, info(id))).collect())
    }

    /// The eligible leaders of each topic, by partition number. It takes Kafka 3.8, and a request
    /// for every 2,000 partitions, which is a broker's limit. Cancelling it changes nothing.
    pub async fn describe_eligible_leaders(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, BTreeMap<i32, EligibleLeaders>> {
        let topics = targets(topics, any_broker_for);
        Results(self.call("describing eligible leaders").each(topics, eligible_leaders).await)
    }
}

fn any_broker_for(topic: &str) -> Result<Target> {
    check_topic_name(topic).map(|()| Target::AnyBroker)
}

async fn eligible_leaders(to: Destination<'_>, names: Vec<String>) -> Answers<String, ByPartition> {
    let mut request = DescribeTopicPartitionsRequest {
        topics: names.iter().map(|name| TopicName { name: name.clone() }).collect(),
        response_partition_limit: i32::MAX,
        cursor: None,
    };
    let mut answers = BTreeMap::<String, Result<ByPartition>>::new();
    loop {
        let page = to.send(&request).await?;
        for topic in page.topics {
            let Some(name) = topic.name.filter(|it| names.binary_search(it).is_ok()) else {
                continue;
            };
            let partitions = topic.partitions.into_iter().map(|it| {
                let eligible = it.eligible_leader_replicas.unwrap_or_default();
                let last_known = it.last_known_elr.unwrap_or_default();
                (it.partition, EligibleLeaders { eligible, last_known })
            });
            let answer = answers.entry(name).or_insert_with(|| Ok(ByPartition::new()));
            match (to.outcome(ApiKey::DescribeTopicPartitions, topic.error, None), answer) {
                (Ok(()), Ok(earlier)) => earlier.extend(partitions),
                (Err(error), answer) => *answer = Err(error),
                (Ok(()), Err(_)) => {}
            }
        }
        let Some(next) = page.next_cursor else { return Ok(answers) };
        let place = |cursor: &Cursor| (cursor.topic_name.clone(), cursor.partition);
        if request.cursor.as_ref().is_some_and(|last| place(last) >= place(&next)) {
            return Err(Error::new(
                ErrorKind::Protocol,
                "the broker's pages of partitions do not advance",
            ));
        }
        request.cursor = Some(next);
    }
}
