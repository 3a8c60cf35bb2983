//! The `gracchus` command: a thin shell on the library's public API.

mod advice;
mod args;
mod cluster;
mod commands;
mod failure;
mod output;
mod registry;
mod screen;
mod signals;
mod stderr;

use std::pin::Pin;
use std::process::ExitCode;

use crate::args::{Args, Command};
use crate::cluster::Cluster;
use crate::commands::*;
use crate::failure::Failure;
use crate::signals::Signals;

type Work<'a> = Pin<Box<dyn Future<Output = Result<(), Failure>> + 'a>>;

fn main() -> ExitCode {
    let args = Args::from_words(std::env::args_os());
    let stderr = stderr::start();
    let code = match run(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            tracing::error!("{failure}");
            failure.exit_code()
        }
    };
    stderr.finish();
    code
}

fn run(args: Args) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::new(format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(dispatch(args));
    // A name lookup or a write that still blocks must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(args: Args) -> Result<(), Failure> {
    let mut signals = Signals::listen()?;
    let cluster = Cluster::from_args(&args)?;
    let json = args.common.json;
    let cluster = &cluster;
    let (work, is_change): (Work<'_>, bool) = match &args.command {
        // These two decide for themselves what a signal means.
        Command::Consume(own) => {
            return consume::run(own, &args.common, cluster, &mut signals).await;
        }
        Command::Produce(args) => return produce::run(args, cluster, json, &mut signals).await,
        Command::Offsets(args) => (Box::pin(offsets::run(args, cluster, json)), false),
        Command::Lag(args) => (Box::pin(lag::run(args, cluster, json)), false),
        Command::Reset(args) => (Box::pin(reset::run(args, cluster, json)), args.execute),
        Command::Topics(args) => (Box::pin(topics::run(args, cluster, json)), args.is_change()),
        Command::Configs(args) => (Box::pin(configs::run(args, cluster, json)), args.is_change()),
        Command::Groups(args) => (Box::pin(groups::run(args, cluster, json)), args.is_change()),
        Command::Brokers(args) => (Box::pin(brokers::run(args, cluster, json)), args.is_change()),
        Command::Reassign(args) => (Box::pin(reassign::run(args, cluster, json)), args.is_change()),
        Command::Elect(args) => (Box::pin(elect::run(args, cluster, json)), args.is_change()),
        Command::Transactions(args) => {
            (Box::pin(transactions::run(args, cluster, json)), args.is_change())
        }
        Command::Acls(args) => (Box::pin(acls::run(args, cluster, json)), args.is_change()),
        Command::Quotas(args) => (Box::pin(quotas::run(args, cluster, json)), args.is_change()),
        Command::Users(args) => (Box::pin(users::run(args, cluster, json)), args.is_change()),
        Command::Tokens(args) => (Box::pin(tokens::run(args, cluster, json)), args.is_change()),
        Command::Mock(args) => (Box::pin(mock::run(args, json)), false),
        Command::Completions(args) => (Box::pin(output::print(args.script())), false),
    };
    let outcome = signals.interruptible(work).await.unwrap_or_else(|| interrupted(is_change));
    if let Err(failure) = &outcome {
        signals.interruptible(report_earlier(failure)).await;
    }
    outcome
}

/// Thousands of items may fail at once, and none of their messages may be dropped.
async fn report_earlier(failure: &Failure) {
    for message in &failure.earlier {
        stderr::error_without_loss(message.clone()).await;
    }
    stderr::drain().await;
}

/// A script must not take an interrupted change for one that was made.
fn interrupted(was_changing: bool) -> Result<(), Failure> {
    match was_changing {
        true => Err(Failure::new("interrupted; the change may or may not have been made")),
        false => Ok(()),
    }
}
