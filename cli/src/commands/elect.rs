//! `gracchus elect`

use gracchus::PartitionInfo;
use gracchus::admin::{ElectionOutcome, ElectionType};
use serde_json::Value;

use super::reassign::select;
use crate::args::elect::ElectArgs;
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &ElectArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let (client, mut failures) = (cluster.connect().await?, ItemFailures::default());
    let mut partitions = select(&client, &args.partitions, &mut failures).await?;
    let is_needed = |it: &PartitionInfo| match args.unclean {
        true => it.leader().is_none(),
        false => it.leader() != it.replicas().first().copied(),
    };
    if args.partitions.is_empty() {
        partitions.retain(|_, it| is_needed(it));
        if partitions.is_empty() {
            stderr::note("no partition needs an election");
        }
    }

    let mut rows = Vec::new();
    if args.is_change() {
        let election = if args.unclean { ElectionType::Unclean } else { ElectionType::Preferred };
        for (at, result) in client.admin().elect_leaders(election, partitions.keys()).await {
            let outcome = failures.check("elect a leader", result);
            rows.extend(outcome.map(|outcome| match outcome {
                ElectionOutcome::NotNeeded => row(&partitions[&at], "not-needed"),
                _ => row(&partitions[&at], "elected"),
            }));
        }
    } else {
        rows.extend(partitions.values().map(|it| match it.replicas().first() {
            _ if !is_needed(it) => row(it, "not-needed"),
            Some(id) if !args.unclean && !it.in_sync_replicas().contains(id) => {
                row(it, "not-in-sync")
            }
            _ => row(it, "planned"),
        }));
    }
    if !rows.is_empty() {
        let columns = ["topic", "partition", "old_leader", "replicas", "election"];
        Table { columns, rows }.print(json).await?;
    }
    if !args.is_change() && partitions.values().any(is_needed) {
        if args.unclean {
            tracing::warn!("an unclean election loses the records that the new leader lacks");
        }
        note_not_executed();
    }
    failures.finish()
}

fn row(partition: &PartitionInfo, election: &str) -> [Value; 5] {
    let (at, leader) = (partition.topic_partition(), partition.leader());
    let replicas = partition.replicas();
    [at.topic().into(), at.partition().into(), leader.into(), replicas.into(), election.into()]
}
