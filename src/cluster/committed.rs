//! Reading and writing a group's committed offsets, each for one incarnation of its topic.
//!
//! From version 10 on, OffsetCommit and OffsetFetch name a topic by its id, and the coordinator
//! refuses one that has been deleted. Older versions use the name, which a new topic may have taken.
//! The coordinator is then asked for the name's id, before a commit and after a fetch.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::Member;
use gracchus_protocol::messages::metadata::MetadataRequest;
use gracchus_protocol::messages::offset_commit::{self, OffsetCommitRequest, PartitionCommit};
use gracchus_protocol::messages::offset_fetch::{FetchedOffset, OffsetFetchRequest};
use gracchus_protocol::{ApiKey, ErrorCode, Topic, TopicId};

use super::coordinator::Coordinator;
use super::metadata::Topics;
use super::offsets::by_partition;
use super::policy;
use crate::{CommittedOffset, Error, Result, TopicPartition};

/// An offset to commit. Without an id, it is for whichever topic has the name.
pub(crate) type OffsetOfTopic<'a> = (&'a TopicPartition, Option<TopicId>, &'a CommittedOffset);

/// For each topic of a request that the coordinator does not know, the code that says so.
type UnknownTopics = BTreeMap<(Arc<str>, Option<TopicId>), ErrorCode>;

impl Coordinator {
    /// Makes one attempt, and gives an outcome for each partition.
    pub(crate) async fn commit_offsets(
        &self,
        member: Option<Member<'_>>,
        offsets: Vec<OffsetOfTopic<'_>>,
    ) -> BTreeMap<TopicPartition, Result<()>> {
        // One request names its topics either all by id or all by name.
        let (by_id, by_name): (Vec<_>, _) =
            offsets.into_iter().partition(|(_, id, _)| id.is_some());
        let mut outcomes = BTreeMap::new();
        for offsets in [by_id, by_name].into_iter().filter(|offsets| !offsets.is_empty()) {
            let codes = self.send_commit(member, &offsets).await;
            outcomes.extend(offsets.into_iter().map(|(partition, ..)| {
                let outcome = match codes.as_ref().map(|codes| codes.get(partition)) {
                    Ok(Some(None)) => Ok(()),
                    Ok(Some(Some(code))) => Err(self.refusal(ApiKey::OffsetCommit, *code)),
                    Ok(None) => Err(policy::omission(ApiKey::OffsetCommit)),
                    Err(error) => Err(error.clone()),
                };
                (partition.clone(), outcome)
            }));
        }
        outcomes
    }

    async fn send_commit(
        &self,
        member: Option<Member<'_>>,
        offsets: &[OffsetOfTopic<'_>],
    ) -> Result<BTreeMap<TopicPartition, Option<ErrorCode>>> {
        let topics = Topic::group_with_ids(offsets.iter().map(|(partition, id, committed)| {
            let commit = PartitionCommit {
                partition: partition.partition,
                offset: committed.offset,
                leader_epoch: committed.leader_epoch,
                metadata: &committed.metadata,
            };
            (&partition.topic, *id, commit)
        }));
        let mut request = OffsetCommitRequest { group: self.id(), member, topics };
        let mut unknown = UnknownTopics::new();
        let version = self.connect_for(&request).await?;
        if version.is_some_and(|version| version < offset_commit::FIRST_VERSION_WITH_TOPIC_IDS) {
            unknown = self.find_unknown_topics(&request.topics).await?;
            request.topics.retain(|topic| !unknown.contains_key(&(topic.name.clone(), topic.id)));
        }

        let mut codes = BTreeMap::new();
        for (partition, id, _) in offsets {
            let code = unknown.get(&(partition.topic.clone(), *id));
            codes.extend(code.map(|code| ((*partition).clone(), Some(*code))));
        }
        if !request.topics.is_empty() {
            let answered = with_names(self.call(&request).await?, &request.topics);
            let outcomes = by_partition(answered, |outcome| outcome.partition);
            codes.extend(
                outcomes.into_iter().map(|(partition, outcome)| (partition, outcome.error)),
            );
        }
        Ok(codes)
    }

    /// Makes one attempt. Only an explicit answer of "no offset" is `Ok(None)`: anything less
    /// must not lead to a reset.
    pub(crate) async fn fetch_offsets(
        &self,
        partitions: BTreeMap<TopicPartition, Option<TopicId>>,
    ) -> BTreeMap<TopicPartition, Result<Option<CommittedOffset>>> {
        if partitions.is_empty() {
            return BTreeMap::new();
        }
        let answers = self.send_fetch(&partitions).await;
        let outcome = |partition: &TopicPartition, id| {
            let (answers, unknown) = answers.as_ref().map_err(Error::clone)?;
            let answer = answers.get(partition);
            let answer = answer.ok_or_else(|| policy::omission(ApiKey::OffsetFetch))?;
            let unknown = unknown.get(&(partition.topic.clone(), id)).copied();
            if let Some(code) = answer.error.or(unknown) {
                return Err(self.refusal(ApiKey::OffsetFetch, code));
            }
            Ok(answer.offset.map(|offset| {
                let committed = CommittedOffset::new(offset).with_metadata(&answer.metadata);
                committed.with_leader_epoch(answer.leader_epoch)
            }))
        };
        let outcomes = partitions.into_iter().map(|(partition, id)| {
            let outcome = outcome(&partition, id).map_err(|error| error.with_partition(&partition));
            (partition, outcome)
        });
        outcomes.collect()
    }

    async fn send_fetch(
        &self,
        partitions: &BTreeMap<TopicPartition, Option<TopicId>>,
    ) -> Result<(BTreeMap<TopicPartition, FetchedOffset>, UnknownTopics)> {
        let asked =
            Topic::group_with_ids(partitions.iter().map(|(p, id)| (&p.topic, *id, p.partition)));
        // An offset that an open transaction may replace would repeat records.
        let (topics, require_stable) = (Some(asked.clone()), true);
        let request = OffsetFetchRequest { group: self.id(), topics, require_stable };
        let response = self.call(&request).await?;
        if let Some(code) = response.error {
            return Err(self.refusal(ApiKey::OffsetFetch, code));
        }
        let mut unknown = UnknownTopics::new();
        if !Topic::all_have_ids(&response.topics) {
            unknown = self.find_unknown_topics(&asked).await?;
        }
        Ok((by_partition(with_names(response.topics, &asked), |answer| answer.partition), unknown))
    }

    /// Answers as version 10 would, for the topics that have an id.
    pub(crate) async fn find_unknown_topics<P>(
        &self,
        topics: &[Topic<P>],
    ) -> Result<UnknownTopics> {
        let with_id = || topics.iter().filter(|topic| topic.id.is_some());
        let names: Topics = with_id().map(|topic| topic.name.clone()).collect();
        if names.is_empty() {
            return Ok(UnknownTopics::new());
        }
        let described = self.call(&MetadataRequest::of(names)).await?.topics;
        let described: BTreeMap<_, _> = described.iter().map(|now| (&now.name, now)).collect();
        let mut unknown = UnknownTopics::new();
        for topic in with_id() {
            let now =
                described.get(&topic.name).ok_or_else(|| policy::omission(ApiKey::Metadata))?;
            let code = match (now.id, now.error) {
                (Some(id), _) => (Some(id) != topic.id).then_some(ErrorCode::UnknownTopicId),
                (None, Some(ErrorCode::UnknownTopicOrPartition)) => Some(ErrorCode::UnknownTopicId),
                (None, code) => code,
            };
            unknown.extend(code.map(|code| ((topic.name.clone(), topic.id), code)));
        }
        Ok(unknown)
    }
}

/// Fills in the names that a response by id leaves out.
pub(crate) fn with_names<A, Q>(mut answered: Vec<Topic<A>>, asked: &[Topic<Q>]) -> Vec<Topic<A>> {
    let names: BTreeMap<_, _> = asked.iter().filter_map(|t| Some((t.id?, &t.name))).collect();
    for topic in &mut answered {
        if let Some(name) = topic.id.and_then(|id| names.get(&id)) {
            topic.name = Arc::clone(name);
        }
    }
    answered
}
