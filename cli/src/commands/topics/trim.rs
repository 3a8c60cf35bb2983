//! `gracchus topics trim`

use std::collections::BTreeMap;

use gracchus::admin::{Admin, ConfigResource, OffsetSpec};
use gracchus::{Client, TopicPartition};

use crate::args::topics::TrimArgs;
use crate::args::{Point, Position, warn_if_likely_offset};
use crate::cluster::partitions_of;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;

pub async fn run(args: &TrimArgs, client: &Client, json: bool) -> Result<(), Failure> {
    let (admin, mut failures) = (client.admin(), ItemFailures::default());
    let places = places(args, client).await?;
    let (old_starts, found) = tokio::join!(
        admin.list_offsets(places.keys().map(|at| (at, OffsetSpec::Earliest))),
        admin.list_offsets(places.clone()),
    );

    let (mut olds, mut news) = (BTreeMap::new(), BTreeMap::new());
    for (at, new) in found {
        let offsets = new.and_then(|new| Ok((old_starts[&at].clone()?, new)));
        let Some((old, new)) = failures.check("find offsets", offsets) else { continue };
        // A slip of the finger must not empty a partition.
        if matches!(places[&at], OffsetSpec::Offset(asked) if asked > new) {
            failures.add(Failure::new(format!("{at}: the offset is past the log's end, {new}")));
            continue;
        }
        olds.insert(at.clone(), old);
        news.insert(at, new);
    }
    if args.execute {
        let trimmed = admin.delete_records(news).await.into_iter();
        news = trimmed.filter_map(|(at, new)| Some((at, failures.check("trim", new)?))).collect();
    }

    let row = |(at, new): (&TopicPartition, &i64)| {
        [at.topic().into(), at.partition().into(), olds[at].into(), (*new).into()]
    };
    let rows = news.iter().map(row).collect();
    Table { columns: ["topic", "partition", "old", "new"], rows }.print(json).await?;
    if !args.execute {
        warn_if_only_compacted(&admin, &args.name).await;
        note_not_executed();
    }
    failures.finish()
}

async fn places(
    args: &TrimArgs,
    client: &Client,
) -> Result<BTreeMap<TopicPartition, OffsetSpec>, Failure> {
    let partitions = partitions_of(client, &args.name).await?;
    let everywhere = match &args.before {
        Position::Committed => unreachable!("the parser refuses it"),
        Position::Offsets(offsets) => {
            let place = |(partition, offset): (&i32, &i64)| {
                (TopicPartition::new(args.name.as_str(), *partition), OffsetSpec::Offset(*offset))
            };
            return Ok(offsets.iter().map(place).collect());
        }
        Position::At(Point::Earliest) => OffsetSpec::Earliest,
        Position::At(Point::Latest) => OffsetSpec::Latest,
        Position::At(Point::Time(millis)) => {
            warn_if_likely_offset("--before", *millis);
            OffsetSpec::Timestamp(*millis)
        }
    };
    Ok(partitions.into_iter().map(|at| (at, everywhere)).collect())
}

/// The plan does not depend on the right to read configs.
async fn warn_if_only_compacted(admin: &Admin, topic: &str) {
    let configs = admin.describe_configs([ConfigResource::Topic(topic.into())]).await.all();
    let mut policies =
        configs.iter().flatten().filter_map(|(_, it)| it.get("cleanup.policy")?.value());
    if policies.any(|policy| policy.trim() == "compact") {
        tracing::warn!("Kafka will refuse this until the topic's cleanup.policy includes delete");
    }
}
