//! ListOffsets, versions 1 to 11.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::CLIENT_REPLICA_ID;
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Topic, Writer};

#[derive(Debug, Clone)]
pub struct ListOffsetsRequest {
    pub read_committed: bool,
    /// A broker refuses a request that names a partition twice.
    pub topics: Vec<Topic<OffsetQuery>>,
    /// How long the broker may search tiered storage.
    pub timeout: Duration,
}

#[derive(Debug, Clone)]
pub struct OffsetQuery {
    pub partition: i32,
    pub current_leader_epoch: Option<i32>,
    pub target: OffsetTarget,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OffsetTarget {
    Earliest,
    /// The high watermark, or the last stable offset under `read_committed`.
    Latest,
    /// The first record at or after this many milliseconds since the epoch.
    Timestamp(i64),
    MaxTimestamp,
    EarliestLocal,
    LatestTiered,
    EarliestPendingUpload,
}

impl OffsetTarget {
    /// What stands for it in the place of a time, and the first version that knows this.
    fn on_wire(self) -> (i64, i16) {
        match self {
            // A negative time would read as one of the others.
            Self::Timestamp(millis) => (millis.max(0), 1),
            Self::Latest => (-1, 1),
            Self::Earliest => (-2, 1),
            Self::MaxTimestamp => (-3, 7),
            Self::EarliestLocal => (-4, 8),
            Self::LatestTiered => (-5, 9),
            Self::EarliestPendingUpload => (-6, 11),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedOffset {
    pub partition: i32,
    pub error: Option<ErrorCode>,
    pub timestamp: Option<i64>,
    /// `None` if no record is as new as the timestamp.
    pub offset: Option<i64>,
    pub leader_epoch: Option<i32>,
}

impl Request for ListOffsetsRequest {
    const KEY: ApiKey = ApiKey::ListOffsets;
    type Response = Vec<Topic<ListedOffset>>;

    fn versions(&self) -> RangeInclusive<i16> {
        let queries = self.topics.iter().flat_map(|topic| &topic.partitions);
        let needed = queries.map(|query| query.target.on_wire().1);
        let oldest = needed.fold(if self.read_committed { 2 } else { 1 }, i16::max);
        // Version 11 adds only a target.
        oldest..=oldest.max(10)
    }

    fn encode(&self, w: &mut Writer) {
        w.i32(CLIENT_REPLICA_ID);
        w.since(2, |w| w.bool(self.read_committed));
        w.topics(&self.topics, |w, query| {
            w.i32(query.partition);
            w.since(4, |w| w.optional_i32(query.current_leader_epoch));
            w.i64(query.target.on_wire().0);
        });
        w.since(10, |w| w.millis(self.timeout));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(2, 3)?;
        r.topics(|r| {
            Ok(ListedOffset {
                partition: r.i32()?,
                error: r.error()?,
                timestamp: r.optional_i64()?,
                offset: r.optional_i64()?,
                leader_epoch: r.since(4, Reader::optional_i32)?,
            })
        })
    }
}
