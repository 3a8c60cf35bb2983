//! The [`Consumer`] methods of both consumers. Each asks the state, and dresses its answer.

use super::state::AssignmentChange;
use super::subscription::Subscription;
use super::{
    BaseConsumer, CommitMode, Consumer, ConsumerContext, ConsumerGroupMetadata, RebalanceProtocol,
    StreamConsumer,
};
use crate::client::Client;
use crate::error::{KafkaError, KafkaResult};
use crate::groups::GroupList;
use crate::message::{BorrowedMessage, Message};
use crate::metadata::Metadata;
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
