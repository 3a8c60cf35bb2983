//! `gracchus reset`

use std::collections::BTreeMap;

use gracchus::admin::{Admin, OffsetSpec, ResetPlan};
use gracchus::{Client, ErrorKind, TopicPartition};

use super::groups::share::{is_share_group, start_offsets};
use super::groups::{no_offsets, shell_word};
use crate::args::reset::ResetArgs;
use crate::args::{Point, Position, warn_if_likely_offset};
use crate::cluster::{Cluster, partitions_of};
use crate::failure::Failure;
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

struct Group<'a> {
    name: &'a str,
    kind: Kind,
    /// A share group may have a partition without an offset.
    offsets: BTreeMap<TopicPartition, Option<i64>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Consumers,
    Share,
    NewShare,
}

impl<'a> Group<'a> {
    async fn find(admin: &Admin, args: &'a ResetArgs) -> Result<Self, Failure> {
        let name = args.group.as_str();
        if !args.share {
            let commits = admin.group_offsets(name).await?;
            if !commits.is_empty() || !is_share_group(admin, name).await? {
                let offsets = commits.into_iter().map(|(at, it)| (at, Some(it.offset()))).collect();
                return Ok(Self { name, kind: Kind::Consumers, offsets });
            }
        }
        match start_offsets(admin, name).await {
            Err(error) if error.kind() == ErrorKind::UnknownGroup => {
                if admin.describe_groups([name]).await.all().is_ok() {
                    let message = format!("group {name:?} is not a share group; leave out --share");
                    return Err(Failure::new(message));
                }
                Ok(Self { name, kind: Kind::NewShare, offsets: BTreeMap::new() })
            }
            offsets => Ok(Self { name, kind: Kind::Share, offsets: offsets? }),
        }
    }

    fn word_for_offset(&self) -> &'static str {
        if self.kind == Kind::Consumers { "committed offset" } else { "start offset" }
    }

    fn no_offsets(&self) -> Failure {
        match self.kind {
            Kind::Consumers => no_offsets(self.name),
            _ => Failure::new(format!("share group {:?} has no start offsets", self.name)),
        }
    }
}

pub async fn run(args: &ResetArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    if args.topic.is_none() && matches!(args.to, Some(Position::Offsets(_))) {
        return Err(Failure::usage("--to PARTITION:OFFSET needs a TOPIC"));
    }
    let client = cluster.connect().await?;
    let admin = client.admin();
    let group = Group::find(&admin, args).await?;
    let partitions = match &args.topic {
        Some(topic) => partitions_of(&client, topic).await?,
        None => partitions_of_its_topics(&client, &group).await?,
    };
    let plan = match (&args.to, args.shift) {
        (Some(position), _) => plan_move(&admin, args, &group, position, partitions).await?,
        (None, Some(distance)) => plan_shift(&admin, args, &group, distance, partitions).await?,
        (None, None) => unreachable!("the parser requires one of them"),
    };
    match group.kind {
        Kind::Consumers if group.offsets.is_empty() => stderr::note_to_person(format_args!(
            "{} so far; check its name, or add --share for a new share group",
            group.no_offsets()
        )),
        Kind::NewShare => stderr::note_to_person(format_args!(
            "there is no share group {:?} so far; the reset creates it",
            group.name
        )),
        _ => {}
    }
    if !args.execute {
        table(&plan, |_| true).print(json).await?;
        note_not_executed();
        return Ok(());
    }

    let mut shift = UnfinishedShift(args.shift.map(|_| &plan));
    let results = admin.execute_reset(&plan).await;
    let is_stored = |tp: &TopicPartition| {
        results.as_ref().is_ok_and(|results| matches!(results.get(tp), Some(Ok(()))))
    };
    let errors = Vec::from_iter(results.iter().flatten().filter_map(|(_, it)| it.as_ref().err()));
    let is_in_doubt = errors.iter().any(|error| error.may_be_written());
    if !is_in_doubt && !plan.changes().keys().any(is_stored) {
        shift.0 = None;
    }
    if let Err(error) = &results {
        return Err(refusal(error.clone()));
    }
    errors.iter().for_each(|error| tracing::error!("{error}"));
    table(&plan, is_stored).print(json).await?;
    if errors.is_empty() {
        shift.0 = None;
        return Ok(());
    }
    let verdict = if is_in_doubt { "is not confirmed" } else { "failed" };
    Err(Failure::new(format!("the reset {verdict} for {} of the partitions", errors.len())))
}

async fn partitions_of_its_topics(
    client: &Client,
    group: &Group<'_>,
) -> Result<Vec<TopicPartition>, Failure> {
    let mut partitions = Vec::new();
    for (name, topic) in
        client.admin().describe_topics(group.offsets.keys().map(|at| at.topic())).await
    {
        match topic {
            Err(error) if error.kind() == ErrorKind::UnknownTopic => {
                tracing::warn!("topic {name:?} no longer exists, so it is left out");
            }
            topic => {
                partitions.extend(topic?.partitions().iter().map(|it| it.topic_partition().clone()))
            }
        }
    }
    match group.kind {
        _ if !partitions.is_empty() => Ok(partitions),
        Kind::Consumers => Err(group.no_offsets()),
        _ => Err(Failure::new(format!("{}; name a TOPIC", group.no_offsets()))),
    }
}

async fn plan_move(
    admin: &Admin,
    args: &ResetArgs,
    group: &Group<'_>,
    position: &Position,
    partitions: Vec<TopicPartition>,
) -> Result<ResetPlan, Failure> {
    let everywhere = |place| Vec::from_iter(partitions.into_iter().map(|tp| (tp, place)));
    let places = match position {
        Position::Committed => unreachable!("the parser refuses it"),
        Position::Offsets(offsets) => {
            let topic = args.topic.as_deref().unwrap_or_default();
            let place = |(partition, offset): (&i32, &i64)| {
                (TopicPartition::new(topic, *partition), OffsetSpec::Offset(*offset))
            };
            offsets.iter().map(place).collect()
        }
        Position::At(Point::Earliest) => everywhere(OffsetSpec::Earliest),
        Position::At(Point::Latest) => everywhere(OffsetSpec::Latest),
        Position::At(Point::Time(millis)) => {
            warn_if_likely_offset("--to", *millis);
            everywhere(OffsetSpec::Timestamp(*millis))
        }
    };
    let plan = match group.kind {
        Kind::Consumers => admin.plan_reset(group.name, places.clone()).await,
        _ => admin.plan_share_group_reset(group.name, places.clone()).await,
    };
    let plan = plan.map_err(refusal)?;
    for (tp, place) in places {
        if let OffsetSpec::Offset(asked) = place {
            warn_if_clamped(&tp, asked, plan.changes()[&tp].new_offset());
        }
    }
    Ok(plan)
}

async fn plan_shift(
    admin: &Admin,
    args: &ResetArgs,
    group: &Group<'_>,
    distance: i64,
    partitions: Vec<TopicPartition>,
) -> Result<ResetPlan, Failure> {
    let (movable, others): (Vec<_>, Vec<_>) =
        partitions.into_iter().partition(|tp| matches!(group.offsets.get(tp), Some(Some(_))));
    if movable.is_empty() {
        let place = args.topic.as_ref().map(|topic| format!(" in {topic:?}")).unwrap_or_default();
        return Err(Failure::new(format!("{}{place} to shift", group.no_offsets())));
    }
    let distances = movable.into_iter().map(|tp| (tp, distance));
    let plan = match group.kind {
        Kind::Consumers => admin.plan_shift(group.name, distances).await,
        _ => admin.plan_share_group_shift(group.name, distances).await,
    };
    let (plan, offset) = (plan.map_err(refusal)?, group.word_for_offset());
    others.iter().for_each(|tp| tracing::warn!("{tp}: there is no {offset} to shift"));
    if group.kind == Kind::Share {
        stderr::note_to_person(
            "a start offset may be behind finished records, and those from the new one on come again",
        );
    }
    for (tp, change) in plan.changes() {
        let asked = change.old_offset().unwrap_or_default().saturating_add(distance);
        warn_if_clamped(tp, asked, change.new_offset());
    }
    Ok(plan)
}

fn warn_if_clamped(tp: &TopicPartition, asked: i64, new: i64) {
    if asked != new {
        tracing::warn!("{tp}: the offset is outside the log, whose nearer end is {new}");
    }
}

/// A shift that may have been stored in part. Running the command again would move that part twice,
/// so on a failure or a signal this tells how to finish with the offsets of the plan.
struct UnfinishedShift<'a>(Option<&'a ResetPlan>);

impl Drop for UnfinishedShift<'_> {
    fn drop(&mut self) {
        let Some(plan) = self.0 else { return };
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        for (tp, change) in plan.changes() {
            let pair = format!("{}:{}", tp.partition(), change.new_offset());
            topics.entry(tp.topic()).or_default().push(pair);
        }
        stderr::note("do not repeat --shift, which could move offsets twice; to finish, use:");
        for (topic, pairs) in topics {
            let (group, offsets) = (shell_word(plan.group()), pairs.join(","));
            stderr::note(format_args!("gracchus reset {group} {topic} --to {offsets} --execute"));
        }
    }
}

fn table(plan: &ResetPlan, is_shown: impl Fn(&TopicPartition) -> bool) -> Table<4> {
    let rows = (plan.changes().iter().filter(|(tp, _)| is_shown(tp)))
        .map(|(tp, change)| {
            let (old, new) = (change.old_offset(), change.new_offset());
            [tp.topic().into(), tp.partition().into(), old.into(), new.into()]
        })
        .collect();
    Table { columns: ["topic", "partition", "old", "new"], rows }
}

/// The library calls a live group a usage error, but the command line is not at fault.
fn refusal(error: gracchus::Error) -> Failure {
    Failure::new(error.to_string())
}
