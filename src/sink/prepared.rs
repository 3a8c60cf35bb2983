//! The value that a job stores between a sink's two phases. `docs/checkpoint-format.md` specifies
//! its stored form.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use gracchus_protocol::messages::transactions::Identity;

use crate::checkpoint::envelope;
use crate::producer::OpenTransaction;
use crate::{Error, ErrorKind, Result};

const MAGIC: &str = "gracchus-prepared";
const VERSION: u64 = 1;
const MAX_NAME_BYTES: usize = 1000;
/// One for the stored transaction, one for that being stored, and one for the output that follows.
pub(super) const SLOTS: usize = 3;

/// Output that a [`Sink`](super::Sink) has written and not committed. Store it in one atomic write
/// with the job's state and its [`Checkpoint`](crate::Checkpoint).
///
/// It is a few lines of text, and holds no record.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "store it, and then commit it"]
pub struct Prepared {
    pub(super) sink: String,
    /// `None` if nothing was sent.
    pub(super) output: Option<Output>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Output {
    /// Which of the sink's transactional ids it is under.
    pub slot: usize,
    pub transaction: OpenTransaction,
    pub records: u64,
}

pub(super) fn is_valid_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let rule = format!("use 1 to {MAX_NAME_BYTES} printable ASCII characters, and no space");
    let invalid = || Error::config("the sink's name is invalid").with_advice(rule);
    is_valid_name(name).then_some(()).ok_or_else(invalid)
}

impl Prepared {
    /// The name of the sink that it is from.
    pub fn sink_name(&self) -> &str {
        &self.sink
    }

    /// How many records wait for the commit.
    pub fn records(&self) -> u64 {
        self.output.map_or(0, |output| output.records)
    }

    /// The stored form: a few lines of ASCII with a version and a checksum, which every later
    /// release can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_text().into_bytes()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave, whatever has become of its line endings and
    /// spacing. Anything else is an error of kind [`BadCheckpoint`](ErrorKind::BadCheckpoint).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let opened = envelope::open(bytes, MAGIC, VERSION).and_then(|(_, lines)| {
            // One word more than there can be is enough to refuse it.
            let words = Vec::from_iter(lines.flat_map(str::split_ascii_whitespace).take(17));
            parse(&words).ok_or_else(|| "is invalid: it is not what a sink writes".into())
        });
        let refusal = |cause| format!("the prepared transaction {cause}");
        opened.map_err(|cause| Error::new(ErrorKind::BadCheckpoint, refusal(cause)))
    }

    fn to_text(&self) -> String {
        envelope::seal(MAGIC, VERSION, Body(self))
    }
}

struct Body<'a>(&'a Prepared);

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "sink {}", self.0.sink)?;
        let Some(Output { slot, transaction, records }) = self.0.output else { return Ok(()) };
        let OpenTransaction { identity, has_kip_890, began, timeout } = transaction;
        let (Identity { producer_id, epoch }, protocol) = (identity, 1 + u8::from(has_kip_890));
        writeln!(f, "transaction {slot} producer {producer_id} epoch {epoch} protocol {protocol}")?;
        writeln!(f, "records {records} began {began} timeout {}", timeout.as_millis())
    }
}

fn parse(words: &[&str]) -> Option<Prepared> {
    let (["sink", name], rest) = words.split_first_chunk()? else { return None };
    let output = if rest.is_empty() { None } else { Some(parse_output(rest)?) };
    is_valid_name(name).then(|| Prepared { sink: (*name).to_owned(), output })
}

fn parse_output(words: &[&str]) -> Option<Output> {
    let mut pairs = words.chunks(2);
    let mut value = |label: &str| match pairs.next()? {
        [first, value] if *first == label => Some(*value),
        _ => None,
    };
    let slot = number(value("transaction")?).filter(|slot| *slot < SLOTS)?;
    let identity =
        Identity { producer_id: number(value("producer")?)?, epoch: number(value("epoch")?)? };
    let protocol: u8 = number(value("protocol")?).filter(|it| matches!(it, 1 | 2))?;
    let (records, began) = (number(value("records")?)?, number(value("began")?)?);
    let timeout = Duration::from_millis(number(value("timeout")?)?);
    let transaction = OpenTransaction { identity, has_kip_890: protocol == 2, began, timeout };
    pairs.next().is_none().then_some(Output { slot, transaction, records })
}

fn number<T: FromStr>(word: &str) -> Option<T> {
    word.parse().ok().filter(|_| !word.starts_with(['+', '-']))
}

/// Writes the text of [`Prepared::to_bytes`] as a string. Needs the `serde` feature.
#[cfg(feature = "serde")]
impl serde::Serialize for Prepared {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_text())
    }
}

/// Checks a string as [`Prepared::from_bytes`] does. Needs the `serde` feature.
#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Prepared {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::from_bytes(text.as_bytes()).map_err(serde::de::Error::custom)
    }
}
