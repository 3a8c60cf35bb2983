//! Making a group's offsets part of the open transaction.
//!
//! An offset that a consumer has read up to is sent only for the topic that it was read from. If that
//! has been deleted, the offset means nothing any more, and the transaction goes on without it.

use std::collections::BTreeMap;

use gracchus_protocol::messages::metadata::MetadataRequest;
use gracchus_protocol::messages::transactions::{
    AddOffsetsToTxnRequest, FIRST_OFFSET_COMMIT_WITH_TOPIC_IDS, Identity, TxnOffset,
    TxnOffsetCommitRequest, TxnTopicOffsets, versions_of_protocol,
};
use gracchus_protocol::{ApiKey, ErrorCode, Qualified, Topic, TopicId};

use super::transaction::{
    Deleted, Outcomes, SentByName, TransactionLink, Turn, check_all, outcomes,
};
use crate::cluster::{Coordinator, Topics, with_names};
use crate::producer::shared::Shared;
use crate::runtime::now;
use crate::{ConsumedOffsets, Error, ErrorKind, Result, TopicPartition};

const API: ApiKey = ApiKey::TxnOffsetCommit;

struct Sending<'a> {
    shared: &'a Shared,
    link: &'a TransactionLink,
    group: &'a Coordinator,
    consumed: &'a ConsumedOffsets,
    producer: Option<Identity>,
    has_kip_890: bool,
}

impl TransactionLink {
    pub async fn send_offsets(&self, shared: &Shared, consumed: &ConsumedOffsets) -> Result<()> {
        let turn = &mut *self.turn().await;
        self.add_offsets(shared, consumed, turn).await?;
        let Turn { group: Some(group), sent_by_name, .. } = turn else { return Ok(()) };
        if !sent_by_name.is_empty() {
            let retry = shared.cluster.retry("checking the topics of a transaction's offsets");
            let checked = retry.run(|| check_none_is_new(group, sent_by_name)).await;
            checked.map_err(|error| shared.lock().fail_transactional_call(error))?;
            sent_by_name.clear();
        }
        Ok(())
    }

    async fn add_offsets(
        &self,
        shared: &Shared,
        consumed: &ConsumedOffsets,
        turn: &mut Turn,
    ) -> Result<()> {
        let Turn { group, deleted, sent_by_name, .. } = turn;
        if consumed.offsets.is_empty() {
            return shared.lock().check_transaction_is_open();
        }
        let producer = shared.lock().begin_sending_offsets(now())?;
        group.take_if(|group| *group.id() != consumed.group);
        let new = || Coordinator::of_group(&shared.cluster.router, consumed.group.clone());
        let sending = Sending {
            shared,
            link: self,
            group: group.get_or_insert_with(new),
            consumed,
            producer,
            has_kip_890: shared.lock().has_kip_890(),
        };
        // Without an id, the name may be that of a new topic by now. An offset that has moved is
        // reason to ask again, since brokers that have all just started deny every topic.
        deleted.retain(|partition, was| was.0.is_some() && *was == sending.standing_of(partition));

        let mut retry = shared.cluster.retry("sending offsets to a transaction");
        let give_up = |error| shared.lock().fail_transactional_call(error);
        while retry
            .attempt(sending.attempt(deleted, sent_by_name))
            .await
            .map_err(give_up)?
            .is_none()
        {}
        Ok(())
    }
}

impl Sending<'_> {
    fn standing_of(&self, partition: &TopicPartition) -> (Option<TopicId>, Option<i64>) {
        let ConsumedOffsets { offsets, read_from, .. } = self.consumed;
        (read_from.get(partition).copied().flatten(), offsets.get(partition).map(|it| it.offset))
    }

    async fn attempt(&self, deleted: &mut Deleted, by_name: &mut SentByName) -> Result<()> {
        if !self.has_kip_890 {
            let added = self.add_group().await;
            self.shared.lock().accept_addition(ApiKey::AddOffsetsToTxn, added, now())?;
        }
        match self.commit(deleted, by_name).await {
            Ok(false) => Ok(()),
            outcome => self.shared.lock().accept_addition(API, outcome.map(drop), now()),
        }
    }

    async fn add_group(&self) -> Result<()> {
        let coordinator = &self.link.coordinator;
        let (transactional_id, group) = (coordinator.id().clone(), self.consumed.group.clone());
        let request = AddOffsetsToTxnRequest { transactional_id, producer: self.producer, group };
        coordinator.check(ApiKey::AddOffsetsToTxn, coordinator.call(&request).await?.error)
    }

    /// Tells whether the group has taken any offset.
    async fn commit(&self, deleted: &mut Deleted, by_name: &mut SentByName) -> Result<bool> {
        let ConsumedOffsets { offsets, read_from, .. } = self.consumed;
        let answers = self.send(deleted, by_name).await?;
        let is_unknown = |partition: &TopicPartition| {
            let code = answers.get(partition).copied().flatten();
            matches!(code, Some(ErrorCode::UnknownTopicId | ErrorCode::UnknownTopicOrPartition))
        };
        let mut suspects = read_from.clone();
        suspects.retain(|partition, _| is_unknown(partition));
        if !suspects.is_empty() {
            self.shared.cluster.router.keep_deleted(&mut suspects).await?;
            deleted.extend(suspects.keys().map(|it| (it.clone(), self.standing_of(it))));
        }
        let wanted = || offsets.keys().filter(|partition| !deleted.contains_key(partition));
        check_all(self.group, API, wanted(), &answers).map_err(|error| self.explain(error))?;
        Ok(wanted().next().is_some())
    }

    async fn send(&self, deleted: &Deleted, by_name: &mut SentByName) -> Result<Outcomes> {
        let ConsumedOffsets { offsets, read_from, .. } = self.consumed;
        let wanted = offsets.iter().filter(|(partition, _)| !deleted.contains_key(partition));
        let mut topics = Topic::group_with_ids(wanted.map(|(partition, at)| {
            let (offset, leader_epoch, metadata) =
                (at.offset, at.leader_epoch, at.metadata.clone());
            let offset =
                TxnOffset { partition: partition.partition, offset, leader_epoch, metadata };
            (&partition.topic, read_from.get(partition).copied().flatten(), offset)
        }));

        // An older version names topics, and a new topic may have taken the name.
        let mut answers = Outcomes::new();
        let version = self.group.connect_for(&self.request(&topics)).await?;
        if version.is_some_and(|version| version < FIRST_OFFSET_COMMIT_WITH_TOPIC_IDS) {
            let unknown = self.group.find_unknown_topics(&topics).await?;
            let code_of =
                |topic: &Topic<TxnOffset>| unknown.get(&(topic.name.clone(), topic.id)).copied();
            for topic in topics.extract_if(.., |topic| code_of(topic).is_some()) {
                let partitions = topic
                    .partitions
                    .iter()
                    .map(|it| TopicPartition::shared(topic.name.clone(), it.partition));
                answers.extend(partitions.map(|partition| (partition, code_of(&topic))));
            }
            by_name.extend(topics.iter().filter_map(|it| Some((it.name.clone(), it.id?))));
        }
        if !topics.is_empty() {
            self.shared.lock().note_offsets_sent();
            let response =
                self.group.call(&self.request(&topics)).await.map_err(name_missing_kip_447)?;
            self.shared.lock().note_offsets_answered();
            let answered = response.topics.into_iter();
            let answered = answered.map(|it| Topic {
                name: it.name,
                id: it.topic_id,
                partitions: it.partitions,
            });
            answers.extend(outcomes(with_names(answered.collect(), &topics)));
        }
        Ok(answers)
    }

    fn request(&self, topics: &[Topic<TxnOffset>]) -> Qualified<TxnOffsetCommitRequest> {
        let member = self.consumed.member.as_ref();
        let topics = topics.iter().cloned();
        let request = TxnOffsetCommitRequest {
            transactional_id: self.link.coordinator.id().clone(),
            group: self.consumed.group.clone(),
            producer: self.producer,
            generation: member.map(|member| member.generation),
            member_id: member.map(|member| member.id.clone()).unwrap_or_default(),
            instance_id: member.and_then(|member| member.instance_id.clone()),
            topics: topics
                .map(|it| TxnTopicOffsets {
                    name: it.name,
                    topic_id: it.id,
                    partitions: it.partitions,
                })
                .collect(),
        };
        Qualified::within(request, versions_of_protocol(self.has_kip_890))
    }

    fn explain(&self, error: Error) -> Error {
        use ErrorCode::*;
        let was_read =
            error.topic_partition().is_some_and(|it| self.consumed.read_from.contains_key(it));
        match error.error_code() {
            Some(
                UnknownMemberId | IllegalGeneration | RebalanceInProgress | StaleMemberEpoch
                | GroupIdNotFound,
            ) => error.escalate(ErrorKind::NotOwner, "the group has moved on"),
            // It may be a typo, which is not to be retried until the timeout.
            Some(UnknownTopicOrPartition) if !was_read => {
                error.escalate(ErrorKind::UnknownPartition, "no such partition").retriable(false)
            }
            _ => error,
        }
    }
}

/// A topic that took the name while the offsets were on their way may hold them now, and only an abort
/// takes them back. One that is merely gone has taken its offsets with it.
async fn check_none_is_new(group: &Coordinator, sent: &SentByName) -> Result<()> {
    let request =
        MetadataRequest::of(sent.iter().map(|(name, _)| name.clone()).collect::<Topics>());
    let described = group.call(&request).await?.topics.into_iter();
    let ids: BTreeMap<_, _> = described.filter_map(|it| Some((it.name, it.id?))).collect();
    match sent.iter().find(|(name, id)| ids.get(name).is_some_and(|now| now != id)) {
        Some((name, _)) => {
            let message =
                format!("topic {name:?} was created again while its offsets were being sent");
            Err(Error::new(ErrorKind::TopicRecreated, message))
        }
        None => Ok(()),
    }
}

fn name_missing_kip_447(error: Error) -> Error {
    let advice = "assign the partitions, or use Kafka 2.5 or later";
    error.if_cluster_lacks("the fencing of a group's members in transactions (KIP-447)", advice)
}
