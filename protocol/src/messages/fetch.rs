//! Fetch, versions 4 to 18.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{CLIENT_REPLICA_ID, Endpoint};
use crate::frame::body_of_response;
use crate::records::{AbortedTransaction, BatchExtent};
use crate::{ApiKey, DecodeError, ErrorCode, Field, Reader, Request, Topic, TopicId, Writer};

const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 13;

#[derive(Debug, Clone, Default)]
pub struct FetchRequest<'a> {
    pub max_wait: Duration,
    pub min_bytes: usize,
    pub max_bytes: usize,
    pub read_committed: bool,
    pub session: Session,
    /// Topics are named by id only if every one of them, forgotten ones included, has an id.
    pub topics: Vec<Topic<FetchPartition>>,
    pub forgotten: Vec<Topic<i32>>,
    pub rack: &'a str,
    /// A session keeps to names or to ids for its whole life, whatever one request holds.
    pub by_name: bool,
}

/// A request's place in a fetch session (KIP-227).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Session {
    /// A full fetch that opens no session.
    #[default]
    None,
    /// A full fetch that asks for a new session.
    Open {
        replacing: Option<i32>,
    },
    /// An incremental fetch.
    Continue {
        id: i32,
        epoch: i32,
    },
    Close {
        id: i32,
    },
}

#[derive(Debug, Clone)]
pub struct FetchPartition {
    pub partition: i32,
    pub current_leader_epoch: Option<i32>,
    pub offset: i64,
    pub max_bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FetchResponse {
    pub error: Option<ErrorCode>,
    pub session_id: Option<i32>,
    pub topics: Vec<Topic<FetchedPartition>>,
    /// Where to find the leaders that partitions hint at.
    pub endpoints: Vec<Endpoint>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FetchedPartition {
    pub partition: i32,
    pub error: Option<ErrorCode>,
    pub high_watermark: Option<i64>,
    pub last_stable_offset: Option<i64>,
    pub log_start_offset: Option<i64>,
    pub aborted: Vec<AbortedTransaction>,
    pub preferred_replica: Option<i32>,
    pub records: Bytes,
    pub leader_hint: Option<LeaderHint>,
}

/// The new leader, as told by the old one (KIP-951).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LeaderHint {
    pub leader: i32,
    pub epoch: i32,
}

impl Request for FetchRequest<'_> {
    const KEY: ApiKey = ApiKey::Fetch;
    type Response = FetchResponse;

    fn versions(&self) -> RangeInclusive<i16> {
        let mut ids = self.topics.iter().map(|t| t.id).chain(self.forgotten.iter().map(|t| t.id));
        let by_name = self.by_name || ids.any(|id| id.is_none());
        if by_name { 4..=FIRST_VERSION_WITH_TOPIC_IDS - 1 } else { 4..=18 }
    }

    fn hold_time(&self) -> Duration {
        self.max_wait
    }

    fn encode(&self, w: &mut Writer) {
        if w.version() < 15 {
            w.i32(CLIENT_REPLICA_ID);
        }
        w.millis(self.max_wait);
        w.size(self.min_bytes);
        w.size(self.max_bytes);
        w.bool(self.read_committed);
        w.since(7, |w| self.session.encode(w));
        w.structs(&self.topics, |w, topic| {
            w.name_or_id_since(FIRST_VERSION_WITH_TOPIC_IDS, topic);
            w.structs(&topic.partitions, |w, partition| partition.encode(w));
        });
        w.since(7, |w| {
            w.structs(&self.forgotten, |w, topic| {
                w.name_or_id_since(FIRST_VERSION_WITH_TOPIC_IDS, topic);
                w.array(&topic.partitions, |w, partition| w.i32(*partition));
            });
        });
        w.since(11, |w| w.str(self.rack));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<FetchResponse, DecodeError> {
        r.throttle(1, 8)?;
        let mut response = FetchResponse {
            error: r.since(7, Reader::error)?,
            session_id: Some(r.since(7, Reader::i32)?).filter(|id| *id != 0),
            topics: r.structs(decode_topic)?,
            endpoints: Vec::new(),
        };
        r.tags(|tag, r| {
            if tag == 0 && r.version() >= 16 {
                response.endpoints = Field::read(r)?;
            }
            Ok(())
        })?;
        Ok(response)
    }
}

impl Session {
    fn encode(self, w: &mut Writer) {
        let (id, epoch) = match self {
            Self::None => (0, -1),
            Self::Open { replacing } => (replacing.unwrap_or(0), 0),
            Self::Continue { id, epoch } => (id, epoch),
            Self::Close { id } => (id, -1),
        };
        w.i32(id);
        w.i32(epoch);
    }
}

impl FetchPartition {
    fn encode(&self, w: &mut Writer) {
        w.i32(self.partition);
        w.since(9, |w| w.optional_i32(self.current_leader_epoch));
        w.i64(self.offset);
        // The last fetched epoch and the log start offset are for followers.
        w.since(12, |w| w.i32(-1));
        w.since(5, |w| w.i64(-1));
        w.size(self.max_bytes);
    }
}

fn decode_topic(r: &mut Reader<'_>) -> Result<Topic<FetchedPartition>, DecodeError> {
    let (name, id) = r.name_or_id_since(FIRST_VERSION_WITH_TOPIC_IDS)?;
    Ok(Topic { name, id, partitions: r.array(decode_partition)? })
}

fn decode_up_to_records(r: &mut Reader<'_>) -> Result<FetchedPartition, DecodeError> {
    Ok(FetchedPartition {
        partition: r.i32()?,
        error: r.error()?,
        high_watermark: r.optional_i64()?,
        last_stable_offset: r.optional_i64()?,
        log_start_offset: r.since(5, Reader::optional_i64)?,
        aborted: r.structs(|r| {
            Ok(AbortedTransaction { producer_id: r.i64()?, first_offset: r.i64()? })
        })?,
        preferred_replica: r.since(11, Reader::optional_i32)?,
        records: Bytes::new(),
        leader_hint: None,
    })
}

fn decode_partition(r: &mut Reader<'_>) -> Result<FetchedPartition, DecodeError> {
    let mut partition = decode_up_to_records(r)?;
    partition.records = r.bytes()?;
    r.tags(|tag, r| {
        if tag == 1 {
            let hint = r.optional_i32()?.zip(r.optional_i32()?);
            partition.leader_hint = hint.map(|(leader, epoch)| LeaderHint { leader, epoch });
        }
        Ok(())
    })?;
    Ok(partition)
}

/// The first batch of a response. It is the only one that a broker lets exceed the size asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FirstBatch {
    /// Empty where the response names topics by id.
    pub topic: Arc<str>,
    pub topic_id: Option<TopicId>,
    pub partition: i32,
    pub extent: BatchExtent,
}

impl FirstBatch {
    /// Finds it in the first bytes of a response that is too large to be read whole.
    pub fn find(head: &Bytes, version: i16) -> Option<Self> {
        let mut r = body_of_response(ApiKey::Fetch, head, version).ok()?;
        r.throttle(1, 8).ok()?;
        let _error_and_session = r.since(7, |r| r.take(6)).ok()?;
        let mut found = None;
        // An error is the way out of the arrays, whose ends are missing.
        let _ = r.structs(|r| {
            let (topic, topic_id) = r.name_or_id_since(FIRST_VERSION_WITH_TOPIC_IDS)?;
            r.structs(|r| {
                let (partition, records) =
                    (decode_up_to_records(r)?.partition, r.bytes_cut_short()?);
                if records.is_empty() {
                    return Ok(());
                }
                let topic = topic.clone();
                found = BatchExtent::of(records).map(|extent| Self {
                    topic,
                    topic_id,
                    partition,
                    extent,
                });
                Err(DecodeError::Truncated)
            })
        });
        found
    }
}
