//! `gracchus reassign`

mod execute;
mod placement;
mod plan;
mod plan_file;
mod under_way;

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::ClusterInfo;
use gracchus::{Client, PartitionInfo, TopicPartition};

use self::placement::Goal;
use self::plan::{Destination, Layout, Placed};
use super::brokers::check_runs;
use crate::args::reassign::{BrokerIds, MoveArgs, ReassignArgs, ReassignCommand, Selection};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};

pub async fn run(args: &ReassignArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let Some(command) = &args.command else {
        return under_way::list(&cluster.connect().await?, json).await;
    };
    let mut failures = ItemFailures::default();
    let mut survey = async |selections: &[Selection]| {
        Layout::of(cluster.connect().await?, selections, &mut failures).await
    };
    let (layout, wanted, flags) = match command {
        ReassignCommand::Cancel { partitions, execute } => {
            return under_way::cancel(&cluster.connect().await?, partitions, *execute, json).await;
        }
        ReassignCommand::Move(args) => {
            let layout = survey(&args.partitions).await?;
            let wanted = moved(&layout, args)?;
            (layout, wanted, &args.plan)
        }
        ReassignCommand::Drain { brokers, to, plan } => {
            let layout = survey(&[]).await?;
            let wanted = drained(&layout, brokers, to.as_ref())?;
            (layout, wanted, plan)
        }
        ReassignCommand::Spread { partitions, plan } => {
            let layout = survey(partitions).await?;
            let wanted = layout.place(&spread_over(&layout.cluster, None)?);
            (layout, wanted, plan)
        }
        ReassignCommand::Apply { file, plan } => {
            let wanted = plan_file::read(file).await?;
            let selections = Vec::from_iter(wanted.keys().map(|at| Selection {
                topic: at.topic().to_owned(),
                partitions: Some(vec![at.partition()]),
            }));
            let wanted = wanted.into_iter().map(|(at, destination)| (at, Ok(destination)));
            (survey(&selections).await?, wanted.collect(), plan)
        }
        ReassignCommand::LogDir { partitions, broker, to, plan } => {
            let layout = survey(partitions).await?;
            let wanted = moved_to_dir(&layout, partitions, *broker, to)?;
            (layout, wanted, plan)
        }
    };
    let plan = layout.plan(wanted, &mut failures).await;
    if let Err(failure) = execute::run(&layout, plan, flags, cluster, json, &mut failures).await {
        failures.add(failure);
    }
    failures.finish()
}

/// The goal of an even spread over some brokers, or over all that run.
fn spread_over(cluster: &ClusterInfo, ids: Option<&BrokerIds>) -> Result<Goal, Failure> {
    let ids = ids.map(|ids| &ids.0);
    ids.into_iter().flatten().try_for_each(|id| check_runs(cluster, *id))?;
    let brokers = cluster.brokers().iter();
    let racks = brokers.clone().filter_map(|it| Some((it.id(), it.rack()?.to_owned())));
    Ok(Goal {
        takers: brokers
            .map(|it| it.id())
            .filter(|id| ids.is_none_or(|it| it.contains(id)))
            .collect(),
        racks: racks.collect(),
        leaving: BTreeSet::new(),
        replication_factor: None,
        evens_out: true,
    })
}

fn moved(layout: &Layout, args: &MoveArgs) -> Result<Placed, Failure> {
    if let Some(BrokerIds(replicas)) = &args.replicas {
        let exactly = |at: &TopicPartition| (at.clone(), Ok(Destination::on(replicas.clone())));
        return Ok(layout.replicas.keys().map(exactly).collect());
    }
    let mut goal = spread_over(&layout.cluster, args.to.as_ref())?;
    goal.replication_factor = args.replication_factor.map(usize::from);
    match args.to {
        Some(_) => goal.leaving = &layout.holders() - &goal.takers,
        None => goal.evens_out = false,
    }
    Ok(layout.place(&goal))
}

fn drained(layout: &Layout, ids: &[i32], to: Option<&BrokerIds>) -> Result<Placed, Failure> {
    let holders = layout.holders();
    for id in ids {
        if to.is_some_and(|to| to.0.contains(id)) {
            return Err(Failure::usage(format!("broker {id} cannot both give and take replicas")));
        }
        // A broker that has died can still be drained.
        if !holders.contains(id) {
            check_runs(&layout.cluster, *id)?;
        }
    }
    let (all, leaving) = (spread_over(&layout.cluster, to)?, ids.iter().copied().collect());
    Ok(layout.place(&Goal { takers: &all.takers - &leaving, leaving, evens_out: false, ..all }))
}

/// Of a whole topic, only the partitions that the broker holds are meant.
fn moved_to_dir(
    layout: &Layout,
    selections: &[Selection],
    broker: i32,
    dir: &str,
) -> Result<Placed, Failure> {
    check_runs(&layout.cluster, broker)?;
    let mut placed = Placed::new();
    for (at, replicas) in &layout.replicas {
        if replicas.contains(&broker) {
            let dirs = BTreeMap::from([(broker, dir.to_owned())]);
            placed.insert(at.clone(), Ok(Destination { replicas: replicas.clone(), dirs }));
        } else if is_named(selections, at) {
            placed.insert(at.clone(), Err(format!("broker {broker} has no replica of it")));
        }
    }
    Ok(placed)
}

/// Whether a partition was given by its number, and not only by its topic.
fn is_named(selections: &[Selection], at: &TopicPartition) -> bool {
    let of_topic = selections.iter().filter(|it| it.topic == at.topic());
    of_topic.flat_map(|it| it.partitions.iter().flatten()).any(|number| *number == at.partition())
}

/// Describes the selected partitions, or all if there is no selection.
pub async fn select(
    client: &Client,
    selections: &[Selection],
    failures: &mut ItemFailures,
) -> Result<BTreeMap<TopicPartition, PartitionInfo>, Failure> {
    let entry = |it: &PartitionInfo| (it.topic_partition().clone(), it.clone());
    if selections.is_empty() {
        let topics = client.list_topics().await?;
        return Ok(topics.iter().flat_map(|topic| topic.partitions()).map(entry).collect());
    }
    let mut topics = BTreeMap::new();
    for (name, result) in
        client.admin().describe_topics(selections.iter().map(|it| &it.topic)).await
    {
        if let Some(topic) = failures.check(format_args!("describe {name:?}"), result) {
            topics.insert(name, BTreeMap::from_iter(topic.partitions().iter().map(entry)));
        }
    }
    let mut selected = BTreeMap::new();
    for Selection { topic, partitions } in selections {
        let Some(all) = topics.get(topic) else { continue };
        let Some(numbers) = partitions else {
            selected.extend(all.values().map(entry));
            continue;
        };
        for number in numbers {
            match all.get(&TopicPartition::new(topic, *number)) {
                Some(partition) => selected.extend([entry(partition)]),
                None => failures.add(Failure::new(format!(
                    "topic {topic:?} has no partition {number}, only 0 to {}",
                    all.len().saturating_sub(1)
                ))),
            }
        }
    }
    Ok(selected)
}
