//! `gracchus offsets`

use crate::args::{OffsetsArgs, Point};
use crate::cluster::{Cluster, partitions_of};
use crate::failure::Failure;
use crate::output::table::Table;

pub async fn run(args: &OffsetsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let client = cluster.connect().await?;
    let partitions = partitions_of(&client, &args.topic).await?;
    let consumer = cluster.consumer(&client).build()?;

    let offsets = match args.at {
        Point::Earliest => consumer.beginning_offsets(&partitions).await?,
        Point::Latest => consumer.end_offsets(&partitions).await?,
        Point::Time(millis) => {
            // The ends come first, or a record written between the two lookups would be skipped.
            let mut offsets = consumer.end_offsets(&partitions).await?;
            let times = partitions.iter().map(|partition| (partition, millis));
            let found = consumer.offsets_for_times(times).await?;
            offsets.extend(found.into_iter().filter_map(|(tp, at)| Some((tp, at?.offset()))));
            offsets
        }
    };

    let rows = (offsets.into_iter())
        .map(|(tp, offset)| [tp.topic().into(), tp.partition().into(), offset.into()])
        .collect();
    Table { columns: ["topic", "partition", "offset"], rows }.print(json).await
}
