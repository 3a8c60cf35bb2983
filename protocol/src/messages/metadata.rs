//! Metadata: brokers, topics and partition leaders.

use std::ops::RangeInclusive;
use std::sync::Arc;

use kafka_protocol::messages as theirs;

use super::{Endpoint, text};
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, TopicId, Writer};

/// Older brokers report epochs that can be stale during a reassignment.
const FIRST_VERSION_WITH_RELIABLE_EPOCHS: i16 = 9;

#[derive(Debug, Clone)]
pub struct MetadataRequest {
    /// `None` asks for every topic.
    pub topics: Option<Vec<Arc<str>>>,
    pub create_topics: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MetadataResponse {
    pub brokers: Vec<Endpoint>,
    pub cluster_id: Option<String>,
    pub controller: Option<i32>,
    pub topics: Vec<TopicMetadata>,
    pub error: Option<ErrorCode>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicMetadata {
    pub error: Option<ErrorCode>,
    pub name: Arc<str>,
    pub id: Option<TopicId>,
    pub internal: bool,
    pub partitions: Vec<PartitionMetadata>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionMetadata {
    pub error: Option<ErrorCode>,
    pub partition: i32,
    pub leader: Option<i32>,
    pub leader_epoch: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync_replicas: Vec<i32>,
    pub offline_replicas: Vec<i32>,
}

impl Request for MetadataRequest {
    const KEY: ApiKey = ApiKey::Metadata;
    type Response = MetadataResponse;

    /// Before version 4, asking about a topic could create it.
    fn versions(&self) -> RangeInclusive<i16> {
        4..=13
    }

    fn encode(&self, w: &mut Writer) {
        let topic = |name: &Arc<str>| {
            theirs::metadata_request::MetadataRequestTopic::default()
                .with_name(Some(text(name).into()))
        };
        let request = theirs::MetadataRequest::default()
            .with_topics(self.topics.as_ref().map(|names| names.iter().map(topic).collect()))
            .with_allow_auto_topic_creation(self.create_topics);
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<MetadataResponse, DecodeError> {
        r.throttle(3, 6)?;
        Ok(MetadataResponse {
            brokers: r.structs(Endpoint::decode_with_rack)?,
            cluster_id: r.nullable_string()?,
            controller: r.optional_i32()?,
            topics: r.structs(topic)?,
            error: r.since(13, Reader::error)?,
        })
    }
}

fn topic(r: &mut Reader<'_>) -> Result<TopicMetadata, DecodeError> {
    let topic = TopicMetadata {
        error: r.error()?,
        name: r.str()?.into(),
        id: r.since(10, Reader::topic_id)?,
        internal: r.bool()?,
        partitions: r.structs(partition)?,
    };
    let _authorized_operations = r.since(8, Reader::i32)?;
    Ok(topic)
}

fn partition(r: &mut Reader<'_>) -> Result<PartitionMetadata, DecodeError> {
    let reliable = r.version() >= FIRST_VERSION_WITH_RELIABLE_EPOCHS;
    Ok(PartitionMetadata {
        error: r.error()?,
        partition: r.i32()?,
        leader: r.optional_i32()?,
        leader_epoch: r.since(7, Reader::optional_i32)?.filter(|_| reliable),
        replicas: r.array(Reader::i32)?,
        in_sync_replicas: r.array(Reader::i32)?,
        offline_replicas: r.since(5, |r| r.array(Reader::i32))?,
    })
}
