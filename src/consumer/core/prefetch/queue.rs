//! One partition's fetched data, on its way from the wire to the application.
//!
//! Batches stay as they came until their turn, so a compressed backlog takes its compressed size.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::records::Block;

use crate::consumer::core::ownership::{Ownership, Token};
use crate::consumer::core::position::Position;
use crate::read::{self, BlockCharges, Charge, Fetched, PartitionBlock};
use crate::{Batch, TopicPartition};

/// About what a decoded record takes besides its own bytes.
const INDEX_BYTES: usize = 56;

pub type DecodeJob = read::DecodeJob<Origin>;
pub type Decoded = read::Decoded<Origin, Arc<PartitionBlock>>;

/// Where a job's batch is from.
pub struct Origin {
    pub token: Token,
    partition: TopicPartition,
}

impl Origin {
    /// Makes records of a finished job's block, so that they can be looked at without the lock.
    pub fn name_records(read::Decoded { job, block }: read::Decoded<Self>) -> Decoded {
        let Self { token, partition } = &job.tag;
        let named =
            |records| PartitionBlock::new(partition.clone(), token.serial(), records).into();
        Decoded { block: block.map(named), job }
    }
}

pub(super) struct Queue {
    partition: TopicPartition,
    /// The token that all of the data was fetched under.
    token: Token,
    /// The block that is being handed out.
    ready: Option<Ready>,
    /// Set while the front of `fetched` has been taken out to be decoded.
    is_decoding: bool,
    /// One entry for each response.
    fetched: VecDeque<Fetched>,
}

struct Ready {
    block: Arc<PartitionBlock>,
    handed_out: usize,
    charges: Arc<BlockCharges>,
}

/// The next stretch of a partition, over which its position must now move.
pub struct Served {
    pub ownership: Ownership,
    /// `None` if the stretch held nothing to deliver, only markers or aborted records.
    pub batch: Option<Batch>,
    pub position_after: Position,
    /// Present for a stream, whose records count against the budget until they are dropped.
    pub charges: Option<Arc<BlockCharges>>,
}

impl Ready {
    fn len_before(&self, stop: Option<i64>) -> usize {
        stop.map_or(self.block.records.len(), |stop| self.block.records.count_before(stop))
    }
}

impl Queue {
    pub fn new(partition: TopicPartition, token: Token) -> Self {
        Self { partition, token, ready: None, is_decoding: false, fetched: VecDeque::new() }
    }

    pub fn partition(&self) -> &TopicPartition {
        &self.partition
    }

    pub fn token(&self) -> Token {
        self.token
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_none() && !self.is_decoding && self.fetched.is_empty()
    }

    pub fn is_decoding(&self) -> bool {
        self.is_decoding
    }

    pub fn ready_block(&self) -> Option<&Block> {
        self.ready.as_ref().map(|ready| &ready.block.records)
    }

    /// The event times of the ready block's records that are yet to be handed out.
    pub fn ready_times(&self, stop: Option<i64>) -> impl Iterator<Item = Option<i64>> {
        self.ready.iter().flat_map(move |ready| {
            (ready.handed_out..ready.len_before(stop)).map(|index| ready.block.event_time(index))
        })
    }

    pub fn next_to_decode(&self) -> Option<&Fetched> {
        self.fetched.front()
    }

    pub fn push(&mut self, fetched: Fetched) {
        self.fetched.push_back(fetched);
    }

    pub fn begin_decoding(&mut self, is_offloaded: bool) -> Option<DecodeJob> {
        let fetched = self.fetched.pop_front()?;
        self.is_decoding = true;
        let tag = Origin { token: self.token, partition: self.partition.clone() };
        Some(DecodeJob { tag, fetched, is_offloaded })
    }

    /// Makes `block` ready, and puts back the `rest` of its response. It gives the offset to fetch
    /// from if that has turned out to be another than the batch headers said.
    pub fn finish_decoding(&mut self, block: Arc<PartitionBlock>, rest: Fetched) -> Option<i64> {
        self.is_decoding = false;
        let (own, records) = (rest.frame.account.charge(block.allocated_bytes()), &block.records);
        let frame = records.borrows_response().then(|| rest.frame.clone());
        let mut corrected_offset = None;
        if !rest.set.is_empty() {
            self.fetched.push_front(rest);
        } else if rest.set.end_offset() != records.next_offset() {
            // A compressed message of the old format can hold more than its header says.
            self.fetched.clear();
            corrected_offset = Some(records.next_offset());
        }
        let charges = Arc::new(BlockCharges { own, frame });
        self.ready = Some(Ready { block, handed_out: 0, charges });
        corrected_offset
    }

    /// Takes up to `limit` records of the ready block, which begin at `position`.
    pub fn serve(
        &mut self,
        position: Position,
        stop: Option<i64>,
        limit: usize,
        is_for_stream: bool,
    ) -> Option<Served> {
        let ready = self.ready.as_mut()?;
        let (records, len) = (&ready.block.records, ready.len_before(stop));
        let range = ready.handed_out..len.min(ready.handed_out.saturating_add(limit));
        let is_used_up = range.end >= len;
        let mut after = Position::within(records, range.end);
        let has_reached = |stop: &i64| after.offset >= *stop || (is_used_up && len < records.len());
        if let Some(stop) = stop.filter(has_reached) {
            // A record past the stop says nothing of the epoch before it.
            let is_past = range.is_empty() && (after.offset > stop || len < records.len());
            after = Position {
                offset: stop,
                epoch: if is_past { position.epoch } else { after.epoch },
            };
            self.fetched.clear();
        }

        ready.handed_out = range.end;
        let charges = is_for_stream.then(|| ready.charges.clone());
        let batch = (!range.is_empty()).then(|| Batch {
            block: ready.block.clone(),
            range,
            next_offset: after.offset,
        });
        if is_used_up {
            self.ready = None;
        }
        Some(Served { ownership: self.token.ownership(), batch, position_after: after, charges })
    }

    /// The rest of the ready block, except for its last record, which ends the partition's turn.
    pub fn lendable(&self, stop: Option<i64>) -> Option<(Arc<PartitionBlock>, Range<usize>)> {
        let ready = self.ready.as_ref()?;
        let rest = ready.handed_out..ready.len_before(stop).saturating_sub(1);
        (!rest.is_empty()).then(|| (ready.block.clone(), rest))
    }

    /// Since when the queue has held this many responses that are yet to be decoded.
    pub fn as_deep_since(&self, responses: usize) -> Option<Instant> {
        Some(self.fetched.get(responses - 1)?.arrived)
    }

    pub fn charges(&self) -> impl Iterator<Item = &Charge> {
        let ready = self.ready.iter().map(|ready| &*ready.charges);
        let of_block = ready.flat_map(|of| of.frame.as_deref().into_iter().chain([&of.own]));
        of_block.chain(self.fetched.iter().map(|fetched| &*fetched.frame))
    }

    /// The sum of the charges that `counts` picks.
    pub fn bytes(&self, counts: impl Fn(&Charge) -> bool) -> usize {
        let mut charges = Vec::from_iter(self.charges().filter(|charge| counts(charge)));
        // The ready block may share its response with the batches that follow it.
        charges.sort_by_key(|charge| std::ptr::from_ref(*charge));
        charges.dedup_by(|one, other| std::ptr::eq(*one, *other));
        charges.iter().map(|charge| charge.bytes).sum()
    }

    /// The responses that reading has not begun on.
    pub fn spare(&self) -> impl Iterator<Item = &Fetched> {
        self.fetched.iter().skip(self.responses_in_use())
    }

    /// Gives the offset to fetch from next, or `None` if nothing is left to go on from.
    pub fn drop_spare(&mut self) -> Option<i64> {
        self.fetched.truncate(self.responses_in_use());
        self.fetched.back().map(|kept| kept.set.end_offset())
    }

    /// Drops the spare responses and, if more than `bytes` are left, all but a copy of the next
    /// records. It gives the offset to fetch from next, or `None` if nothing is left to go on from.
    pub fn shrink(&mut self, bytes: usize) -> Option<i64> {
        let kept = self.drop_spare();
        (self.bytes(|_| true) > bytes).then(|| self.keep_next_records(bytes)).flatten().or(kept)
    }

    fn keep_next_records(&mut self, bytes: usize) -> Option<i64> {
        let Ready { block, handed_out, charges } = self.ready.as_ref()?;
        let (len, records) = (block.records.len(), &block.records);
        let all_bytes = records.encoded_len(0..len) + len * INDEX_BYTES;
        let count = (bytes / (all_bytes / len.max(1)).max(1)).max(1);
        let block =
            Arc::new(block.copy_of(*handed_out..len.min(handed_out.saturating_add(count)))?);
        let own = charges.own.account.charge(block.allocated_bytes());
        let next_offset = block.records.next_offset();
        let charges = Arc::new(BlockCharges { own, frame: None });
        self.ready = Some(Ready { block, handed_out: 0, charges });
        self.fetched.clear();
        Some(next_offset)
    }

    fn responses_in_use(&self) -> usize {
        usize::from(self.ready.is_some() || self.is_decoding)
    }
}
