//! A topic of one partition and a share group that reads it from its start.

use std::time::Duration;

use bytes::Bytes;
use gracchus_mock::{Cluster, ShareState, Stream, codes};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;
use tokio::net::TcpStream;
use uuid::Uuid;

use super::member::Member;
use crate::admin::configs::change;
use crate::admin::site::{Site, text};
use crate::support::{Peer, TOPIC, cluster};

pub const GROUP: &str = "g";
pub const LOCK: Duration = Duration::from_secs(30);
/// That of the first topic of an embedded cluster.
pub const TOPIC_ID: Uuid = Uuid::from_bytes(*b"gracchus\0\0\0\0\0\0\0\x01");
const GROUP_RESOURCE: i8 = 32;

/// For tests that need an embedded cluster's controls or a paused clock.
pub fn embedded(brokers: usize) -> Cluster {
    let cluster = cluster(brokers, 1);
    cluster.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
    cluster
}

pub async fn member(cluster: &Cluster, broker: usize, id: &str) -> Member<Stream> {
    Member::new(Peer::of(cluster, broker).await, GROUP.into(), id, TOPIC_ID)
}

pub fn states(cluster: &Cluster) -> Vec<(ShareState, u32)> {
    cluster.share_records(GROUP, TOPIC, 0).iter().map(|it| (it.state, it.delivery_count)).collect()
}

/// For tests that also run on real Kafka.
pub struct Queue<'a> {
    pub site: &'a Site,
    pub group: StrBytes,
    pub topic: TopicName,
    pub topic_id: Uuid,
}

impl<'a> Queue<'a> {
    /// Its member `founder` has joined, and has been assigned the partition.
    pub async fn new(site: &'a Site, configs: &[(&str, &str)]) -> Self {
        let topic = site.topic("jobs", 1).await;
        let asked = vec![MetadataRequestTopic::default().with_name(Some(topic.clone()))];
        let metadata = site.call(&MetadataRequest::default().with_topics(Some(asked))).await;
        let queue =
            Self { site, group: site.name("group"), topic, topic_id: metadata.topics[0].topic_id };
        queue.configure("share.auto.offset.reset", "earliest").await;
        for (key, value) in configs {
            queue.configure(key, value).await;
        }
        // This has Kafka create its topic of offsets.
        let lookup =
            FindCoordinatorRequest::default().with_coordinator_keys(vec![queue.group.clone()]);
        let is_assigned = async || {
            site.call(&lookup).await;
            site.call(&queue.join("founder")).await;
            let assignment = site.call(&queue.join("founder")).await.assignment;
            assignment.is_some_and(|it| !it.topic_partitions.is_empty())
        };
        site.eventually(is_assigned, true).await;
        queue
    }

    pub async fn try_configure(&self, key: &str, value: &str) -> i16 {
        let request = change((GROUP_RESOURCE, &self.group), &[(key, 0, Some(value))]);
        self.site.call(&request).await.responses[0].error_code
    }

    pub async fn configure(&self, key: &str, value: &str) {
        assert_eq!(self.try_configure(key, value).await, codes::NONE, "{key}");
        let resource = DescribeConfigsResource::default()
            .with_resource_type(GROUP_RESOURCE)
            .with_resource_name(self.group.clone())
            .with_configuration_keys(Some(vec![text(key)]));
        let request = DescribeConfigsRequest::default().with_resources(vec![resource]);
        let look = async || self.site.call(&request).await.results[0].configs[0].value.clone();
        self.site.eventually(look, Some(text(value))).await;
    }

    pub fn heartbeat(&self, member: &str, epoch: i32) -> ShareGroupHeartbeatRequest {
        let request = ShareGroupHeartbeatRequest::default().with_member_id(text(member));
        request.with_group_id(self.group.clone().into()).with_member_epoch(epoch)
    }

    pub fn join(&self, member: &str) -> ShareGroupHeartbeatRequest {
        self.heartbeat(member, 0).with_subscribed_topic_names(Some(vec![self.topic.clone()]))
    }

    pub async fn member(&self, id: &str) -> Member<TcpStream> {
        Member::new(self.site.connect().await, self.group.clone(), id, self.topic_id)
    }

    /// Writes batches of these lengths.
    pub async fn write(&self, lengths: &[u8]) {
        for &len in lengths {
            let data = PartitionProduceData::default().with_records(Some(batch(len)));
            let topic = TopicProduceData::default().with_topic_id(self.topic_id);
            let topics = vec![topic.with_partition_data(vec![data])];
            let request = ProduceRequest::default().with_acks(-1).with_timeout_ms(30_000);
            let response = self.site.call(&request.with_topic_data(topics)).await;
            assert_eq!(response.responses[0].partition_responses[0].error_code, codes::NONE);
        }
    }
}

/// Fewer than 64 records, each with the value `v`.
fn batch(len: u8) -> Bytes {
    let mut checked = [&[0; 22][..], &[0xff; 14], &[0, 0, 0, len]].concat();
    checked[5] = len - 1;
    checked.extend((0..len).flat_map(|index| [14, 0, 0, index * 2, 1, 2, b'v', 0]));
    let (size, crc) = (checked.len() as u32 + 9, crc32c::crc32c(&checked));
    [&[0; 8][..], &size.to_be_bytes(), &[0, 0, 0, 0, 2], &crc.to_be_bytes(), &checked]
        .concat()
        .into()
}
