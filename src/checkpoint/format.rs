//! The stored form, which `docs/checkpoint-format.md` specifies. Every release reads all earlier
//! versions.

use std::fmt::{self, Write};

use super::{Checkpoint, Entry, SavedPosition, envelope, parse};
use crate::{Error, ErrorKind, Result, Stop};

const MAGIC: &str = "gracchus-checkpoint";
/// The first to have event time.
const VERSION_2: u64 = 2;

impl Checkpoint {
    /// The stored form: a few lines of ASCII with a version and a checksum, which every later
    /// release can read. `docs/checkpoint-format.md` specifies it.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_text().into_bytes()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave, whatever has become of its line endings and
    /// spacing.
    ///
    /// Input that is empty, damaged, cut off, from a newer release or over 64 MiB is an error of
    /// kind [`BadCheckpoint`](ErrorKind::BadCheckpoint).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes).map_err(|cause| refusal(format!("the checkpoint {cause}")))
    }

    pub(super) fn to_text(&self) -> String {
        // Without event time, the release before version 2 can still read it.
        let mut times = self.partitions.values().map(|entry| entry.largest_time);
        let has_event_time = self.watermark.is_some() || times.any(|time| time.is_some());
        envelope::seal(MAGIC, if has_event_time { VERSION_2 } else { 1 }, Body(self))
    }
}

pub(super) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::BadCheckpoint, message)
}

/// The error completes a sentence that begins "the checkpoint".
pub(super) fn decode(bytes: &[u8]) -> Result<Checkpoint, String> {
    let (version, lines) = envelope::open(bytes, MAGIC, VERSION_2)?;
    parse::body(lines, version >= VERSION_2).map_err(|cause| format!("is invalid: {cause}"))
}

/// The lines between the header and the checksum.
struct Body<'a>(&'a Checkpoint);

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Checkpoint {
            sequence,
            shard,
            stop,
            watermark,
            partitions,
            pending_topics,
            all_pending,
        } = self.0;
        writeln!(f, "sequence {sequence}\nshard {shard}")?;
        match stop {
            None => {}
            Some(Stop::Latest) => writeln!(f, "stop latest")?,
            Some(Stop::Committed) => writeln!(f, "stop committed")?,
            Some(Stop::Timestamp(millis)) => writeln!(f, "stop timestamp {millis}")?,
            Some(Stop::Offsets(offsets)) => {
                writeln!(f, "stop offsets")?;
                for (at, offset) in offsets {
                    writeln!(f, "stop-offset {} {} {offset}", at.topic, at.partition)?;
                }
            }
        }
        if let Some(time) = watermark {
            writeln!(f, "watermark {time}")?;
        }
        if *all_pending {
            writeln!(f, "pending-all")?;
        }
        for topic in pending_topics {
            writeln!(f, "pending {topic}")?;
        }
        for (at, entry) in partitions {
            write!(f, "partition {} {} ", at.topic, at.partition)?;
            write_entry(f, entry)?;
        }
        Ok(())
    }
}

fn write_entry(f: &mut fmt::Formatter<'_>, entry: &Entry) -> fmt::Result {
    let Entry { position, stop_offset, largest_time } = entry;
    match position {
        SavedPosition::At { offset, leader_epoch, topic_id } => {
            write!(f, "offset {offset}")?;
            if let Some(epoch) = leader_epoch {
                write!(f, " epoch {epoch}")?;
            }
            if let Some(id) = topic_id {
                write!(f, " topic-id {:032x}", id.get())?;
            }
        }
        SavedPosition::Committed => f.write_str("committed")?,
        SavedPosition::CommittedOrEarliest => f.write_str("committed-or-earliest")?,
        SavedPosition::Earliest => f.write_str("earliest")?,
        SavedPosition::Latest => f.write_str("latest")?,
        SavedPosition::Timestamp(millis) => write!(f, "timestamp {millis}")?,
        SavedPosition::Last(count) => write!(f, "last {count}")?,
    }
    if let Some(offset) = stop_offset {
        write!(f, " stop {offset}")?;
    }
    if let Some(time) = largest_time {
        write!(f, " event-time {time}")?;
    }
    f.write_char('\n')
}
