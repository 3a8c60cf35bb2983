//! `gracchus reset`

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, OffsetSpec, ResetPlan};
use gracchus::{Client, ErrorKind, TopicPartition};

use super::groups::{OtherKinds, no_offsets};
use crate::args::reset::ResetArgs;
use crate::args::{Point, Position, warn_if_likely_offset};
use crate::cluster::{Cluster, partitions_of};
use crate::failure::Failure;
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &ResetArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    if args.topic.is_none() && matches!(args.to, Some(Position::Offsets(_))) {
        return Err(Failure::usage("--to PARTITION:OFFSET needs a TOPIC"));
    }
    let client = cluster.connect().await?;
    let admin = client.admin();
    let committed = BTreeSet::from_iter(admin.group_offsets(&args.group).await?.into_keys());
    if committed.is_empty() {
        OtherKinds::default().refuse_share_group(&admin, &args.group).await?;
    }
    let partitions = match &args.topic {
        Some(topic) => partitions_of(&client, topic).await?,
        None => partitions_of_committed_topics(&client, &args.group, &committed).await?,
    };
    let plan = match (&args.to, args.shift) {
        (Some(position), _) => plan_move(&admin, args, position, partitions).await?,
        (None, Some(distance)) => {
            plan_shift(&admin, args, distance, partitions, &committed).await?
        }
        (None, None) => unreachable!("the parser requires one of them"),
    };
    if committed.is_empty() {
        stderr::note_to_person(format_args!("{} so far; check its name", no_offsets(&args.group)));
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

async fn partitions_of_committed_topics(
    client: &Client,
    group: &str,
    committed: &BTreeSet<TopicPartition>,
) -> Result<Vec<TopicPartition>, Failure> {
    let mut partitions = Vec::new();
    for (name, topic) in client.admin().describe_topics(committed.iter().map(|at| at.topic())).await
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
    if partitions.is_empty() { Err(no_offsets(group)) } else { Ok(partitions) }
}

async fn plan_move(
    admin: &Admin,
    args: &ResetArgs,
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
    let plan = admin.plan_reset(&args.group, places.clone()).await.map_err(refusal)?;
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
    distance: i64,
    partitions: Vec<TopicPartition>,
    committed: &BTreeSet<TopicPartition>,
) -> Result<ResetPlan, Failure> {
    let (movable, others): (Vec<_>, Vec<_>) =
        partitions.into_iter().partition(|tp| committed.contains(tp));
    if movable.is_empty() {
        let place = args.topic.as_ref().map(|topic| format!(" in {topic:?}")).unwrap_or_default();
        return Err(Failure::new(format!("{}{place} to shift", no_offsets(&args.group))));
    }
    let distances = movable.into_iter().map(|tp| (tp, distance));
    let plan = admin.plan_shift(&args.group, distances).await.map_err(refusal)?;
    others.iter().for_each(|tp| tracing::warn!("{tp}: there is no committed offset to shift"));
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

fn shell_word(text: &str) -> String {
    match text.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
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
