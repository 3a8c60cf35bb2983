//! Lines on their way out, which remember their records so that a partial write can be committed.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use gracchus::{Batch, CommittedOffset, TopicPartition};

use super::RecordFormat;
use super::shown::{Decoded, Shown};

/// Filled by one thread, then written by another while the first one watches.
#[derive(Debug, Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    lines: Vec<Line>,
    runs: Vec<Run>,
    bytes_written: AtomicUsize,
    /// How many lines have been given to a write, or are about to be.
    lines_begun: AtomicUsize,
    abandoned: AtomicBool,
}

#[derive(Debug)]
struct Line {
    end: usize,
    offset: i64,
    leader_epoch: Option<i32>,
}

/// Neighbouring lines from one partition.
#[derive(Debug)]
struct Run {
    partition: TopicPartition,
    lines: std::ops::Range<usize>,
}

impl Chunk {
    /// Its bytes, but at least one for each record, since a format can print nothing for one.
    pub fn size(&self) -> usize {
        self.bytes.len().max(self.lines.len())
    }

    /// Adds the first `count` records of the batch. `decoded` has as many, or none.
    pub fn push(
        &mut self,
        batch: &Batch,
        count: usize,
        delivery_count: Option<u32>,
        decoded: &[Decoded],
        format: &RecordFormat,
    ) {
        let first = self.lines.len();
        for (index, record) in batch.iter().take(count).enumerate() {
            let decoded = decoded.get(index);
            if matches!(decoded, Some(Decoded::Rejected)) {
                continue;
            }
            format.push(&mut self.bytes, Shown { record, delivery_count, decoded });
            let (offset, leader_epoch) = (record.offset(), record.leader_epoch());
            self.lines.push(Line { end: self.bytes.len(), offset, leader_epoch });
        }
        let partition = batch.topic_partition().clone();
        self.runs.push(Run { partition, lines: first..self.lines.len() });
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.lines.clear();
        self.runs.clear();
        *self.bytes_written.get_mut() = 0;
        *self.lines_begun.get_mut() = 0;
        *self.abandoned.get_mut() = false;
    }

    /// Writes whole lines, as many at a time as fit in `piece_size`, and at least one.
    pub fn write_to(
        &self,
        sink: &mut impl Write,
        piece_size: usize,
        wait_for_room: impl Fn(),
    ) -> io::Result<()> {
        let mut written = 0;
        let mut rest = self.lines.as_slice();
        while !rest.is_empty() {
            // Waiting inside a write instead, lines could get out after the last commit.
            wait_for_room();
            let fitting = rest.iter().take_while(|line| line.end - written <= piece_size);
            let count = fitting.count().max(1);
            // In this order, either `abandon` sees the piece or the piece is not written.
            self.lines_begun.fetch_add(count, Ordering::SeqCst);
            if self.abandoned.load(Ordering::SeqCst) {
                self.lines_begun.fetch_sub(count, Ordering::SeqCst);
                break;
            }
            let end = rest[count - 1].end;
            while written < end {
                match sink.write(&self.bytes[written..end]) {
                    Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                    Ok(length) => written += length,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    // Some parents hand down a pipe or terminal that they made non-blocking.
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait_for_room(),
                    Err(error) => return Err(error),
                }
                self.bytes_written.store(written, Ordering::Release);
            }
            rest = &rest[count..];
        }
        Ok(())
    }

    /// Makes `write_to` start no further piece. Gives how many lines may be written in the end.
    pub fn abandon(&self) -> usize {
        self.abandoned.store(true, Ordering::SeqCst);
        self.lines_begun.load(Ordering::SeqCst)
    }

    /// How many lines are written to their end. An empty one counts once its turn has come.
    pub fn lines_written(&self) -> usize {
        let bytes = self.bytes_written.load(Ordering::Acquire);
        let whole = self.lines.partition_point(|line| line.end <= bytes);
        whole.min(self.lines_begun.load(Ordering::SeqCst))
    }

    /// How many bytes are written, and how many of those belong to a line that is not complete.
    pub fn bytes_and_fragment(&self) -> (u64, u64) {
        let bytes = self.bytes_written.load(Ordering::Acquire);
        let whole = self.lines.iter().rfind(|line| line.end <= bytes).map_or(0, |line| line.end);
        (bytes as u64, (bytes - whole) as u64)
    }

    /// The offsets that follow the lines written so far, newline included. Later ones win.
    pub fn written(&self) -> impl Iterator<Item = (TopicPartition, CommittedOffset)> {
        let bytes_written = self.bytes_written.load(Ordering::Acquire);
        self.runs.iter().filter_map(move |run| {
            let mut lines = self.lines[run.lines.clone()].iter();
            let last = lines.rfind(|line| line.end <= bytes_written)?;
            let mut next = CommittedOffset::new(last.offset + 1);
            if let Some(epoch) = last.leader_epoch {
                next = next.with_leader_epoch(epoch);
            }
            Some((run.partition.clone(), next))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offsets 10 and 12 of partition 0, then offset 5 of partition 1.
    fn three_lines() -> Chunk {
        let line = |end, offset| Line { end, offset, leader_epoch: None };
        Chunk {
            bytes: b"aa\nbb\ncccccccc\n".to_vec(),
            lines: vec![line(3, 10), line(6, 12), line(15, 5)],
            runs: vec![
                Run { partition: ("t", 0).into(), lines: 0..2 },
                Run { partition: ("t", 1).into(), lines: 2..3 },
            ],
            ..Chunk::default()
        }
    }

    #[test]
    fn only_lines_written_to_their_end_count() {
        for (room, lines, expected) in [
            (2, 0, vec![]),
            (3, 1, vec![(0, 11)]),
            (5, 1, vec![(0, 11)]),
            (14, 2, vec![(0, 13)]),
            (15, 3, vec![(0, 13), (1, 6)]),
        ] {
            let chunk = three_lines();
            let outcome = chunk.write_to(&mut vec![0; room].as_mut_slice(), usize::MAX, || {});
            assert_eq!(outcome.is_ok(), room == 15);
            assert_eq!(chunk.lines_written(), lines);
            let written = chunk.written().map(|(tp, next)| (tp.partition(), next.offset()));
            assert_eq!(written.collect::<Vec<_>>(), expected, "room for {room} bytes");
        }
    }

    #[test]
    fn pieces_end_where_lines_do() {
        struct Pieces(Vec<usize>);
        impl Write for Pieces {
            fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
                self.0.push(piece.len());
                Ok(piece.len())
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut pieces = Pieces(Vec::new());
        three_lines().write_to(&mut pieces, 7, || {}).unwrap();
        assert_eq!(pieces.0, [6, 9]);
    }

    #[test]
    fn room_that_comes_after_giving_up_is_not_used() {
        let (chunk, mut sink) = (three_lines(), Vec::new());
        chunk.write_to(&mut sink, 7, || assert_eq!(chunk.abandon(), 0)).unwrap();
        assert!(sink.is_empty());
    }
}
