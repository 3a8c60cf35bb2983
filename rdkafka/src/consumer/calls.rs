//! The [`Consumer`] methods of both consumers. Each asks the state, and dresses its answer.

use std::collections::BTreeMap;

use futures_channel::oneshot;
use gracchus::TopicPartition;

use super::shared::Shared;
use super::state::{AssignmentChange, Listener, Position};
use super::subscription::Subscription;
use super::{
    BaseConsumer, CommitMode, Consumer, ConsumerContext, ConsumerGroupMetadata, RebalanceProtocol,
    StreamConsumer,
};
use crate::client::Client;
use crate::config::RDKafkaLogLevel;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use crate::groups::GroupList;
use crate::message::{BorrowedMessage, Message};
use crate::metadata::Metadata;
use crate::runtime;
use crate::topic_partition_list::{Entry, Offset, TopicPartitionList};
use crate::util::Timeout;

/// A blanket impl would keep programs from implementing the trait for types of their own.
macro_rules! impl_consumer {
    ($consumer:ident<C $(, $runtime:ident)?>) => {
        impl<C: ConsumerContext $(, $runtime)?> Consumer<C> for $consumer<C $(, $runtime)?> {
            fn client(&self) -> &Client<C> {
                &self.base().client
            }

            fn group_metadata(&self) -> Option<ConsumerGroupMetadata> {
                let member = &self.base().shared.member;
                let group = member.group()?.to_owned();
                Some(ConsumerGroupMetadata { group, member: member.group_member() })
            }

            fn subscribe(&self, topics: &[&str]) -> KafkaResult<()> {
                let subscribed = self.base().shared.subscribe(topics);
                subscribed.map_err(|code| KafkaError::Subscription(code.description().into()))
            }

            fn unsubscribe(&self) {
                self.base().shared.change(|state| state.unsubscribe());
            }

            fn assign(&self, assignment: &TopicPartitionList) -> KafkaResult<()> {
                self.base().shared.reassign(AssignmentChange::Replace, assignment.entries())
            }

            fn unassign(&self) -> KafkaResult<()> {
                self.base().shared.reassign(AssignmentChange::Replace, Vec::new())
            }

            fn incremental_assign(&self, assignment: &TopicPartitionList) -> KafkaResult<()> {
                self.base().shared.reassign(AssignmentChange::Add, assignment.entries())
            }

            fn incremental_unassign(&self, assignment: &TopicPartitionList) -> KafkaResult<()> {
                self.base().shared.reassign(AssignmentChange::Remove, assignment.entries())
            }

            fn seek<T: Into<Timeout>>(
                &self,
                topic: &str,
                partition: i32,
                offset: Offset,
                _timeout: T,
            ) -> KafkaResult<()> {
                self.base().shared.seek(topic, partition, offset)
            }

            fn seek_partitions<T: Into<Timeout>>(
                &self,
                topic_partition_list: TopicPartitionList,
                _timeout: T,
            ) -> KafkaResult<TopicPartitionList> {
                self.base().shared.seek_all(topic_partition_list)
            }

            fn commit(&self, offsets: &TopicPartitionList, mode: CommitMode) -> KafkaResult<()> {
                self.base().shared.commit(Some(offsets.entries()), mode)
            }

            fn commit_consumer_state(&self, mode: CommitMode) -> KafkaResult<()> {
                self.base().shared.commit(None, mode)
            }

            fn commit_message(
                &self,
                message: &BorrowedMessage<'_>,
                mode: CommitMode,
            ) -> KafkaResult<()> {
                let next = Offset::Offset(message.offset().saturating_add(1));
                let entry = Entry::new(message.topic(), message.partition(), next);
                self.base().shared.commit(Some(vec![entry]), mode)
            }

            fn store_offset(&self, topic: &str, partition: i32, offset: i64) -> KafkaResult<()> {
                self.base().shared.store_after(topic, partition, offset, None)
            }

            fn store_offset_from_message(&self, message: &BorrowedMessage<'_>) -> KafkaResult<()> {
                let (offset, epoch) = (message.offset(), message.leader_epoch());
                self.base().shared.store_after(message.topic(), message.partition(), offset, epoch)
            }

            fn store_offsets(&self, tpl: &TopicPartitionList) -> KafkaResult<()> {
                let stored = self.base().shared.change(|state| state.store_all(tpl));
                stored.map_err(KafkaError::StoreOffset)
            }

            fn subscription(&self) -> KafkaResult<TopicPartitionList> {
                let shared = &self.base().shared;
                shared.require_group().map_err(KafkaError::MetadataFetch)?;
                let subscription = shared.change(|state| state.subscription());
                Ok(subscription.iter().flat_map(Subscription::entries).collect())
            }

            fn assignment(&self) -> KafkaResult<TopicPartitionList> {
                let shared = &self.base().shared;
                shared.require_group().map_err(KafkaError::MetadataFetch)?;
                Ok(shared.change(|state| state.assignment()))
            }

            fn assignment_lost(&self) -> bool {
                self.base().shared.change(|state| state.is_assignment_lost())
            }

            fn committed<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<TopicPartitionList> {
                self.committed_offsets(self.assignment()?, timeout)
            }

            fn committed_offsets<T: Into<Timeout>>(
                &self,
                tpl: TopicPartitionList,
                timeout: T,
            ) -> KafkaResult<TopicPartitionList> {
                let found = self.base().shared.committed(&tpl, timeout.into());
                found.map(|()| tpl).map_err(KafkaError::MetadataFetch)
            }

            fn offsets_for_timestamp<T: Into<Timeout>>(
                &self,
                timestamp: i64,
                timeout: T,
            ) -> KafkaResult<TopicPartitionList> {
                let mut times = self.assignment()?;
                times.set_all_offsets(Offset::Offset(timestamp))?;
                self.offsets_for_times(times, timeout)
            }

            fn offsets_for_times<T: Into<Timeout>>(
                &self,
                timestamps: TopicPartitionList,
                timeout: T,
            ) -> KafkaResult<TopicPartitionList> {
                let found = self.base().shared.offsets_for_times(&timestamps, timeout.into());
                found.map(|()| timestamps).map_err(KafkaError::MetadataFetch)
            }

            fn position(&self) -> KafkaResult<TopicPartitionList> {
                let shared = &self.base().shared;
                shared.require_group().map_err(KafkaError::MetadataFetch)?;
                Ok(shared.change(|state| state.positions()))
            }

            fn fetch_metadata<T: Into<Timeout>>(
                &self,
                topic: Option<&str>,
                timeout: T,
            ) -> KafkaResult<Metadata> {
                self.client().fetch_metadata(topic, timeout)
            }

            fn fetch_watermarks<T: Into<Timeout>>(
                &self,
                topic: &str,
                partition: i32,
                timeout: T,
            ) -> KafkaResult<(i64, i64)> {
                self.client().fetch_watermarks(topic, partition, timeout)
            }

            fn fetch_group_list<T: Into<Timeout>>(
                &self,
                group: Option<&str>,
                timeout: T,
            ) -> KafkaResult<GroupList> {
                self.client().fetch_group_list(group, timeout)
            }

            fn pause(&self, partitions: &TopicPartitionList) -> KafkaResult<()> {
                self.base().shared.change(|state| state.set_paused(partitions, true));
                Ok(())
            }

            fn resume(&self, partitions: &TopicPartitionList) -> KafkaResult<()> {
                self.base().shared.change(|state| state.set_paused(partitions, false));
                Ok(())
            }

            fn rebalance_protocol(&self) -> RebalanceProtocol {
                self.base().shared.change(|state| state.rebalance_protocol())
            }
        }
    };
}

impl_consumer!(BaseConsumer<C>);
impl_consumer!(StreamConsumer<C, R>);

impl Shared {
    pub(super) fn require_group(&self) -> Result<(), Code> {
        self.member.group().map(drop).ok_or(Code::UnknownGroup)
    }

    fn subscribe(&self, topics: &[&str]) -> Result<(), Code> {
        self.require_group()?;
        let subscription = Subscription::new(topics)?;
        self.change(|state| state.subscribe(subscription))
    }

    fn reassign(&self, change: AssignmentChange, entries: Vec<Entry>) -> KafkaResult<()> {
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

    fn seek(&self, topic: &str, partition: i32, offset: Offset) -> KafkaResult<()> {
        if offset.to_raw().is_none() {
            return Err(KafkaError::Seek("Local: Unrepresentable offset".into()));
        }
        let sought = self.change(|state| state.seek(topic, partition, offset, None));
        sought.map_err(|code| KafkaError::Seek(code.description().into()))
    }

    fn seek_all(&self, list: TopicPartitionList) -> KafkaResult<TopicPartitionList> {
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
    fn commit(&self, offsets: Option<Vec<Entry>>, mode: CommitMode) -> KafkaResult<()> {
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

    fn store_after(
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

    fn committed(&self, list: &TopicPartitionList, timeout: Timeout) -> Result<(), Code> {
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

    fn offsets_for_times(&self, list: &TopicPartitionList, timeout: Timeout) -> Result<(), Code> {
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
