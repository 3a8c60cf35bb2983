//! A member's requests to a leader, in version 2, with each answer put in a few words.

use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use kafka_protocol::messages::share_acknowledge_request::{AcknowledgePartition, AcknowledgeTopic};
use kafka_protocol::messages::share_fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Request, StrBytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use uuid::Uuid;

use crate::support::{Peer, frame};

pub const GAP: i8 = 0;
pub const ACCEPT: i8 = 1;
pub const RELEASE: i8 = 2;
pub const REJECT: i8 = 3;
pub const RENEW: i8 = 4;
pub const CLOSE: i32 = -1;

/// The first offset, the last offset and the types, in partition 0.
pub type Ranges<'a> = &'a [(i64, i64, &'a [i8])];

pub struct Member<S> {
    pub peer: Peer<S>,
    pub epoch: i32,
    pub is_strict: bool,
    pub renews: bool,
    /// What every fetch starts from.
    pub template: ShareFetchRequest,
    /// As the last ShareAcknowledge gave it.
    pub lock_timeout_ms: i32,
    topic: Uuid,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Member<S> {
    pub fn new(peer: Peer<S>, group: StrBytes, id: &str, topic: Uuid) -> Self {
        let template = ShareFetchRequest::default()
            .with_group_id(Some(group.into()))
            .with_member_id(Some(id.to_owned().into()))
            .with_max_wait_ms(30_000)
            .with_min_bytes(1)
            .with_batch_size(500);
        Self {
            peer,
            epoch: 0,
            is_strict: false,
            renews: false,
            template,
            lock_timeout_ms: 0,
            topic,
        }
    }

    pub fn fetch_of(&self, max_records: i32, ranges: Ranges<'_>) -> ShareFetchRequest {
        let batches = ranges.iter().map(|&(first, last, types)| {
            let batch = share_fetch_request::AcknowledgementBatch::default();
            batch
                .with_first_offset(first)
                .with_last_offset(last)
                .with_acknowledge_types(types.into())
        });
        let partition = FetchPartition::default().with_acknowledgement_batches(batches.collect());
        let topic =
            FetchTopic::default().with_topic_id(self.topic).with_partitions(vec![partition]);
        self.template.clone().with_max_records(max_records).with_topics(vec![topic])
    }

    pub fn fetch_frame(&self, request: ShareFetchRequest) -> Vec<u8> {
        let request = request.with_share_session_epoch(self.epoch);
        let newer = [self.is_strict.into(), self.renews.into()];
        self.frame(&request, 4 + 5 * 4, &newer)
    }

    pub async fn send(&mut self, request: ShareFetchRequest) {
        self.peer.send(&self.fetch_frame(request)).await;
    }

    pub async fn receive(&mut self) -> ShareFetchResponse {
        let response = self.peer.receive::<ShareFetchRequest>(2).await.expect("a response");
        self.epoch += i32::from(response.error_code == 0);
        response
    }

    pub async fn call(&mut self, request: ShareFetchRequest) -> String {
        self.send(request).await;
        summary(&self.receive().await)
    }

    /// For when records are expected.
    pub async fn fetch(&mut self, max_records: i32) -> String {
        self.call(self.fetch_of(max_records, &[])).await
    }

    /// A fetch that hardly waits.
    pub async fn glance(&mut self, ranges: Ranges<'_>) -> String {
        self.call(self.fetch_of(500, ranges).with_max_wait_ms(50)).await
    }

    /// Looks for records for less time than a lock lasts. Kafka releases those of a session in the
    /// background, and a fetch that began meanwhile can wait out its time.
    pub async fn poll(&mut self) -> String {
        let (began, mut found) = (Instant::now(), String::new());
        while found.is_empty() && began.elapsed() < Duration::from_secs(25) {
            found = self.glance(&[]).await;
        }
        found
    }

    pub fn acknowledge_frame(&self, ranges: Ranges<'_>) -> Vec<u8> {
        let batches = ranges.iter().map(|&(first, last, types)| {
            let batch = share_acknowledge_request::AcknowledgementBatch::default();
            batch
                .with_first_offset(first)
                .with_last_offset(last)
                .with_acknowledge_types(types.into())
        });
        let partition =
            AcknowledgePartition::default().with_acknowledgement_batches(batches.collect());
        let topic = AcknowledgeTopic::default().with_topic_id(self.topic);
        let request = ShareAcknowledgeRequest::default()
            .with_group_id(self.template.group_id.clone())
            .with_member_id(self.template.member_id.clone())
            .with_share_session_epoch(self.epoch)
            .with_topics(Vec::from_iter(
                (!ranges.is_empty()).then(|| topic.with_partitions(vec![partition])),
            ));
        self.frame(&request, 4, &[self.renews.into()])
    }

    pub async fn acknowledge_in_full(&mut self, ranges: Ranges<'_>) -> ShareAcknowledgeResponse {
        self.peer.send(&self.acknowledge_frame(ranges)).await;
        // The lock timeout follows the throttle time, the error code and a short message.
        let mut body = raw_response(&mut self.peer).await;
        let at = 4 + 2 + usize::from(body[6].max(1));
        self.lock_timeout_ms = (&body[at..]).get_i32();
        body.drain(at..at + 4);
        let response = ShareAcknowledgeResponse::decode(&mut Bytes::from(body), 1).unwrap();
        self.epoch += i32::from(response.error_code == 0);
        response
    }

    /// The error code of the request, or else of the partition.
    pub async fn acknowledge(&mut self, ranges: Ranges<'_>) -> i16 {
        let response = self.acknowledge_in_full(ranges).await;
        response.responses.first().map_or(response.error_code, |it| it.partitions[0].error_code)
    }

    /// The newer fields come so many bytes after the member's id.
    fn frame<R: Request>(&self, request: &R, older_len: usize, newer: &[u8]) -> Vec<u8> {
        const SIZE_AND_HEADER: usize = 4 + 11;
        let mut bytes = frame(request, 1);
        let after = |at: usize| at + usize::from(bytes[at].max(1));
        let at = after(after(SIZE_AND_HEADER)) + older_len;
        bytes.splice(at..at, newer.iter().copied());
        let size = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&size.to_be_bytes());
        // The low byte of the version.
        bytes[7] = 2;
        bytes
    }
}

/// What follows the header.
pub async fn raw_response(peer: &mut Peer<impl AsyncRead + Unpin>) -> Vec<u8> {
    let mut frame = vec![0; peer.0.read_u32().await.unwrap() as usize];
    peer.0.read_exact(&mut frame).await.unwrap();
    frame.split_off(5)
}

/// The errors, and each acquired range with its delivery count, as in `0-4#1`.
pub fn summary(response: &ShareFetchResponse) -> String {
    let error = |name, code| (code != 0).then(|| format!("{name}:{code}"));
    let mut words = Vec::from_iter(error("request", response.error_code));
    for data in response.responses.iter().flat_map(|topic| &topic.partitions) {
        words.extend(error("fetch", data.error_code));
        words.extend(error("acknowledge", data.acknowledge_error_code));
        let ranges = data.acquired_records.iter();
        words.extend(
            ranges
                .map(|it| format!("{}-{}#{}", it.first_offset, it.last_offset, it.delivery_count)),
        );
    }
    words.join(" ")
}
