//! Records that are acknowledged one by one, and the streams that hand them out.
//!
//! A stream can be buffered by its user, so asking it for more proves nothing was finished. Only
//! an acknowledgement does.

mod claim;
mod merged;
mod partitioned;
mod pending;
mod revocation;
mod typed;

use claim::Claim;
pub use merged::RecordStream;
pub use partitioned::{PartitionStream, PartitionStreams};
pub use pending::PendingRecord;
pub use revocation::{Revocation, Revocations};
#[cfg(feature = "json")]
pub use typed::json::{Json, JsonError};
pub use typed::{Deserializer, TypedRecord, TypedStream};

use super::consumer::Consumer;
use crate::Result;
use crate::consumer::tasks;

impl Consumer {
    /// All records as one stream. Each goes to any task, and is [acknowledged](PendingRecord::ack)
    /// in any order.
    ///
    /// From then on commits, checkpoints and `close` cover each partition's finished prefix, and
    /// the polling methods are refused. Keep the consumer: the stream ends when that is closed or
    /// dropped, or at the end of a bounded read. There can be one stream at a time.
    pub fn stream(&mut self) -> Result<RecordStream> {
        Claim::new(&self.shared).map(RecordStream::new)
    }

    /// Like [`stream`](Self::stream), with a stream for each partition, so that a slow partition
    /// holds up no other. Each appears when its partition is assigned, and ends when that is
    /// revoked or has reached its stop.
    pub fn partition_streams(&mut self) -> Result<PartitionStreams> {
        Claim::new(&self.shared).map(PartitionStreams::new)
    }

    /// Has the group keep every acknowledgement, and not only each partition's finished prefix.
    /// Commits then list, in their metadata, the later records that are acknowledged, and the
    /// streams of a partition's next owner pass over those.
    ///
    /// It also turns auto-commit on. Without a group it does nothing.
    pub fn keep_acks(&mut self) {
        let needs_auto_commit = self.shared.lock().keep_acks();
        self.tasks.extend(needs_auto_commit.then(|| tasks::start_auto_commit(&self.shared)));
    }

    /// Tells a task that queues records when to look for [revoked](PendingRecord::is_revoked) ones.
    pub fn revocations(&self) -> Revocations {
        Revocations::of(&self.shared)
    }
}
