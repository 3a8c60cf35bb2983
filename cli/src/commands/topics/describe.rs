//! `gracchus topics describe`

use gracchus::admin::OffsetSpec;
use gracchus::{Client, PartitionInfo};

use crate::args::topics::DescribeArgs;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

pub async fn run(args: &DescribeArgs, client: &Client, json: bool) -> Result<(), Failure> {
    let (admin, mut failures) = (client.admin(), ItemFailures::default());
    let topics = match args.names.is_empty() {
        true => client.list_topics().await?,
        false => (admin.describe_topics(&args.names).await.into_iter())
            .filter_map(|(name, topic)| failures.check(format!("describe {name:?}"), topic))
            .collect(),
    };
    let partitions = topics.iter().flat_map(|topic| topic.partitions());
    let partitions = Vec::from_iter(partitions.filter(|partition| is_shown(partition, args)));

    // Asking about a partition without a leader would only wait for the timeout.
    let led = || partitions.iter().copied().filter(|partition| partition.leader().is_some());
    let (starts, ends) = tokio::join!(
        admin.list_offsets(led().map(|partition| (partition, OffsetSpec::Earliest))),
        admin.list_offsets(led().map(|partition| (partition, OffsetSpec::Latest))),
    );

    let mut rows = Vec::new();
    for partition in &partitions {
        let at = partition.topic_partition();
        let offsets = starts.get(at).cloned().zip(ends.get(at).cloned());
        let offsets = offsets.map(|(start, end)| Ok((start?, end?)));
        if offsets.is_none() {
            failures.add(Failure::new(format!("{at} has no leader, so its offsets are unknown")));
        }
        let (start, end) = offsets.and_then(|it| failures.check("find offsets", it)).unzip();
        rows.push([
            at.topic().into(),
            at.partition().into(),
            partition.leader().into(),
            partition.replicas().into(),
            partition.in_sync_replicas().into(),
            start.into(),
            end.into(),
        ]);
    }
    let columns = ["topic", "partition", "leader", "replicas", "isr", "earliest", "latest"];
    Table { columns, rows }.print(json).await?;
    failures.finish()
}

fn is_shown(partition: &PartitionInfo, args: &DescribeArgs) -> bool {
    let is_in_sync = partition.in_sync_replicas().len() >= partition.replicas().len();
    !(args.under_replicated && is_in_sync || args.unavailable && partition.leader().is_some())
}
