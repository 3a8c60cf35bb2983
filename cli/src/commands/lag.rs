//! `gracchus lag`

use crate::args::lag::LagArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::table::Table;

pub async fn run(args: &LagArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let group = &args.group;
    let lags = cluster.connect().await?.admin().lag(group).await?;
    if lags.is_empty() {
        // An empty table would make a misspelt group look caught up.
        return Err(Failure::new(format!("group {group:?} has no committed offsets")));
    }
    let (mut rows, mut unknown) = (Vec::new(), 0);
    for (tp, lag) in lags {
        match lag {
            Ok(lag) => rows.push([
                tp.topic().into(),
                tp.partition().into(),
                lag.committed().into(),
                lag.end().into(),
                lag.lag().into(),
            ]),
            Err(error) => {
                tracing::error!("{error}");
                unknown += 1;
            }
        }
    }
    Table { columns: ["topic", "partition", "committed", "end", "lag"], rows }.print(json).await?;
    match unknown {
        0 => Ok(()),
        _ => Err(Failure::new(format!("the lag is unknown for {unknown} of the partitions"))),
    }
}
