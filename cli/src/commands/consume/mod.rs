//! `gracchus consume`

mod checkpoints;
mod commits;
mod conflicts;
mod ledger;
mod plan;
mod progress;
mod pump;
mod scan;
mod stops;

use self::checkpoints::Checkpoints;
use self::commits::Commits;
use self::ledger::Ledger;
use self::plan::Plan;
use self::progress::Progress;
use self::pump::Pump;
use crate::args::ConsumeArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::{Output, RecordFormat, excuse_closed_pipe};
use crate::signals::Signals;

pub async fn run(
    args: &ConsumeArgs,
    cluster: &Cluster,
    json: bool,
    signals: &mut Signals,
) -> Result<(), Failure> {
    let plan = Plan::new(args, cluster)?;
    let restored = plan.load_checkpoint()?;
    let opening = plan.open(cluster, restored);
    let Some(consumer) = signals.interruptible(opening).await.transpose()? else {
        return Ok(());
    };
    let checkpoints = match plan.checkpoint {
        Some(file) => Some(Checkpoints::begin(file, &consumer).await?),
        None => None,
    };
    let output = match Output::stdout(RecordFormat::for_stdout(json)) {
        Ok(output) => output,
        Err(error) => return excuse_closed_pipe(error),
    };
    let commits = Commits::new(plan.group, cluster);
    let ledger = Ledger::new(plan.start_moves_with_time(cluster));
    let progress = Progress::new(args.count, plan.until.is_some());
    Pump::new(consumer, output, ledger, commits, checkpoints, progress, args.count)
        .run(signals)
        .await
}
