//! Checking and decompressing fetched batches, which happens without the lock.

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::records::{BatchError, Block, DecodeOptions, Fault, RecordSet};
use gracchus_protocol::{Compression, DecompressError};

use super::budget::Charge;
use crate::consumer::subscription_state::Token;
use crate::{Error, ErrorKind, TopicPartition};

/// Batches as they came, and the charge for the frame that they are slices of.
pub(super) struct Fetched {
    pub set: RecordSet,
    pub frame: Arc<Charge>,
    pub arrived: Instant,
}

impl Fetched {
    /// Under the other codecs, a block takes little longer than handing it to another thread.
    pub fn is_slow_to_decode(&self) -> bool {
        matches!(self.set.next_compression(), Some(Compression::Gzip | Compression::Zstd))
    }
}

/// The front of a partition's queue, taken out to be decoded.
pub(in crate::consumer) struct DecodeJob {
    pub(super) partition: TopicPartition,
    pub(super) token: Token,
    pub(super) fetched: Fetched,
    pub(super) offloaded: bool,
}

pub(in crate::consumer) struct Decoded {
    pub(super) job: DecodeJob,
    pub(super) block: Result<Block, BatchError>,
}

impl DecodeJob {
    /// Whether the job is large enough to leave the async workers.
    pub fn is_offloaded(&self) -> bool {
        self.offloaded
    }

    pub fn run(mut self, options: DecodeOptions) -> Decoded {
        let block = self.fetched.set.next_block(options);
        Decoded { job: self, block }
    }
}

impl Decoded {
    pub fn is_ok(&self) -> bool {
        self.block.is_ok()
    }
}

pub(super) fn unreadable(partition: &TopicPartition, cause: BatchError) -> Error {
    let skip = format!("seek to offset {} to skip it", cause.resume_offset);
    let (kind, advice) = match &cause.fault {
        Fault::Decompress(_, DecompressError::TooLarge) => {
            (ErrorKind::LimitExceeded, format!("raise max_decompressed_bytes, or {skip}"))
        }
        Fault::Decompress(codec, DecompressError::NotBuilt) => {
            (ErrorKind::Unsupported, format!("enable the feature \"{codec}\", or {skip}"))
        }
        _ => (ErrorKind::CorruptBatch, skip),
    };
    let what = if kind == ErrorKind::CorruptBatch { "is corrupt" } else { "cannot be read" };
    Error::new(kind, format!("a batch {what}: {cause}"))
        .with_partition(partition)
        .with_offset(cause.offset)
        .with_resume_offset(cause.resume_offset)
        .with_advice(advice)
}
