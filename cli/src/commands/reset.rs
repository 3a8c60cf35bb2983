//! `gracchus reset`

use gracchus::admin::{OffsetSpec, ResetPlan};
use gracchus::{Client, TopicPartition};

use crate::args::reset::ResetArgs;
use crate::args::{Point, Position};
use crate::cluster::{Cluster, partitions_of};
use crate::failure::Failure;
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &ResetArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let client = cluster.connect().await?;
    let admin = client.admin();
    let places = places(args, &client).await?;
    let plan = admin.plan_reset(&args.group, places.clone()).await.map_err(refusal)?;
    for (tp, place) in places {
        let new = plan.changes()[&tp].new_offset();
        if matches!(place, OffsetSpec::Offset(asked) if asked != new) {
            tracing::warn!("{tp}: the offset is outside the log, whose nearer end is {new}");
        }
    }
    if !args.execute {
        table(&plan, |_| true).print(json).await?;
        stderr::note("nothing was changed; add --execute to make this change");
        return Ok(());
    }

    let results = admin.execute_reset(&plan).await.map_err(refusal)?;
    let errors = Vec::from_iter(results.values().filter_map(|result| result.as_ref().err()));
    errors.iter().for_each(|error| tracing::error!("{error}"));
    table(&plan, |tp| matches!(results.get(tp), Some(Ok(())))).print(json).await?;
    match errors.len() {
        0 => Ok(()),
        count => Err(Failure::new(format!("the reset failed for {count} of the partitions"))),
    }
}

async fn places(
    args: &ResetArgs,
    client: &Client,
) -> Result<Vec<(TopicPartition, OffsetSpec)>, Failure> {
    let everywhere = match &args.to {
        Position::Committed => unreachable!("the parser refuses it"),
        Position::Offsets(offsets) => {
            let place = |(partition, offset): (&i32, &i64)| {
                (TopicPartition::new(args.topic.as_str(), *partition), OffsetSpec::Offset(*offset))
            };
            return Ok(offsets.iter().map(place).collect());
        }
        Position::At(Point::Earliest) => OffsetSpec::Earliest,
        Position::At(Point::Latest) => OffsetSpec::Latest,
        Position::At(Point::Time(millis)) => OffsetSpec::Timestamp(*millis),
    };
    let partitions = partitions_of(client, &args.topic).await?;
    Ok(partitions.into_iter().map(|tp| (tp, everywhere)).collect())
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
