//! A Fetch response, prepared so that applying it under the lock takes little time.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use gracchus_protocol::messages::fetch::{FetchedPartition, LeaderHint};
use gracchus_protocol::records::RecordSet;
use gracchus_protocol::{ErrorCode, TopicId};

use super::LogBounds;
use super::session::Wanted;
use crate::Result;
use crate::consumer::core::ownership::Token;
use crate::read::{Charge, Fetched, unreadable};

/// About what it takes to queue one partition's data, so that tiny responses are bounded too.
pub(super) const QUEUE_ENTRY_BYTES: usize = 256;

pub struct Arrivals {
    pub broker: i32,
    pub session_id: Option<i32>,
    pub partitions: Vec<Arrival>,
    /// Partitions that were failing. An incremental response leaves out those that are well.
    pub recovering: Vec<Token>,
    pub record_bytes: usize,
    /// A broker that throttles a fetch leaves every partition out, and so tells nothing of any.
    pub is_throttled: bool,
    pub asked_at: Instant,
}

/// One partition's part of a response, with what was asked for it.
pub struct Arrival {
    pub token: Token,
    pub topic_id: Option<TopicId>,
    pub offset: i64,
    pub error: Option<ErrorCode>,
    pub leader_hint: Option<LeaderHint>,
    pub preferred_replica: Option<i32>,
    pub log: LogBounds,
    pub records: Option<Result<Fetched>>,
}

impl Arrival {
    /// With `copies` the records get memory and a charge of their own, and do not share the `frame`.
    pub(super) fn new(
        wanted: &Wanted,
        answer: FetchedPartition,
        frame: &Arc<Charge>,
        copies: bool,
        read_committed: bool,
        now: Instant,
    ) -> Self {
        let FetchedPartition { records: bytes, aborted, error, .. } = answer;
        let records = (error.is_none() && !bytes.is_empty()).then(|| {
            let own_charge = || Arc::new(frame.account.charge(bytes.len() + QUEUE_ENTRY_BYTES));
            let frame = if copies { own_charge() } else { frame.clone() };
            let bytes = if copies { Bytes::copy_from_slice(&bytes) } else { bytes };
            let aborted = if read_committed { aborted } else { Vec::new() };
            let set = RecordSet::new(bytes, wanted.offset, aborted);
            let set = set.map_err(|cause| unreadable(&wanted.partition, cause))?;
            Ok(Fetched { set, frame, arrived: now })
        });
        Self {
            token: wanted.token,
            topic_id: wanted.topic_id,
            offset: wanted.offset,
            error,
            leader_hint: answer.leader_hint,
            preferred_replica: answer.preferred_replica,
            log: LogBounds {
                start_offset: answer.log_start_offset,
                last_stable_offset: answer.last_stable_offset,
                high_watermark: answer.high_watermark,
            },
            records,
        }
    }

    pub(super) fn leaves_backlog(&self, read_committed: bool) -> bool {
        let mut sets = self.records.iter().flatten().map(|fetched| &fetched.set);
        sets.any(|set| Some(set.end_offset()) < self.log.end(read_committed))
    }

    pub(super) fn largest_batch(&self) -> usize {
        self.records.iter().flatten().map(|fetched| fetched.set.largest_batch()).sum()
    }
}
