//! The lines between a stored checkpoint's header and its checksum.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::str::{FromStr, SplitAsciiWhitespace};
use std::sync::Arc;

use gracchus_protocol::TopicId;

use super::{Checkpoint, Entry, SavedPosition};
use crate::types::Shard;
use crate::types::check_topic_name;
use crate::{Stop, TopicPartition};

/// How many characters of a bad line an error repeats.
const QUOTED: usize = 400;

type Parsed<T> = Result<T, &'static str>;

/// `has_event_time` says whether the version has the words for that.
pub(super) fn body<'a>(
    lines: impl Iterator<Item = &'a str>,
    has_event_time: bool,
) -> Result<Checkpoint, String> {
    let mut draft = Draft { has_event_time, ..Draft::default() };
    for line in lines {
        draft.add(Words(line.split_ascii_whitespace().peekable())).map_err(|cause| {
            format!("{cause} in the line {:?}", String::from_iter(line.chars().take(QUOTED)))
        })?;
    }
    let Draft { sequence, shard, stop, watermark, partitions, pending_topics, all_pending, .. } =
        draft;
    Ok(Checkpoint {
        sequence: sequence.ok_or("it has no sequence")?,
        shard: shard.ok_or("it has no shard")?,
        stop,
        watermark,
        partitions,
        pending_topics,
        all_pending,
    })
}

#[derive(Default)]
struct Draft {
    has_event_time: bool,
    sequence: Option<u64>,
    shard: Option<Shard>,
    stop: Option<Stop>,
    watermark: Option<i64>,
    partitions: BTreeMap<TopicPartition, Entry>,
    pending_topics: BTreeSet<Arc<str>>,
    all_pending: bool,
}

impl Draft {
    fn add(&mut self, mut words: Words<'_>) -> Parsed<()> {
        let is_repeat = match words.word()? {
            "sequence" => self.sequence.replace(words.number()?).is_some(),
            "shard" => self.shard.replace(words.shard()?).is_some(),
            "stop" => self.stop.replace(words.stop()?).is_some(),
            "stop-offset" => {
                let Some(Stop::Offsets(offsets)) = &mut self.stop else {
                    return Err("a stop offset without \"stop offsets\"");
                };
                offsets.insert(words.partition(None)?, words.number()?).is_some()
            }
            "watermark" if self.has_event_time => {
                self.watermark.replace(words.watermark()?).is_some()
            }
            "pending-all" => std::mem::replace(&mut self.all_pending, true),
            "pending" => !self.pending_topics.insert(words.topic()?.into()),
            "partition" => {
                let partition = words.partition(self.partitions.keys().next_back())?;
                self.partitions.insert(partition, words.entry(self.has_event_time)?).is_some()
            }
            _ => return Err("an unknown keyword"),
        };
        match words.0.next() {
            Some(_) => Err("an unexpected word"),
            None if is_repeat => Err("a repeated item"),
            None => Ok(()),
        }
    }
}

struct Words<'a>(Peekable<SplitAsciiWhitespace<'a>>);

impl<'a> Words<'a> {
    fn word(&mut self) -> Parsed<&'a str> {
        self.0.next().ok_or("too few words")
    }

    fn number<T: FromStr>(&mut self) -> Parsed<T> {
        number(self.word()?)
    }

    fn optional<T>(&mut self, label: &str, read: fn(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.0.next_if_eq(&label).map(|_| read(self)).transpose()
    }

    fn topic(&mut self) -> Parsed<&'a str> {
        let name = self.word()?;
        check_topic_name(name).map(|()| name).map_err(|_| "an invalid topic name")
    }

    /// Shares the name of `previous` where it can.
    fn partition(&mut self, previous: Option<&TopicPartition>) -> Parsed<TopicPartition> {
        let name = self.topic()?;
        let previous = previous.filter(|previous| previous.topic() == name);
        let name = previous.map_or_else(|| name.into(), |previous| previous.topic.clone());
        Ok(TopicPartition::shared(name, self.number()?))
    }

    fn topic_id(&mut self) -> Parsed<TopicId> {
        let digits = self.word()?;
        let id = u128::from_str_radix(digits, 16).ok().filter(|id| format!("{id:032x}") == digits);
        id.and_then(TopicId::new).ok_or("an invalid topic id")
    }

    fn shard(&mut self) -> Parsed<Shard> {
        let (index, count) = self.word()?.split_once('/').ok_or("an invalid shard")?;
        let shard = Shard { index: number(index)?, count: number(count)? };
        shard.is_valid().then_some(shard).ok_or("an invalid shard")
    }

    fn stop(&mut self) -> Parsed<Stop> {
        Ok(match self.word()? {
            "latest" => Stop::Latest,
            "committed" => Stop::Committed,
            "timestamp" => Stop::Timestamp(self.number()?),
            "offsets" => Stop::Offsets(BTreeMap::new()),
            _ => return Err("an unknown stop"),
        })
    }

    /// Unlike other numbers, it may be negative.
    fn event_time(&mut self) -> Parsed<i64> {
        let word = self.word()?;
        word.parse().ok().filter(|_| !word.starts_with('+')).ok_or("an invalid number")
    }

    /// The two extremes would mean none, and the end of the read.
    fn watermark(&mut self) -> Parsed<i64> {
        let time = Some(self.event_time()?).filter(|time| ![i64::MIN, i64::MAX].contains(time));
        time.ok_or("an invalid watermark")
    }

    fn entry(&mut self, has_event_time: bool) -> Parsed<Entry> {
        let position = match self.word()? {
            "offset" => SavedPosition::At {
                offset: self.number()?,
                leader_epoch: self.optional("epoch", Self::number)?,
                topic_id: self.optional("topic-id", Self::topic_id)?,
            },
            "committed" => SavedPosition::Committed,
            "committed-or-earliest" => SavedPosition::CommittedOrEarliest,
            "earliest" => SavedPosition::Earliest,
            "latest" => SavedPosition::Latest,
            "timestamp" => SavedPosition::Timestamp(self.number()?),
            "last" => SavedPosition::Last(self.number()?),
            _ => return Err("an unknown position"),
        };
        let stop_offset = self.optional("stop", Self::number)?;
        let largest_time = has_event_time.then(|| self.optional("event-time", Self::event_time));
        Ok(Entry { position, stop_offset, largest_time: largest_time.transpose()?.flatten() })
    }
}

fn number<T: FromStr>(word: &str) -> Parsed<T> {
    if word.starts_with('-') {
        return Err("a negative number");
    }
    word.parse().ok().filter(|_| !word.starts_with('+')).ok_or("an invalid number")
}
