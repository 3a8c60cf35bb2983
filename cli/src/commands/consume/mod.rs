//! `gracchus consume`

mod commits;
mod ledger;
mod plan;
mod progress;
mod pump;

use self::commits::Commits;
use self::ledger::Ledger;
use self::plan::Plan;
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
    let plan = Plan::new(args, &cluster.settings)?;
    let Some(consumer) = signals.interruptible(plan.open(cluster)).await.transpose()? else {
        return Ok(());
    };
    let output = match Output::stdout(RecordFormat::for_stdout(json)) {
        Ok(output) => output,
        Err(error) => return excuse_closed_pipe(error),
    };
    let commits = Commits::new(plan.group, cluster);
    let ledger = Ledger::new(plan.start_moves_with_time(&cluster.settings));
    Pump::new(consumer, output, ledger, commits, args.count).run(signals).await
}
