//! What to read, and from where.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gracchus::{Checkpoint, Client, Consumer, ConsumerBuilder, Start, Stop, TopicPartition};

use super::{conflicts, scan, stops};
use crate::args::{ConsumeArgs, Point, Position, Shard, Until};
use crate::cluster::{Cluster, START_MODE, STOP_MODE, partitions_of};
use crate::failure::Failure;

#[derive(Debug)]
pub struct Plan<'a> {
    topics: BTreeSet<&'a str>,
    /// Empty for all.
    pub partitions: BTreeSet<i32>,
    pub shard: Option<Shard>,
    pub from: Position,
    /// How many records before `from`, which is then the end, the read starts.
    tail: Option<u64>,
    pub until: Option<Until>,
    /// The flag or the setting that gave each of those two, for messages.
    pub from_name: &'static str,
    pub until_name: &'static str,
    pub checkpoint: Option<&'a Path>,
    pub group: Option<&'a str>,
    pub joins: bool,
    pub merges: bool,
}

impl<'a> Plan<'a> {
    /// Refuses flags that contradict each other, before any connection is made.
    pub fn new(args: &'a ConsumeArgs, cluster: &'a Cluster) -> Result<Self, Failure> {
        let group = args.group.as_deref().or(cluster.group.as_deref());
        let default_from = match (group, args.assign) {
            (None, false) => Position::At(Point::Earliest),
            (None, true) => return Err(Failure::usage("--assign needs --group")),
            (Some(_), _) => Position::Committed,
        };
        let (scan_from, scan_until) = (scan::from(cluster), scan::until(cluster));
        let (from, from_name) = match (args.tail, &args.from, scan_from) {
            (Some(_), ..) => (Position::At(Point::Latest), "--tail"),
            (None, Some(from), _) => (from.clone(), "--from"),
            (None, None, Some(from)) => (from, START_MODE),
            (None, None, None) => (default_from, "--from"),
        };
        let is_until_set = args.until.is_none() && scan_until.is_some();
        let plan = Self {
            topics: args.topics.iter().map(String::as_str).collect(),
            partitions: args.partitions.iter().copied().collect(),
            shard: args.shard,
            from,
            tail: args.tail,
            until: args.until.clone().or(scan_until),
            from_name,
            until_name: if is_until_set { STOP_MODE } else { "--until" },
            checkpoint: args.checkpoint.as_deref(),
            group,
            joins: group.is_some() && !args.assign,
            merges: args.merge_by_timestamp,
        };
        conflicts::check(&plan, cluster)?;
        Ok(plan)
    }

    /// Whether a restart without a commit could start later than this read, and so skip records.
    pub fn start_moves_with_time(&self, cluster: &Cluster) -> bool {
        let reset = cluster.setting::<String>("auto.offset.reset");
        matches!(self.from, Position::At(Point::Latest))
            || reset.is_some_and(|reset| reset == "latest" || reset.starts_with("by_duration"))
    }

    pub fn load_checkpoint(&self) -> Result<Option<Checkpoint>, Failure> {
        let Some(file) = self.checkpoint else { return Ok(None) };
        let restored = Checkpoint::load(file)?;
        let known = restored.iter().flat_map(Checkpoint::offsets);
        if let Some(unread) = known.map(|(partition, _)| partition).find(|p| !self.reads(p)) {
            return Err(Failure::usage(format!(
                "{} holds a position in {unread}, which this read leaves out and would lose. \
                 Read the same topics and partitions, or give --checkpoint another file",
                file.display()
            )));
        }
        Ok(restored)
    }

    fn reads(&self, partition: &TopicPartition) -> bool {
        self.topics.contains(partition.topic()) && self.reads_number(partition.partition())
    }

    pub fn reads_number(&self, partition: i32) -> bool {
        self.partitions.is_empty() || self.partitions.contains(&partition)
    }

    pub async fn open(
        &self,
        cluster: &Cluster,
        restored: Option<Checkpoint>,
    ) -> Result<Consumer, Failure> {
        let client = cluster.connect().await?;
        let partitions = self.find_partitions(&client).await?;

        let mut builder =
            cluster.consumer(&client).start(self.start()).merge_by_timestamp(self.merges);
        if let Some(group) = self.group {
            builder = builder.group(group);
        }
        if let Some(Shard { index, count }) = self.shard {
            builder = builder.shard(index, count);
        }
        if let Some(mut stop) = self.stop() {
            if restored.is_some() {
                stop = stops::as_of_now(stop, &partitions, cluster.consumer(&client)).await?;
            }
            builder = builder.stop(stop);
        }
        if self.joins {
            return Ok(builder.subscribe(self.topics.iter().copied())?);
        }
        match self.checkpoint.zip(restored) {
            Some((file, restored)) => {
                self.assign(builder.restore(restored), partitions).map_err(|error| {
                    Failure::from(error)
                        .about(format_args!("cannot resume from {}", file.display()))
                })
            }
            None => {
                let consumer = self.assign(builder, partitions.clone())?;
                if self.checkpoint.is_some() && self.start_moves_with_time(cluster) {
                    // The first checkpoint must say where this run started. After a kill, the next
                    // would otherwise look that up anew, and skip what has arrived in between.
                    for partition in &partitions {
                        consumer.position(partition).await?;
                    }
                }
                Ok(consumer)
            }
        }
    }

    fn assign(
        &self,
        builder: ConsumerBuilder,
        partitions: Vec<TopicPartition>,
    ) -> gracchus::Result<Consumer> {
        if self.partitions.is_empty() {
            builder.assign_topics(self.topics.iter().copied())
        } else {
            builder.assign(partitions)
        }
    }

    /// Up front, so that a typo in one name does not end a read that has printed half of another.
    async fn find_partitions(&self, client: &Client) -> Result<Vec<TopicPartition>, Failure> {
        let mut named = self.partitions.clone();
        if let Position::Offsets(offsets) = &self.from {
            named.extend(offsets.keys());
        }
        if let Some(Until::Offsets(offsets)) = &self.until {
            named.extend(offsets.keys());
        }
        let mut found = Vec::new();
        for topic in &self.topics {
            let partitions = partitions_of(client, topic).await?;
            let count = partitions.len();
            if let Some(missing) = named.iter().find(|&&partition| partition as usize >= count) {
                return Err(Failure::new(format!(
                    "topic {topic} has no partition {missing}; its last one is {}",
                    count.saturating_sub(1)
                )));
            }
            found.extend(partitions.into_iter().filter(|partition| self.reads(partition)));
        }
        Ok(found)
    }

    fn start(&self) -> Start {
        match &self.from {
            Position::Committed => Start::Committed,
            Position::At(Point::Earliest) => Start::Earliest,
            Position::At(Point::Latest) => self.tail.map_or(Start::Latest, Start::Last),
            Position::At(Point::Time(millis)) => Start::Timestamp(*millis),
            Position::Offsets(offsets) => Start::Offsets(self.in_each_topic(offsets)),
        }
    }

    fn stop(&self) -> Option<Stop> {
        self.until.as_ref().map(|until| match until {
            Until::Committed => Stop::Committed,
            Until::End => Stop::Latest,
            Until::Time(millis) => Stop::Timestamp(*millis),
            Until::Offsets(offsets) => Stop::Offsets(self.in_each_topic(offsets)),
        })
    }

    fn in_each_topic(&self, offsets: &BTreeMap<i32, i64>) -> BTreeMap<TopicPartition, i64> {
        let in_topic =
            |topic| offsets.iter().map(move |(&number, &at)| ((topic, number).into(), at));
        self.topics.iter().copied().flat_map(in_topic).collect()
    }
}
