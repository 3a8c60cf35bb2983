//! The stored form, which `docs/checkpoint-format.md` specifies. Every release reads all earlier
//! versions.

use std::fmt::{self, Write};

use super::{Checkpoint, Entry, SavedPosition, parse};
use crate::{Error, ErrorKind, Result, Stop};

const MAGIC: &str = "gracchus-checkpoint";
const VERSION: u64 = 1;
const CHECKSUM: &str = "crc32c";
pub(super) const MAX_BYTES: usize = 64 << 20;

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
        let body = Body(self).to_string();
        format!("{body}{CHECKSUM} {:08x}\n", crc32c::crc32c(body.as_bytes()))
    }
}

pub(super) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::BadCheckpoint, message)
}

/// The error completes a sentence that begins "the checkpoint".
pub(super) fn decode(bytes: &[u8]) -> Result<Checkpoint, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("is over the limit of {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(bytes).map_err(|_| "is damaged: it is not UTF-8 text")?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut lines = text.split(['\n', '\r']).map(str::trim_ascii).filter(|line| !line.is_empty());

    // A later version may be checked in another way.
    let header = lines.next().ok_or("is empty")?;
    check_version(header)?;

    let stated = lines.next_back().and_then(|line| value_of(CHECKSUM, line));
    let stated = stated.filter(|digits| digits.len() == 8);
    let stated = stated.ok_or("is cut off or damaged: it does not end with its checksum")?;
    let actual = lines.clone().fold(add_to_checksum(0, header), add_to_checksum);
    if stated != format!("{actual:08x}") {
        return Err("is damaged: its checksum does not match".into());
    }
    parse::body(lines).map_err(|cause| format!("is invalid: {cause}"))
}

fn check_version(header: &str) -> Result<(), String> {
    match value_of(MAGIC, header).and_then(|version| version.parse::<u64>().ok()) {
        Some(VERSION) => Ok(()),
        Some(newer) if newer > VERSION => Err(format!(
            "is of version {newer}, from a newer release: this one reads up to version {VERSION}"
        )),
        _ => Err(format!("is damaged or something else: it does not begin \"{MAGIC} {VERSION}\"")),
    }
}

fn value_of<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let mut words = line.split_ascii_whitespace();
    match (words.next(), words.next(), words.next()) {
        (Some(first), value, None) if first == keyword => value,
        _ => None,
    }
}

/// Sums a line as it was written, since editors and transfers change spacing.
fn add_to_checksum(mut sum: u32, line: &str) -> u32 {
    let mut words = line.split_ascii_whitespace().peekable();
    while let Some(word) = words.next() {
        let separator = if words.peek().is_some() { b" " } else { b"\n" };
        sum = crc32c::crc32c_append(crc32c::crc32c_append(sum, word.as_bytes()), separator);
    }
    sum
}

/// All lines but the checksum's.
struct Body<'a>(&'a Checkpoint);

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Checkpoint { sequence, shard, stop, partitions, pending_topics, all_pending } = self.0;
        writeln!(f, "{MAGIC} {VERSION}\nsequence {sequence}\nshard {shard}")?;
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

fn write_entry(f: &mut fmt::Formatter<'_>, Entry { position, stop_offset }: &Entry) -> fmt::Result {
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
    f.write_char('\n')
}
