//! `gracchus consume`

mod checkpoints;
mod commits;
mod conflicts;
mod decoding;
mod idle;
mod ledger;
mod plan;
mod progress;
mod pump;
mod scan;
mod share;
mod stops;

use std::time::Duration;

use self::checkpoints::Checkpoints;
use self::commits::Commits;
use self::decoding::Decoder;
use self::ledger::Ledger;
use self::plan::Plan;
use self::progress::Progress;
use self::pump::Pump;
use crate::args::{Common, ConsumeArgs};
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::template::Template;
use crate::output::{Output, RecordFormat, excuse_closed_pipe, fragment};
use crate::signals::Signals;

/// How long a slow reader can hold up the exit after a signal.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);
/// A member that fails to leave keeps its partitions unread until its session expires.
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);

pub async fn run(
    args: &ConsumeArgs,
    common: &Common,
    cluster: &Cluster,
    signals: &mut Signals,
) -> Result<(), Failure> {
    if args.share {
        return share::run(args, common, cluster, signals).await;
    }
    if args.format.as_ref().is_some_and(Template::has_delivery_count) {
        return Err(Failure::usage("'%d' is the delivery count, which needs --share"));
    }
    let Err(failure) = read(args, cluster, common.json, signals).await else { return Ok(()) };
    let group = args.group.as_deref().or(cluster.group.as_deref());
    let mix_up = signals.interruptible(share::explain_refusal(&failure, group, cluster)).await;
    Err(mix_up.flatten().unwrap_or(failure))
}

async fn read(
    args: &ConsumeArgs,
    cluster: &Cluster,
    json: bool,
    signals: &mut Signals,
) -> Result<(), Failure> {
    let plan = Plan::new(args, cluster)?;
    let format = RecordFormat::for_stdout(json, args.format.clone())?;
    let decoder = Decoder::new(&args.registry, cluster)?;
    let restored = plan.load_checkpoint()?;
    let is_resumed = restored.is_some();
    let opening = plan.open(cluster, restored);
    let Some(consumer) = signals.interruptible(opening).await.transpose()? else {
        return Ok(());
    };
    let checkpoints = match plan.checkpoint {
        Some(file) => Some(Checkpoints::begin(file, &consumer).await?),
        None => None,
    };
    let may_resume = plan.checkpoint.is_some() || plan.group.is_some();
    let terminator = format.terminator().filter(|_| may_resume);
    let has_stop = plan.until.is_some();
    let progress = Progress::new(args.count, has_stop).filter(|_| !format.leaves_row_open());
    let end_earlier = |byte| fragment::end_earlier(byte, plan.checkpoint, is_resumed);
    let opened = (terminator.map_or(Ok(None), end_earlier))
        .and_then(|unfinished| Ok((unfinished, Output::stdout(format)?)));
    let (unfinished, output) = match opened {
        Ok(opened) => opened,
        Err(error) => return excuse_closed_pipe(error),
    };
    let commits = Commits::new(plan.group, cluster);
    let ledger = Ledger::new(plan.start_moves_with_time(cluster));
    let mut pump =
        Pump::new(consumer, output, ledger, commits, checkpoints, progress, args).decoding(decoder);
    pump.read_and_flush(signals).await;
    if let Some(unfinished) = unfinished.filter(|_| !pump.may_have_cut_a_line()) {
        unfinished.finish();
    }
    pump.finish(signals).await
}

async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
