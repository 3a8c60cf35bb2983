//! Writes records to standard output, and knows how far it got.
//!
//! One chunk fills while a thread writes the other, so a full pipe blocks neither signals nor
//! commits.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::sync::{Arc, mpsc};

use gracchus::{Batch, CommittedOffset, TopicPartition};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::chunk::Chunk;
use super::{Decoded, RecordFormat, fragment, stdout};
use crate::screen::bars;

const FULL_CHUNK: usize = 256 * 1024;
/// A pipe with room takes this much whole, without blocking.
pub const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

pub type Offsets = BTreeMap<TopicPartition, CommittedOffset>;

#[derive(Debug)]
pub struct Output {
    format: RecordFormat,
    filling: Chunk,
    spare: Chunk,
    in_flight: Option<Arc<Chunk>>,
    written: Offsets,
    /// The lines written of all chunks before the one in flight.
    earlier_lines: u64,
    has_failed: bool,
    to_thread: mpsc::Sender<Arc<Chunk>>,
    from_thread: UnboundedReceiver<io::Result<()>>,
    reader_left: Arc<Notify>,
}

impl Output {
    pub fn stdout(format: RecordFormat) -> io::Result<Self> {
        let mut file = stdout::open()?;
        let piece_size = if stdout::may_block(&file)? { PIPE_BUF } else { usize::MAX };
        let is_on_disk = stdout::is_on_disk(&file)?;
        let shares_screen = file.is_terminal() && io::stderr().is_terminal();
        let reader_left = Arc::new(Notify::new());
        watch_for_reader_leaving(Arc::clone(&reader_left));

        let (to_thread, chunks) = mpsc::channel::<Arc<Chunk>>();
        let (outcomes, from_thread) = unbounded_channel();
        std::thread::spawn(move || {
            for chunk in chunks {
                let mut write = || match is_on_disk {
                    true => write_whole_lines(&chunk, &mut file),
                    false => chunk.write_to(&mut file, piece_size, stdout::wait_for_room),
                };
                let outcome = if shares_screen { bars().suspend(write) } else { write() };
                // Before the answer, so that its receiver can reuse the buffers.
                drop(chunk);
                let _ = outcomes.send(outcome);
            }
        });
        Ok(Self {
            format,
            filling: Chunk::default(),
            spare: Chunk::default(),
            in_flight: None,
            written: Offsets::new(),
            earlier_lines: 0,
            has_failed: false,
            to_thread,
            from_thread,
            reader_left,
        })
    }

    /// Adds the first `count` records of the batch. `decoded` has as many, or none.
    pub fn push(
        &mut self,
        batch: &Batch,
        count: usize,
        delivery_count: Option<u32>,
        decoded: &[Decoded],
    ) {
        self.filling.push(batch, count, delivery_count, decoded, &self.format);
    }

    /// The size of what was pushed since writing last started.
    pub fn waiting_bytes(&self) -> usize {
        self.filling.size()
    }

    pub fn has_room(&self) -> bool {
        self.filling.size() < FULL_CHUNK
    }

    pub fn is_flushed(&self) -> bool {
        self.filling.size() == 0 && self.in_flight.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Starts writing what was pushed, and returns when a chunk is out. With nothing to write, it
    /// returns only if the pipe closes. Not to be called again after an error. Cancel safe.
    pub async fn flush_some(&mut self) -> io::Result<()> {
        if self.is_flushed() {
            self.reader_left.notified().await;
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if self.in_flight.is_none() {
            let empty = std::mem::take(&mut self.spare);
            let chunk = Arc::new(std::mem::replace(&mut self.filling, empty));
            let _ = self.to_thread.send(Arc::clone(&chunk));
            self.in_flight = Some(chunk);
        }
        let outcome = self.from_thread.recv().await;
        if let Some(mut chunk) = self.in_flight.take().and_then(Arc::into_inner) {
            self.written.extend(chunk.written());
            self.earlier_lines += chunk.lines_written() as u64;
            chunk.clear();
            self.spare = chunk;
        }
        self.has_failed = !matches!(outcome, Some(Ok(())));
        outcome.unwrap_or_else(|| Err(io::Error::other("the writing thread has died")))
    }

    /// Gives up on what is not written yet. A write that is under way may still complete.
    /// Gives the most that [`lines_written`](Self::lines_written) can then come to.
    pub fn abandon(&mut self) -> u64 {
        self.filling.clear();
        self.earlier_lines + self.in_flight.as_deref().map_or(0, Chunk::abandon) as u64
    }

    /// How many records the system has taken in full, in the order in which they were pushed.
    pub fn lines_written(&self) -> u64 {
        self.earlier_lines + self.in_flight.as_deref().map_or(0, Chunk::lines_written) as u64
    }

    /// For each partition, the offset after its last record that the system has taken in full.
    pub fn written(&mut self) -> &Offsets {
        if let Some(chunk) = &self.in_flight {
            self.written.extend(chunk.written());
        }
        &self.written
    }

    /// Only for flushed output, since lines on their way would bring the partition back.
    pub fn forget(&mut self, partition: &TopicPartition) {
        debug_assert!(self.is_flushed());
        self.written.remove(partition);
    }
}

/// A full disk takes part of a line before it fails.
fn write_whole_lines(chunk: &Chunk, file: &mut File) -> io::Result<()> {
    let length_before = file.metadata()?.len();
    chunk.write_to(file, usize::MAX, || {}).inspect_err(|_| {
        let (bytes, fragment) = chunk.bytes_and_fragment();
        // If this fails too, the next run ends the line.
        let _ = fragment::take_back(file, length_before + bytes, fragment);
    })
}

/// Otherwise `| head` on a quiet topic would hang until the next record fails to be written.
fn watch_for_reader_leaving(reader_left: Arc<Notify>) {
    std::thread::spawn(move || {
        if stdout::wait_for_reader_to_leave() {
            reader_left.notify_one();
        }
    });
}
