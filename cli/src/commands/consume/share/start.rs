//! Where a group starts that has no offsets yet: saying so, and changing it for `--from`.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, ConfigEntry, ConfigResource, OffsetSpec};
use gracchus::{ErrorKind, OffsetResetStrategy, TopicPartition};

use super::{LOOKUP_PATIENCE, Task, kind};
use crate::args::{Point, Position};
use crate::commands::groups::share::{START_CONFIG, start_offsets};
use crate::failure::Failure;
use crate::stderr;

pub type Configs = BTreeMap<String, ConfigEntry>;
type Offsets = BTreeMap<TopicPartition, Option<i64>>;

/// What could be found out about the group.
pub struct Start<'a> {
    task: &'a Task<'a>,
    admin: &'a Admin,
    /// The partitions that it has been assigned. They get an offset with their first acknowledgement.
    offsets: gracchus::Result<Offsets>,
    configs: Option<Configs>,
}

impl<'a> Start<'a> {
    /// It fails only for a group of another kind.
    pub async fn look_up(task: &'a Task<'a>, admin: &'a Admin) -> Result<Self, Failure> {
        let brief = admin.timeout(LOOKUP_PATIENCE.min(task.cluster.timeout));
        let resource = ConfigResource::Group(task.group.to_owned());
        let (offsets, configs) =
            tokio::join!(start_offsets(&brief, task.group), brief.describe_configs([resource]));
        let offsets = match offsets {
            Err(error) if error.kind() == ErrorKind::UnknownGroup => {
                kind::refuse_consumer_group(&brief, task.group).await?;
                Ok(Offsets::new())
            }
            offsets => offsets,
        };
        let configs = configs.all().ok().and_then(|all| all.into_values().next());
        Ok(Self { task, admin, offsets, configs })
    }

    pub fn configs(&self) -> Option<&Configs> {
        self.configs.as_ref()
    }

    pub async fn arrange(&self, partitions: &[TopicPartition]) -> Result<(), Failure> {
        let topics = BTreeSet::from_iter(partitions.iter().map(TopicPartition::topic));
        let (old, new): (Vec<_>, Vec<_>) =
            topics.into_iter().partition(|it| self.has_offsets_in(it));
        let (word, strategy) = match self.task.args.from {
            Some(Position::At(Point::Earliest)) => ("earliest", OffsetResetStrategy::Earliest),
            Some(Position::At(Point::Latest)) => ("latest", OffsetResetStrategy::Latest),
            _ => {
                new.iter().for_each(|topic| self.note_if_records_are_skipped(topic));
                return Ok(());
            }
        };
        for topic in old {
            self.note_unmoved(word, topic, "has offsets in");
        }
        let Some(first_new) = new.first() else { return Ok(()) };
        self.check_may_configure(word, first_new)?;
        self.configure(word, strategy).await?;
        for topic in new.into_iter().filter(|topic| self.offsets_in(topic).next().is_some()) {
            if strategy == OffsetResetStrategy::Earliest {
                self.rewind(topic, partitions).await?;
            } else if !self.starts_at(word) {
                // Moving it forward would skip the records that have come since its first fetch.
                self.note_unmoved(word, topic, "has begun to read");
            }
        }
        Ok(())
    }

    /// The config holds for all of a group's topics, so that of an established group is left alone.
    fn check_may_configure(&self, word: &str, topic: &str) -> Result<(), Failure> {
        match &self.offsets {
            Err(error) if error.kind() == ErrorKind::Unsupported => Err(error.clone().into()),
            _ if self.starts_at(word) => Ok(()),
            Err(error) => Err(self.refusal(word, error.clone())),
            Ok(offsets) if offsets.values().all(Option::is_none) => Ok(()),
            Ok(_) => Err(Failure::new(format!(
                "--from {word} would change where share group {:?} starts in its other topics too. \
                 To start it there in {topic} alone, stop its members, run {} and drop --from",
                self.task.group,
                self.task.reset_command(topic, word)
            ))),
        }
    }

    async fn rewind(&self, topic: &str, partitions: &[TopicPartition]) -> Result<(), Failure> {
        let of_topic = partitions.iter().filter(|it| it.topic() == topic);
        let Err(error) = self.reset(of_topic.map(|it| (it.clone(), OffsetSpec::Earliest))).await
        else {
            return Ok(());
        };
        match (error.kind() == ErrorKind::GroupInUse, self.starts_at("earliest")) {
            // Members that were started together all have the same `--from`.
            (true, true) => {}
            (true, false) => {
                self.note_unmoved("earliest", topic, "has members, and has begun to read")
            }
            (false, true) => stderr::note(format_args!(
                "share group {:?} may have passed over the older records of {topic}, and cannot be \
                 reset: {error}",
                self.task.group
            )),
            (false, false) => return Err(self.refusal("earliest", error)),
        }
        Ok(())
    }

    fn offsets_in(&self, topic: &str) -> impl Iterator<Item = Option<i64>> {
        let all = self.offsets.iter().flatten();
        all.filter(move |(partition, _)| partition.topic() == topic).map(|(_, offset)| *offset)
    }

    fn has_offsets_in(&self, topic: &str) -> bool {
        self.offsets_in(topic).any(|offset| offset.is_some())
    }

    fn starts_at(&self, word: &str) -> bool {
        let Some(configs) = self.configs() else { return false };
        let start = configs.get(START_CONFIG).and_then(ConfigEntry::value);
        start.unwrap_or("latest").eq_ignore_ascii_case(word)
    }

    /// It is set even if it shows already, because that waits until every broker has it.
    async fn configure(&self, word: &str, strategy: OffsetResetStrategy) -> Result<(), Failure> {
        match self.admin.set_share_group_start(self.task.group, strategy).await {
            Err(error) if !self.starts_at(word) => Err(self.refusal(word, error)),
            _ => Ok(()),
        }
    }

    /// A leader keeps the start that it has found for an earlier member, whatever the config now says.
    async fn reset(
        &self,
        places: impl Iterator<Item = (TopicPartition, OffsetSpec)>,
    ) -> gracchus::Result<()> {
        let plan = self.admin.plan_share_group_reset(self.task.group, places).await?;
        // Another member may have come and gone since we looked.
        if plan.changes().values().all(|change| change.old_offset().is_none()) {
            self.admin.execute_reset(&plan).await?.all()?;
        }
        Ok(())
    }

    fn refusal(&self, word: &str, error: gracchus::Error) -> Failure {
        Failure::from(error).about(format_args!(
            "cannot make share group {:?} start at the {word} record",
            self.task.group
        ))
    }

    /// By the time that someone reads this, the member has fetched, so the config alone is no help.
    fn note_if_records_are_skipped(&self, topic: &str) {
        if self.offsets.is_ok() && self.starts_at("latest") {
            stderr::note(format_args!(
                "share group {:?} has no offsets in {topic} yet, and starts at the latest record. \
                 To read older ones, stop its members and run {}. A new group can be started \
                 with --from earliest",
                self.task.group,
                self.task.reset_command(topic, "earliest")
            ));
        }
    }

    fn note_unmoved(&self, word: &str, topic: &str, because_it: &str) {
        stderr::note(format_args!(
            "--from {word} does not move share group {:?}, which {because_it} {topic} and goes on \
             from there. To move it, stop its members and run {}",
            self.task.group,
            self.task.reset_command(topic, word)
        ));
    }
}
