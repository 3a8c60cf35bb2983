//! Creates, fills and deletes a topic with bare Kafka requests, since gracchus only reads.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bytes::{Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::error::ParseResponseErrorCode;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{
    BrokerId, CreateTopicsRequest, DeleteTopicsRequest, MetadataRequest, MetadataResponse,
    ProduceRequest, RequestHeader, ResponseHeader, TopicName,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use kafka_protocol::records::{
    Compression, NO_PARTITION_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE, Record,
    RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Result;

// Every broker from Kafka 2.1 on serves these.
const METADATA_VERSION: i16 = 4;
const CREATE_TOPICS_VERSION: i16 = 2;
const DELETE_TOPICS_VERSION: i16 = 1;
const PRODUCE_VERSION: i16 = 3;

const PATIENCE: Duration = Duration::from_secs(30);
const BROKER_TIMEOUT_MS: i32 = 20_000;
const MAX_RESPONSE_BYTES: u32 = 1 << 20;
const ALL_REPLICAS: i16 = -1;

pub async fn create_topic(bootstrap: &str, topic: &str) -> Result<()> {
    let cluster = describe(bootstrap, topic).await?;
    let new_topic = CreatableTopic::default()
        .with_name(name(topic))
        .with_num_partitions(1)
        .with_replication_factor(cluster.brokers.len().min(3) as i16);
    let request = CreateTopicsRequest::default()
        .with_topics(vec![new_topic])
        .with_timeout_ms(BROKER_TIMEOUT_MS);
    let controller = address_of(&cluster, cluster.controller_id).ok_or("found no controller")?;
    let response = call(&controller, &request, CREATE_TOPICS_VERSION).await?;
    check("create", topic, response.topics.iter().find_map(|it| it.error_code.err()))
}

pub async fn delete_topic(bootstrap: &str, topic: &str) -> Result<()> {
    let cluster = describe(bootstrap, topic).await?;
    let request = DeleteTopicsRequest::default()
        .with_topic_names(vec![name(topic)])
        .with_timeout_ms(BROKER_TIMEOUT_MS);
    let controller = address_of(&cluster, cluster.controller_id).ok_or("found no controller")?;
    let response = call(&controller, &request, DELETE_TOPICS_VERSION).await?;
    check("delete", topic, response.responses.iter().find_map(|it| it.error_code.err()))
}

pub async fn produce(bootstrap: &str, topic: &str, values: &[&'static str]) -> Result<()> {
    let partition = PartitionProduceData::default().with_records(Some(batch_of(values)?));
    let data =
        TopicProduceData::default().with_name(name(topic)).with_partition_data(vec![partition]);
    let request = ProduceRequest::default()
        .with_acks(ALL_REPLICAS)
        .with_timeout_ms(BROKER_TIMEOUT_MS)
        .with_topic_data(vec![data]);

    // Brokers learn of a new topic a moment after it is created.
    let deadline = Instant::now() + PATIENCE;
    loop {
        match send_to_leader(bootstrap, topic, &request).await? {
            Some(refusal) if refusal.is_retriable() && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            refusal => return check("write to", topic, refusal),
        }
    }
}

async fn send_to_leader(
    bootstrap: &str,
    topic: &str,
    request: &ProduceRequest,
) -> Result<Option<ResponseError>> {
    let cluster = describe(bootstrap, topic).await?;
    let mut partitions = cluster.topics.iter().flat_map(|it| &it.partitions);
    let Some(leader) = partitions.find_map(|it| address_of(&cluster, it.leader_id)) else {
        return Ok(Some(ResponseError::LeaderNotAvailable));
    };
    let response = call(&leader, request, PRODUCE_VERSION).await?;
    let mut partitions = response.responses.iter().flat_map(|it| &it.partition_responses);
    Ok(partitions.find_map(|it| it.error_code.err()))
}

fn batch_of(values: &[&'static str]) -> Result<Bytes> {
    let timestamp = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as i64;
    let record = |(index, &value): (i32, &&'static str)| Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: NO_PARTITION_LEADER_EPOCH,
        producer_id: NO_PRODUCER_ID,
        producer_epoch: NO_PRODUCER_EPOCH,
        timestamp_type: TimestampType::Creation,
        offset: index.into(),
        // The encoder starts a new batch wherever sequences and offsets fall out of step.
        sequence: NO_SEQUENCE + index,
        timestamp,
        key: None,
        value: Some(value.into()),
        headers: Default::default(),
    };
    let records: Vec<_> = (0..).zip(values).map(record).collect();
    let options = RecordEncodeOptions { version: 2, compression: Compression::None };
    let mut batch = BytesMut::new();
    RecordBatchEncoder::encode(&mut batch, &records, &options)?;
    Ok(batch.freeze())
}

async fn describe(bootstrap: &str, topic: &str) -> Result<MetadataResponse> {
    let request = MetadataRequest::default()
        .with_topics(Some(vec![MetadataRequestTopic::default().with_name(Some(name(topic)))]))
        .with_allow_auto_topic_creation(false);
    let mut failures = Vec::new();
    for address in bootstrap.split(',').map(str::trim) {
        match call(address, &request, METADATA_VERSION).await {
            Ok(cluster) => return Ok(cluster),
            Err(error) => failures.push(format!("{address}: {error}")),
        }
    }
    Err(format!("no host:port in the bootstrap list answered ({})", failures.join("; ")).into())
}

async fn call<R: Request>(address: &str, request: &R, version: i16) -> Result<R::Response> {
    let header =
        RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    let mut frame = BytesMut::new();
    header.encode(&mut frame, R::header_version(version))?;
    request.encode(&mut frame, version)?;

    let mut reply = tokio::time::timeout(PATIENCE, exchange(address, &frame)).await??;
    ResponseHeader::decode(&mut reply, R::Response::header_version(version))?;
    Ok(R::Response::decode(&mut reply, version)?)
}

async fn exchange(address: &str, frame: &[u8]) -> Result<Bytes> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat()).await?;
    let size = stream.read_u32().await?;
    if size > MAX_RESPONSE_BYTES {
        return Err("the answer is not Kafka's".into());
    }
    let mut reply = vec![0; size as usize];
    stream.read_exact(&mut reply).await?;
    Ok(reply.into())
}

fn address_of(cluster: &MetadataResponse, id: BrokerId) -> Option<String> {
    let broker = cluster.brokers.iter().find(|broker| broker.node_id == id)?;
    Some(format!("{}:{}", broker.host, broker.port))
}

fn name(topic: &str) -> TopicName {
    TopicName(topic.to_owned().into())
}

fn check(action: &str, topic: &str, refusal: Option<ResponseError>) -> Result<()> {
    refusal.map_or(Ok(()), |refusal| Err(format!("cannot {action} {topic}: {refusal}").into()))
}
