//! OffsetForLeaderEpoch: where an epoch ends in the leader's log (KIP-320).

use std::sync::Arc;

use crate::{ErrorCode, Throttle};

structures! {
    pub struct OffsetForLeaderEpochRequest {
        /// A client has none.
        replica_id: Option<i32>,
        topics: Vec<EpochQueries>,
    }
    pub struct EpochQueries { topic: Arc<str>, partitions: Vec<EpochQuery> }
    pub struct EpochQuery { partition: i32, current_leader_epoch: Option<i32>, epoch: i32 }

    pub struct OffsetForLeaderEpochResponse { throttle: Throttle<2>, topics: Vec<EpochEnds> }
    pub struct EpochEnds { topic: Arc<str>, partitions: Vec<EpochEnd> }
    pub struct EpochEnd {
        error: Option<ErrorCode>,
        partition: i32,
        /// The newest epoch in the log that is not newer than the one asked about.
        epoch: Option<i32>,
        end_offset: Option<i64>,
    }
}
// Before version 3 it needs a broker's permissions.
request!(OffsetForLeaderEpoch: OffsetForLeaderEpochRequest => OffsetForLeaderEpochResponse, 3..=4);
