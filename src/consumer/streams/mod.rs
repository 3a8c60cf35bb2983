//! Records that are acknowledged one by one, and the streams that hand them out.
//!
//! A stream can be buffered by its user, so asking it for more proves nothing was finished. Only
//! an acknowledgement does.

mod ledger;
mod merged;
mod partitioned;
mod pending;
mod source;
mod typed;

pub(super) use ledger::Ledger;
pub use merged::RecordStream;
pub use partitioned::{PartitionStream, PartitionStreams};
pub use pending::PendingRecord;
#[cfg(feature = "json")]
pub use typed::json::{Json, JsonError};
pub use typed::{Deserializer, TypedRecord, TypedStream};

use std::sync::Arc;

use super::Consumer;
use super::state::Shared;
use crate::{Error, Result};

/// How a consumer's records are handed out. It never goes back from acknowledgements to polls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Delivery {
    #[default]
    Polled,
    Streamed {
        has_stream: bool,
    },
}

impl Consumer {
    /// All records as one stream. Each goes to any task, and is [acknowledged](PendingRecord::ack)
    /// in any order.
    ///
    /// From then on commits, checkpoints and `close` cover each partition's finished prefix, and
    /// the polling methods are refused. Keep the consumer: the stream ends when that is closed or
    /// dropped, or at the end of a bounded read. There can be one stream at a time.
    pub fn stream(&mut self) -> Result<RecordStream> {
        self.claim().map(RecordStream::new)
    }

    /// Like [`stream`](Self::stream), with a stream for each partition, so that a slow partition
    /// holds up no other. Each appears when its partition is assigned, and ends when that is
    /// revoked or has reached its stop.
    pub fn partition_streams(&mut self) -> Result<PartitionStreams> {
        self.claim().map(PartitionStreams::new)
    }

    fn claim(&self) -> Result<Claim> {
        self.shared.update(|state| {
            let claimed = Delivery::Streamed { has_stream: true };
            if std::mem::replace(&mut state.delivery, claimed) == claimed {
                return Err(Error::usage("the consumer has a stream already")
                    .with_advice("drop that first"));
            }
            Ok(Claim(self.shared.clone()))
        })
    }
}

/// The right to hand out a consumer's records, which returns to it on drop.
struct Claim(Arc<Shared>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.lock().delivery = Delivery::Streamed { has_stream: false };
    }
}
