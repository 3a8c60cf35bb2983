//! The batches that one Fetch response holds for one partition.

use bytes::{Buf, Bytes};

use super::aborted::AbortFilter;
use super::block::Slot;
use super::entry::{BATCH_HEADER_LEN, Entry};
use super::{AbortedTransaction, BatchError, Block, Fault, legacy, v2};
use crate::Compression;

/// A block takes no further batch once it is this large, so that its records are still in the
/// CPU's cache when the application reads them.
const BLOCK_TARGET_BYTES: usize = 128 * 1024;
/// A plain batch this small is copied in among compressed ones. Otherwise each transaction marker,
/// and each batch that was too small to shrink, would end a block.
const MAX_COPIED_BYTES: usize = 16 * 1024;
/// Keeps a block's data addressable by the 32 bits of a slot.
const MAX_DECOMPRESSED_BYTES: usize = i32::MAX as usize;

#[derive(Debug, Clone, Copy)]
pub struct DecodeOptions {
    pub check_crcs: bool,
    /// The most that one batch may decompress to.
    pub max_decompressed_bytes: usize,
}

/// Whole batches that are yet to be checked.
#[derive(Debug)]
pub struct RecordSet {
    log: Bytes,
    /// Records below this are skipped: a batch may start before the offset that was asked for.
    next_offset: i64,
    /// Whether any batch has moved `next_offset`, after which none may reach back.
    started: bool,
    end_offset: i64,
    largest_batch: usize,
    aborted: AbortFilter,
}

/// A block in the making.
#[derive(Default)]
struct Draft {
    /// Whether the records are in `decompressed`, rather than in the log.
    owns_data: bool,
    slots: Vec<Slot>,
    decompressed: Vec<u8>,
    log_bytes: usize,
}

impl RecordSet {
    /// Takes the answer to a fetch at `fetch_offset`, and drops a cut-off tail. `aborted` is empty
    /// for `read_uncommitted`. It is an error if no whole batch reaches `fetch_offset`, because
    /// asking again would give the same bytes.
    pub fn new(
        mut log: Bytes,
        fetch_offset: i64,
        aborted: Vec<AbortedTransaction>,
    ) -> Result<Self, BatchError> {
        let (mut whole_len, mut largest_batch, mut end_offset) = (0, 0, fetch_offset);
        while let Some(entry) = Entry::first(&log[whole_len..]) {
            whole_len += entry.bytes.len();
            largest_batch = largest_batch.max(entry.bytes.len());
            end_offset = end_offset.max(entry.next_offset().unwrap_or(0));
        }
        if end_offset == fetch_offset {
            return Err(BatchError {
                offset: fetch_offset,
                resume_offset: fetch_offset.saturating_add(1),
                fault: Fault::Malformed("the broker sent no whole batch that reaches this offset"),
            });
        }
        log.truncate(whole_len);
        let aborted = AbortFilter::new(aborted);
        Ok(Self {
            log,
            next_offset: fetch_offset,
            started: false,
            end_offset,
            largest_batch,
            aborted,
        })
    }

    /// How many of the bytes are whole batches.
    pub fn whole_len(log: &[u8]) -> usize {
        let mut len = 0;
        while let Some(entry) = Entry::first(&log[len..]) {
            len += entry.bytes.len();
        }
        len
    }

    /// Where the next fetch starts. Until the batches are checked, this is only their word.
    pub fn end_offset(&self) -> i64 {
        self.end_offset
    }

    pub fn largest_batch(&self) -> usize {
        self.largest_batch
    }

    /// The size of the batches that are yet to be decoded.
    pub fn remaining_bytes(&self) -> usize {
        self.log.len()
    }

    pub fn is_empty(&self) -> bool {
        self.log.is_empty()
    }

    /// The size of the next batch if it is compressed, as a measure of the work ahead.
    pub fn next_compressed_len(&self) -> Option<usize> {
        Entry::first(&self.log).filter(|entry| entry.is_compressed()).map(|entry| entry.bytes.len())
    }

    pub fn next_compression(&self) -> Option<Compression> {
        Entry::first(&self.log)?.compression().ok()?
    }

    /// Checks and indexes the next few batches. A bad batch is an error only once the good ones
    /// before it have been returned, and it stays the next batch.
    pub fn next_block(&mut self, options: DecodeOptions) -> Result<Block, BatchError> {
        let log = self.log.clone();
        let traits = |e: Entry<'_>| (e.leader_epoch(), e.timestamp_type());
        let shared_traits = Entry::first(&log).map(traits);
        let owns_data = self.next_compressed_len().is_some();
        let mut draft = Draft { owns_data, ..Draft::default() };
        while draft.log_bytes.max(draft.decompressed.len()) < BLOCK_TARGET_BYTES
            && let Some(entry) = Entry::first(&log[draft.log_bytes..])
            && Some(traits(entry)) == shared_traits
            && draft.takes(entry)
        {
            let (slots, decompressed) = (draft.slots.len(), draft.decompressed.len());
            match self.add(entry, &log, &mut draft, options) {
                Ok(()) => draft.log_bytes += entry.bytes.len(),
                Err(fault) if draft.log_bytes == 0 => return Err(self.blame(entry, fault)),
                Err(_) => {
                    draft.slots.truncate(slots);
                    draft.decompressed.truncate(decompressed);
                    draft.slots.shrink_to_fit();
                    draft.decompressed.shrink_to_fit();
                    break;
                }
            }
        }

        self.log.advance(draft.log_bytes);
        let (leader_epoch, timestamp_type) = shared_traits.unwrap_or_default();
        Ok(Block {
            owned_bytes: owns_data.then_some(draft.decompressed.capacity()),
            data: if owns_data { draft.decompressed.into() } else { log },
            slots: draft.slots,
            next_offset: self.next_offset,
            leader_epoch,
            timestamp_type,
        })
    }

    /// Passes over the batch that [`next_block`](Self::next_block) has just failed on.
    pub fn skip(&mut self, damage: &BatchError) {
        self.log.advance(Entry::first(&self.log).map_or(0, |entry| entry.bytes.len()));
        self.next_offset = damage.resume_offset;
    }

    fn add(
        &mut self,
        entry: Entry<'_>,
        log: &[u8],
        draft: &mut Draft,
        options: DecodeOptions,
    ) -> Result<(), Fault> {
        if entry.magic() > 2 {
            return Err(Fault::UnknownMagic(entry.magic()));
        }
        if options.check_crcs {
            entry.verify_checksum()?;
        }
        // The checksum does not cover the offset, so damage there shows only as disorder.
        let after = entry
            .next_offset()
            .filter(|_| !self.started || entry.offset() >= self.next_offset)
            .filter(|_| !self.overtakes(entry, &log[draft.log_bytes + entry.bytes.len()..]))
            .ok_or(Fault::Malformed("its offsets are out of order"))?;

        let first_slot = draft.slots.len();
        let aborted =
            entry.is_transactional() && self.aborted.is_aborted(entry.producer_id(), after - 1);
        if entry.is_control() {
            if aborted && v2::is_abort_marker(&entry.bytes[BATCH_HEADER_LEN..])? {
                self.aborted.end_transaction(entry.producer_id());
            }
        } else if !aborted {
            draft.index(entry, log, options)?;
        }

        let added = &draft.slots[first_slot..];
        let after = added.last().map_or(after, |slot| after.max(slot.offset + 1));
        if added.first().is_some_and(|slot| slot.offset < self.next_offset) {
            let already_read = added.partition_point(|slot| slot.offset < self.next_offset);
            draft.slots.drain(first_slot..first_slot + already_read);
        }
        if after > self.next_offset {
            self.next_offset = after;
            self.started = true;
        }
        Ok(())
    }

    /// Whether the batch after `entry` starts in the gap before it. Believing `entry` would then
    /// move the position past records that were never read.
    fn overtakes(&self, entry: Entry<'_>, rest: &[u8]) -> bool {
        entry.offset() > self.next_offset
            && Entry::first(rest).is_some_and(|following| {
                (self.next_offset + 1..entry.offset()).contains(&following.offset())
                    && following.is_intact_batch()
            })
    }

    fn blame(&self, entry: Entry<'_>, fault: Fault) -> BatchError {
        // After a damaged length, what follows is some record's bytes.
        let following =
            Entry::first(&self.log[entry.bytes.len()..]).filter(|e| e.is_intact_batch());
        let claimed_span = entry.last_offset_delta().saturating_add(1);
        let span = match entry.magic() {
            2 if entry.is_intact_batch() => claimed_span,
            // Two fields of the header would have to be damaged for this to overshoot.
            2 => claimed_span.min(entry.record_count()),
            _ => 1,
        };
        let resume_offset =
            following.map_or(entry.offset().saturating_add(span.into()), Entry::offset);
        BatchError {
            offset: self.next_offset,
            resume_offset: resume_offset.max(self.next_offset.saturating_add(1)),
            fault,
        }
    }
}

impl Draft {
    fn takes(&self, entry: Entry<'_>) -> bool {
        match (self.owns_data, entry.is_compressed()) {
            (false, compressed) => !compressed,
            (true, false) => entry.is_batch() && entry.bytes.len() <= MAX_COPIED_BYTES,
            // A large one starts a block, so that the caller sees it coming.
            (true, true) => self.log_bytes == 0 || entry.bytes.len() < BLOCK_TARGET_BYTES,
        }
    }

    /// Appends a slot for each record of `entry`, which is a part of `log`.
    fn index(&mut self, entry: Entry<'_>, log: &[u8], options: DecodeOptions) -> Result<(), Fault> {
        // Compaction keeps a producer's last batch without its records.
        if entry.is_batch() && entry.record_count() == 0 {
            return Ok(());
        }
        let start = self.decompressed.len();
        let Some(codec) = entry.compression()? else {
            if !entry.is_batch() {
                return legacy::index_message(entry, log, &mut self.slots);
            }
            if self.owns_data {
                let data = &mut self.decompressed;
                data.extend_from_slice(&entry.bytes[BATCH_HEADER_LEN..]);
                return v2::index(entry, data, &data[start..], &mut self.slots);
            }
            self.expect_more_like(entry, log.len());
            return v2::index(entry, log, &entry.bytes[BATCH_HEADER_LEN..], &mut self.slots);
        };

        let packed = if entry.is_batch() {
            &entry.bytes[BATCH_HEADER_LEN..]
        } else {
            legacy::wrapped(entry)?
        };
        let limit = options.max_decompressed_bytes.min(MAX_DECOMPRESSED_BYTES);
        codec
            .decompress(packed, &mut self.decompressed, limit)
            .map_err(|error| Fault::Decompress(codec, error))?;
        let index = if entry.is_batch() { v2::index } else { legacy::index_wrapped };
        index(entry, &self.decompressed, &self.decompressed[start..], &mut self.slots)
    }

    /// Sizes the index once, on the guess that the block's batches are like its first.
    fn expect_more_like(&mut self, batch: Entry<'_>, log_len: usize) {
        if self.slots.is_empty() {
            let batches = log_len.min(BLOCK_TARGET_BYTES).div_ceil(batch.bytes.len());
            let records = usize::try_from(batch.record_count()).unwrap_or(0);
            self.slots.reserve(records.saturating_mul(batches).min(BLOCK_TARGET_BYTES / 32));
        }
    }
}
