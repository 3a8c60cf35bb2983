use bytes::{Buf, Bytes};
use gracchus_mock::{Cluster, Stream};
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{
    FetchRequest, FetchResponse, RequestHeader, ResponseHeader, TopicName,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Message, Request};
use kafka_protocol::records::RecordBatchDecoder;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub const TOPIC: &str = "t";
/// The last version of Fetch that names topics.
pub const FETCH_BY_NAME: i16 = 12;

pub fn topic() -> TopicName {
    TopicName(TOPIC.into())
}

pub fn cluster(brokers: usize, partitions: i32) -> Cluster {
    let cluster = Cluster::in_memory(brokers);
    cluster.create_topic(TOPIC, partitions);
    cluster
}

pub fn address(cluster: &Cluster, broker: usize) -> (String, u16) {
    let bootstrap = cluster.bootstrap();
    let (host, port) = bootstrap.split(',').nth(broker - 1).unwrap().split_once(':').unwrap();
    (host.to_owned(), port.parse().unwrap())
}

pub fn frame<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let mut body = Vec::new();
    let header =
        RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    header.encode(&mut body, R::header_version(version)).unwrap();
    request.encode(&mut body, version.min(R::VERSIONS.max)).unwrap();
    // `kafka-protocol` lacks OffsetCommit and OffsetFetch 10, which have an id in place of a name.
    let name = [&[TOPIC.len() as u8 + 1], TOPIC.as_bytes()].concat();
    let name_at = body.windows(name.len()).position(|bytes| bytes == name);
    if let Some(at) = name_at.filter(|_| version > R::VERSIONS.max) {
        body.splice(at..at + name.len(), *b"gracchus\0\0\0\0\0\0\0\x01");
    }
    [&(body.len() as u32).to_be_bytes(), &body[..]].concat()
}

pub struct Peer<S = Stream>(pub S);

impl Peer {
    pub async fn of(cluster: &Cluster, broker: usize) -> Self {
        let (host, port) = address(cluster, broker);
        Self(cluster.connector()(host, port).await.unwrap())
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Peer<S> {
    pub async fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).await.unwrap();
    }

    /// `None` if the connection is closed.
    pub async fn receive<R: Request>(&mut self, version: i16) -> Option<R::Response> {
        let mut frame = vec![0; self.0.read_u32().await.ok()? as usize];
        self.0.read_exact(&mut frame).await.unwrap();
        let mut frame = Bytes::from(frame);
        ResponseHeader::decode(&mut frame, R::Response::header_version(version)).unwrap();
        let response =
            R::Response::decode(&mut frame, version.min(R::Response::VERSIONS.max)).unwrap();
        assert!(frame.is_empty());
        Some(response)
    }

    pub async fn try_call<R: Request>(&mut self, request: &R, version: i16) -> Option<R::Response> {
        self.send(&frame(request, version)).await;
        self.receive::<R>(version).await
    }

    pub async fn call<R: Request>(&mut self, request: &R, version: i16) -> R::Response {
        self.try_call(request, version).await.expect("a response")
    }

    pub async fn fetch(&mut self, request: &FetchRequest) -> Vec<PartitionData> {
        partitions(self.call(request, FETCH_BY_NAME).await)
    }
}

/// A fetch of (partition, offset) pairs that waits half a second for one byte.
pub fn fetch_of(offsets: &[(i32, i64)]) -> FetchRequest {
    let partitions = offsets.iter().map(|&(partition, offset)| {
        FetchPartition::default()
            .with_partition(partition)
            .with_fetch_offset(offset)
            .with_partition_max_bytes(1 << 20)
    });
    let topic = FetchTopic::default().with_topic(topic()).with_partitions(partitions.collect());
    FetchRequest::default().with_max_wait_ms(500).with_min_bytes(1).with_topics(vec![topic])
}

pub fn partitions(response: FetchResponse) -> Vec<PartitionData> {
    response.responses.into_iter().flat_map(|topic| topic.partitions).collect()
}

/// The offsets in each batch, markers included, as another decoder reads them.
pub fn batches(data: &PartitionData) -> Vec<Vec<i64>> {
    let mut bytes = data.records.clone().unwrap();
    let mut batches = Vec::new();
    while bytes.has_remaining() {
        let batch = RecordBatchDecoder::decode(&mut bytes).unwrap();
        batches.push(batch.records.iter().map(|record| record.offset).collect());
    }
    batches
}
