//! Checking and decompressing fetched batches, which happens without the lock.

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::records::{BatchError, Block, DecodeOptions, Fault, RecordSet};
use gracchus_protocol::{Compression, DecompressError};

use super::Charge;
use crate::{Error, ErrorKind, TopicPartition};

/// One partition's batches as they came, and the charge for the response that they are slices of.
pub(crate) struct Fetched {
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

/// The next batch of a [`Fetched`], to be decoded on any thread. `tag` says where it belongs.
pub(crate) struct DecodeJob<Tag> {
    pub tag: Tag,
    pub fetched: Fetched,
    /// Whether the batch is so large that it should be decoded away from the async workers.
    pub is_offloaded: bool,
}

/// A finished job, whose `fetched` now begins after `block`.
pub(crate) struct Decoded<Tag, B = Block> {
    pub job: DecodeJob<Tag>,
    pub block: Result<B, BatchError>,
}

/// What a job has decoded.
pub(crate) struct BlockSizes {
    pub first_offset: i64,
    pub last_offset: i64,
    pub records: usize,
    pub bytes: usize,
    pub uncompressed_bytes: usize,
}

impl<Tag> DecodeJob<Tag> {
    pub fn run(mut self, options: DecodeOptions) -> Decoded<Tag> {
        let block = self.fetched.set.next_block(options);
        Decoded { job: self, block }
    }
}

impl<Tag> Decoded<Tag> {
    /// `None` if the job has yielded no record. `bytes_before` is what was left to decode before it.
    pub fn sizes(&self, bytes_before: usize) -> Option<BlockSizes> {
        let block = self.block.as_ref().ok()?;
        let (records, bytes) = (block.len(), bytes_before - self.job.fetched.set.remaining_bytes());
        Some(BlockSizes {
            first_offset: block.get(0)?.offset(),
            last_offset: block.get(records - 1)?.offset(),
            records,
            bytes,
            uncompressed_bytes: match block.borrows_response() {
                true => bytes,
                false => block.encoded_len(0..records),
            },
        })
    }
}

pub(crate) fn unreadable(partition: &TopicPartition, cause: BatchError) -> Error {
    let skip = format!("skip it, to go on at offset {}", cause.resume_offset);
    unreadable_because(partition, cause, &skip)
}

/// `skip` tells how to go on without the batch.
pub(crate) fn unreadable_because(
    partition: &TopicPartition,
    cause: BatchError,
    skip: &str,
) -> Error {
    let (kind, advice) = match &cause.fault {
        Fault::Decompress(_, DecompressError::TooLarge) => {
            (ErrorKind::LimitExceeded, format!("raise max_decompressed_bytes, or {skip}"))
        }
        Fault::Decompress(codec, DecompressError::NotBuilt) => {
            (ErrorKind::Unsupported, format!("enable the feature \"{codec}\", or {skip}"))
        }
        _ => (ErrorKind::CorruptBatch, skip.to_owned()),
    };
    let what = if kind == ErrorKind::CorruptBatch { "is corrupt" } else { "cannot be read" };
    Error::new(kind, format!("a batch {what}: {cause}"))
        .with_partition(partition)
        .with_offset(cause.offset)
        .with_resume_offset(cause.resume_offset)
        .with_advice(advice)
}
