//! What to read, and from where.

use std::collections::BTreeSet;

use gracchus::{Client, Consumer, OffsetResetStrategy, Start};

use crate::args::{ConsumeArgs, Point, Position};
use crate::cluster::{Cluster, partitions_of};
use crate::failure::Failure;
use crate::settings::Settings;

/// Milliseconds in the first days of 1970, which are more likely meant as an offset.
const LIKELY_OFFSETS: std::ops::Range<i64> = 1..1_000_000_000;

#[derive(Debug)]
pub struct Plan<'a> {
    topics: BTreeSet<&'a str>,
    /// Empty for all.
    partitions: BTreeSet<i32>,
    from: Position,
    pub group: Option<&'a str>,
    joins: bool,
}

impl<'a> Plan<'a> {
    /// Refuses flags that contradict each other, before any connection is made.
    pub fn new(args: &'a ConsumeArgs, settings: &'a Settings) -> Result<Self, Failure> {
        let group = args.group.as_deref().or(settings.group.as_deref());
        let default_from = match (group, args.assign) {
            (None, false) => Position::At(Point::Earliest),
            (None, true) => return Err(Failure::usage("--assign needs --group")),
            (Some(_), _) => Position::Committed,
        };
        let plan = Self {
            topics: args.topics.iter().map(String::as_str).collect(),
            partitions: args.partitions.iter().copied().collect(),
            from: args.from.clone().unwrap_or(default_from),
            group,
            joins: group.is_some() && !args.assign,
        };
        if plan.joins {
            plan.check_joining()?;
            settings.membership.check().map_err(Failure::usage)?;
        }
        plan.check_from()?;
        Ok(plan)
    }

    fn check_joining(&self) -> Result<(), Failure> {
        if !matches!(self.from, Position::Committed) {
            return Err(Failure::usage(
                "--from would rewind the group at every rebalance. Add --assign to commit to the \
                 group without joining, drop --group to only read, or choose where a new group \
                 starts with -X auto.offset.reset=earliest|latest",
            ));
        }
        if !self.partitions.is_empty() {
            return Err(Failure::usage(
                "--partition cannot choose for a member, whose partitions come from its group. \
                 Add --assign to commit to the group without joining, or drop --group to only read",
            ));
        }
        Ok(())
    }

    /// Whether a restart without a commit could start later than this read, and so skip records.
    pub fn start_moves_with_time(&self, settings: &Settings) -> bool {
        use OffsetResetStrategy::{ByDuration, Latest};
        matches!(self.from, Position::At(Point::Latest))
            || matches!(settings.reset, Some(Latest | ByDuration(_)))
    }

    fn check_from(&self) -> Result<(), Failure> {
        match &self.from {
            Position::Offsets(offsets) if !self.partitions.is_empty() => {
                if let Some(unread) = offsets.keys().find(|key| !self.partitions.contains(key)) {
                    return Err(Failure::usage(format!(
                        "--from names partition {unread}, which --partition leaves out"
                    )));
                }
            }
            Position::At(Point::Time(millis)) if LIKELY_OFFSETS.contains(millis) => tracing::warn!(
                "--from {millis} is a time in 1970; for an offset, write PARTITION:{millis}"
            ),
            _ => {}
        }
        Ok(())
    }

    pub async fn open(&self, cluster: &Cluster) -> Result<Consumer, Failure> {
        let client = cluster.connect().await?;
        self.check_partitions_exist(&client).await?;

        let mut builder = cluster.consumer(&client).start(self.start());
        if let Some(group) = self.group {
            builder = builder.group(group);
        }
        if self.joins {
            let builder = cluster.settings.membership.configure(builder);
            return Ok(builder.subscribe(self.topics.iter().copied())?);
        }
        if self.partitions.is_empty() {
            return Ok(builder.assign_topics(self.topics.iter().copied())?);
        }
        let partitions = (self.topics.iter())
            .flat_map(|&topic| self.partitions.iter().map(move |&partition| (topic, partition)));
        Ok(builder.assign(partitions)?)
    }

    /// Up front, so that a typo in one name does not end a read that has printed half of another.
    async fn check_partitions_exist(&self, client: &Client) -> Result<(), Failure> {
        let mut named = self.partitions.clone();
        if let Position::Offsets(offsets) = &self.from {
            named.extend(offsets.keys());
        }
        for topic in &self.topics {
            let count = partitions_of(client, topic).await?.len();
            if let Some(missing) = named.iter().find(|&&partition| partition as usize >= count) {
                return Err(Failure::new(format!(
                    "topic {topic} has no partition {missing}; its last one is {}",
                    count.saturating_sub(1)
                )));
            }
        }
        Ok(())
    }

    fn start(&self) -> Start {
        match &self.from {
            Position::Committed => Start::Committed,
            Position::At(Point::Earliest) => Start::Earliest,
            Position::At(Point::Latest) => Start::Latest,
            Position::At(Point::Time(millis)) => Start::Timestamp(*millis),
            Position::Offsets(offsets) => Start::offsets(self.topics.iter().flat_map(|&topic| {
                offsets.iter().map(move |(&partition, &offset)| ((topic, partition), offset))
            })),
        }
    }
}
