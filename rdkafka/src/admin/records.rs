//! Deleting the oldest records of partitions.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::TopicPartition;
use gracchus::admin::{Admin, OffsetSpec};

use super::attempts::coded;
use super::options::Call;
use super::{AdminClient, AdminOptions};
use crate::client::ClientContext;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::metadata::{check_leader, settled};
use crate::topic_partition_list::{Entry, Offset, TopicPartitionList};

impl<C: ClientContext> AdminClient<C> {
    /// Deletes the records before each partition's offset, or all of them for [`Offset::End`].
    ///
    /// The list that it gives is sorted. Each entry has the offset at which its log now starts, or
    /// else an error.
    pub fn delete_records(
        &self,
        offsets: &TopicPartitionList,
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<TopicPartitionList>> + use<C> {
        self.start(Ok(offsets.entries()), opts, delete)
    }
}

async fn delete(call: Call, asked: Vec<Entry>) -> KafkaResult<TopicPartitionList> {
    let count = asked.len();
    let place = |entry: &Entry| TopicPartition::from((&*entry.topic, entry.partition));
    let mut entries = BTreeMap::from_iter(asked.into_iter().map(|entry| (place(&entry), entry)));
    if count == 0 || entries.len() < count {
        return Err(KafkaError::AdminOp(RDKafkaErrorCode::InvalidArgument));
    }

    let topics = BTreeSet::from_iter(entries.values().map(|entry| entry.topic.to_string()));
    let metadata = settled(&call.core, &call.attempts, Vec::from_iter(topics)).await;
    let metadata = coded(metadata).map_err(KafkaError::AdminOp)?;
    for entry in entries.values_mut() {
        entry.error = check_leader(&metadata, &entry.topic, entry.partition).err();
    }
    entries
        .values()
        .find(|it| it.error.is_none())
        .ok_or(KafkaError::AdminOp(RDKafkaErrorCode::NoEnt))?;

    let led = || entries.iter().filter(|(_, entry)| entry.error.is_none());
    let to_empty =
        Vec::from_iter(led().filter(|it| it.1.offset == Offset::End).map(|it| it.0.clone()));
    let find_ends = |admin: Admin, partitions: Vec<TopicPartition>| async move {
        let places = Vec::from_iter(partitions.into_iter().map(|at| (at, OffsetSpec::Latest)));
        admin.list_offsets(places).await
    };
    let mut ends = call.attempts.each(to_empty, find_ends).await;
    let limits = BTreeMap::from_iter(led().map(|(at, entry)| {
        let limit = match entry.offset {
            Offset::Offset(offset @ 0..) => Ok(offset),
            Offset::End => coded(ends.remove(at)),
            _ => Err(RDKafkaErrorCode::OffsetOutOfRange),
        };
        (at.clone(), limit)
    }));

    let trim = |admin: Admin, partitions: Vec<TopicPartition>| {
        let limit = |at: TopicPartition| limits[&at].ok().map(|limit| (at, limit));
        let limits = Vec::from_iter(partitions.into_iter().filter_map(limit));
        async move { admin.delete_records(limits).await }
    };
    let mut starts = call.attempts.each(Vec::from_iter(limits.keys().cloned()), trim).await;
    for (at, limit) in limits {
        let entry = entries.get_mut(&at).expect("the limits come from the entries");
        match limit.and_then(|_| coded(starts.remove(&at))) {
            Ok(start) => entry.offset = Offset::Offset(start),
            // A broker's refusal comes with the offset -1.
            Err(code) if code as i32 > 0 => (entry.offset, entry.error) = (Offset::End, Some(code)),
            Err(code) => entry.error = Some(code),
        }
    }
    Ok(entries.into_values().collect())
}
