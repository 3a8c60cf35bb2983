//! Writes and reads on a three-node cluster while everything is broken, then checks the history.
//!
//! `tests/long/campaign/run --seconds 1800 --seed 1`. It needs Linux. `docs/guarantees.md` describes it.
//! `GRACCHUS_LOG=debug` makes the workers log more.

#[path = "../ack_list.rs"]
mod ack_list;
mod checker;
mod conductor;
mod crew;
mod history;
mod journal;
mod kafka;
mod nemesis;
mod share_group;
mod summary;
mod worker;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::history::Entry;
use crate::journal::Journal;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MOST_ANOMALIES_SHOWN: usize = 30;

#[derive(Parser)]
struct Options {
    /// How long the faults go on
    #[arg(long, default_value_t = 1800)]
    seconds: u64,
    /// Chooses the faults and the work, though not their timing
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where the history and the workers' logs go
    #[arg(long, default_value = "target/campaign")]
    directory: PathBuf,
    /// Only check the history that is there
    #[arg(long)]
    check: bool,
    #[arg(long, hide = true)]
    worker: Option<String>,
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(brief) = &options.worker {
        let level = std::env::var("GRACCHUS_LOG").unwrap_or_else(|_| "info".into());
        tracing_subscriber::fmt()
            .with_max_level(level.parse::<tracing::Level>()?)
            .with_writer(std::io::stderr)
            .init();
        worker::run(serde_json::from_str(brief)?).await;
        return Ok(ExitCode::SUCCESS);
    }
    let path = options.directory.join("history.jsonl");
    let history =
        if options.check { journal::read(&path)? } else { conduct(&options, path).await? };
    print!("{}", summary::describe(&history));
    let anomalies = checker::check(&history);
    for anomaly in anomalies.iter().take(MOST_ANOMALIES_SHOWN) {
        println!("{:?}: {}", anomaly.kind, anomaly.detail);
    }
    println!("{} anomalies", anomalies.len());
    Ok(if anomalies.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn conduct(options: &Options, history: PathBuf) -> Result<Vec<Entry>> {
    fs::create_dir_all(&options.directory)?;
    let (journal, duration) = (Journal::create(&history)?, Duration::from_secs(options.seconds));
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let outcome = tokio::select! {
        outcome = conductor::run(&journal, &options.directory, options.seed, duration) => outcome,
        _ = interrupt.recv() => Err("interrupted".into()),
        _ = terminate.recv() => Err("terminated".into()),
    };
    kafka::script(&["stop"]).await?;
    outcome.map(|()| std::mem::take(&mut *journal.entries()))
}
