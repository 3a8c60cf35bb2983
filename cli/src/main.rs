//! The `gracchus` command: a thin shell on the library's public API.

mod advice;
mod args;
mod cluster;
mod commands;
mod failure;
mod output;
mod screen;
mod signals;
mod stderr;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Args, Command};
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::signals::Signals;

fn main() -> ExitCode {
    let args = Args::parse();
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
    match args.command {
        Command::Consume(args) => commands::consume::run(&args, &cluster, json, &mut signals).await,
        Command::Produce(args) => commands::produce::run(&args, &cluster, json, &mut signals).await,
        Command::Offsets(args) => {
            let print = commands::offsets::run(&args, &cluster, json);
            signals.interruptible(print).await.unwrap_or(Ok(()))
        }
        Command::Lag(args) => {
            signals.interruptible(commands::lag::run(&args, &cluster, json)).await.unwrap_or(Ok(()))
        }
        Command::Reset(args) => {
            let outcome = signals.interruptible(commands::reset::run(&args, &cluster, json)).await;
            outcome.unwrap_or_else(|| interrupted(args.execute))
        }
        Command::Topics(args) => {
            let outcome = signals.interruptible(commands::topics::run(&args, &cluster, json)).await;
            outcome.unwrap_or_else(|| interrupted(args.change.is_some()))
        }
        Command::Mock(args) => {
            signals.interruptible(commands::mock::run(&args, json)).await.unwrap_or(Ok(()))
        }
        Command::Completions(args) => {
            signals.interruptible(output::print(args.script())).await.unwrap_or(Ok(()))
        }
    }
}

/// A script must not take an interrupted change for one that was made.
fn interrupted(was_changing: bool) -> Result<(), Failure> {
    match was_changing {
        true => Err(Failure::new("interrupted; the change may or may not have been made")),
        false => Ok(()),
    }
}
