//! The calls that take more than one question to the state, with the errors that rdkafka gives.

use std::collections::BTreeMap;

use futures_channel::oneshot;
use gracchus::TopicPartition;

use super::CommitMode;
use super::shared::Shared;
use super::state::{AssignmentChange, Listener, Position};
use super::subscription::Subscription;
use crate::config::RDKafkaLogLevel;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use crate::runtime;
use crate::topic_partition_list::{Entry, Offset, TopicPartitionList};
use crate::util::Timeout;

impl Shared {
    pub(super) fn require_group(&self) -> Result<(), Code> {
        self.member.group().map(drop).ok_or(Code::UnknownGroup)
    }

    pub(super) fn subscribe(&self, topics: &[&str]) -> Result<(), Code> {
        self.require_group()?;
        let subscription = Subscription::new(topics)?;
        self.change(|state| state.subscribe(subscription))
    }

    pub(super) fn reassign(
        &self,
        change: AssignmentChange,
        entries: Vec<Entry>,
    ) -> KafkaResult<()> {
        let refusal = |code: Code| {
            let is_incremental = change != AssignmentChange::Replace;
            let text = if is_incremental { code.name() } else { code.description() };
            KafkaError::Subscription(text.into())
        };
        self.require_group().map_err(refusal)?;
        self.change(|state| state.reassign(change, entries)).map_err(|(code, reason)| {
            // A rebalance callback has nobody to return the error to.
            let message = format!("the assignment was not changed: {reason}");
            self.core.log(RDKafkaLogLevel::Warning, "ASSIGN", message);
            refusal(code)
        })
    }

    pub(super) fn seek(&self, topic: &str, partition: i32, offset: Offset) -> KafkaResult<()> {
        if offset.to_raw().is_none() {
            return Err(KafkaError::Seek("Local: Unrepresentable offset".into()));
        }
        let sought = self.change(|state| state.seek(topic, partition, offset, None));
        sought.map_err(|code| KafkaError::Seek(code.description().into()))
    }

    pub(super) fn seek_all(&self, list: TopicPartitionList) -> KafkaResult<TopicPartitionList> {
        if list.count() == 0 {
            return Err(KafkaError::Seek(Code::InvalidArgument.name().into()));
        }
        self.change(|state| {
            list.update(|to| {
                to.error = state.seek(&to.topic, to.partition, to.offset, to.leader_epoch).err();
            });
        });
        Ok(list)
    }

    /// `None` stands for the stored offsets.
    pub(super) fn commit(&self, offsets: Option<Vec<Entry>>, mode: CommitMode) -> KafkaResult<()> {
        self.require_group().map_err(KafkaError::ConsumerCommit)?;
        if let CommitMode::Async = mode {
            self.change(|state| state.commit(offsets, Listener::Log));
            return Ok(());
        }
        let (caller, result) = oneshot::channel();
        self.change(|state| state.commit(offsets, Listener::Caller(caller)));
        let limit = runtime::deadline(self.core.config.millis("session.timeout.ms").into());
        let result =
            runtime::park_on(result, limit).unwrap_or(Ok(Err(Code::WaitingForCoordinator)));
        result.unwrap_or(Err(Code::BrokerDestroy)).map_err(KafkaError::ConsumerCommit)
    }

    pub(super) fn store_after(
        &self,
        topic: &str,
        partition: i32,
        offset: i64,
        epoch: Option<i32>,
    ) -> KafkaResult<()> {
        let next = Position { offset: offset.saturating_add(1), epoch };
        let next = Some(next).filter(|next| next.offset >= 0);
        self.change(|state| state.store(topic, partition, next, ""))
            .map_err(KafkaError::StoreOffset)
    }

    pub(super) fn committed(
        &self,
        list: &TopicPartitionList,
        timeout: Timeout,
    ) -> Result<(), Code> {
        self.require_group()?;
        let partitions = Vec::from_iter(list.entries().iter().map(partition_of));
        let (member, commits_queued) = (self.member.clone(), self.change(|state| state.barrier()));
        let found = ask(timeout, async move {
            let _ = commits_queued.await;
            member.committed(partitions).await
        })?;
        list.update(|entry| {
            let found = found.get(&partition_of(entry));
            entry.offset = found.map_or(Offset::Invalid, |found| Offset::Offset(found.offset()));
            entry.leader_epoch = found.and_then(|found| found.leader_epoch());
            entry.metadata = found.map_or("", |found| found.metadata()).to_owned();
            entry.error = None;
        });
        Ok(())
    }

    pub(super) fn offsets_for_times(
        &self,
        list: &TopicPartitionList,
        timeout: Timeout,
    ) -> Result<(), Code> {
        if list.count() == 0 {
            return Err(Code::InvalidArgument);
        }
        // The protocol writes the two ends of a log as times, so programs ask for them here too.
        let (mut times, mut beginnings, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for entry in list.entries() {
            match entry.offset {
                Offset::Offset(millis) => times.push((partition_of(&entry), millis)),
                Offset::Beginning => beginnings.push(partition_of(&entry)),
                Offset::End => ends.push(partition_of(&entry)),
                _ => return Err(Code::InvalidArgument),
            }
        }
        let member = self.member.clone();
        let found = ask(timeout, async move {
            let mut found: BTreeMap<_, _> = member.beginning_offsets(beginnings).await?;
            found.extend(member.end_offsets(ends).await?);
            let timed = member.offsets_for_times(times).await?.into_iter();
            found.extend(timed.filter_map(|(partition, at)| Some((partition, at?.offset()))));
            Ok(found)
        })?;
        list.update(|entry| {
            let found = found.get(&partition_of(entry));
            entry.offset = found.map_or(Offset::End, |offset| Offset::Offset(*offset));
            (entry.leader_epoch, entry.error) = (None, None);
        });
        Ok(())
    }
}

pub(super) fn partition_of(entry: &Entry) -> TopicPartition {
    TopicPartition::new(&entry.topic, entry.partition)
}

fn ask<T: Send + 'static>(
    timeout: Timeout,
    question: impl Future<Output = gracchus::Result<T>> + Send + 'static,
) -> Result<T, Code> {
    let answer = runtime::block_on_for(timeout, question).ok_or(Code::OperationTimedOut)?;
    answer.map_err(|error| Code::of(&error))
}
