//! Copies one topic to another exactly once, however often it is killed.
//!
//! `cargo run --example transactional_copy -- orders orders-copy --id copy-1`
//!
//! Instances with different ids share the work. One that takes over an id fences its predecessor.

use std::time::Duration;

use clap::Parser;
use gracchus::{
    Client, Isolation, OffsetResetStrategy, ProducerRecord, Recovery, Result, Transactor,
};

#[derive(Parser)]
struct Options {
    from: String,
    to: String,
    /// The transactional id. Keep it across restarts, so that what a crash left open ends at once.
    #[arg(long)]
    id: String,
    #[arg(short, long, default_value = "127.0.0.1:9092")]
    bootstrap: String,
    #[arg(long, default_value = "transactional-copy")]
    group: String,
    #[arg(long, default_value_t = 45_000)]
    session_timeout_ms: u64,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let client = Client::connect(&options.bootstrap).await?;
    let producer = client.producer().build_transactional(&options.id).await?;
    let consumer = client
        .consumer()
        .group(&options.group)
        .session_timeout(Duration::from_millis(options.session_timeout_ms))
        .auto_commit(false)
        .isolation(Isolation::ReadCommitted)
        .reset(OffsetResetStrategy::Earliest)
        .subscribe([&options.from])?;
    let mut transactor = Transactor::new(consumer, producer)?;

    loop {
        match copy(&mut transactor, &options.to).await {
            Ok(()) => return transactor.close().await,
            Err(error) if matches!(error.recovery(), Some(Recovery::Retry | Recovery::Abort)) => {
                eprintln!("going on after: {error}");
            }
            Err(error) => return Err(error),
        }
    }
}

async fn copy(transactor: &mut Transactor, to: &str) -> Result<()> {
    while let Some(batch) = transactor.next_batch().await? {
        for record in &batch {
            if let Err(error) = transactor.send(ProducerRecord::copy_of(record, to)).await {
                // Otherwise the next commit would pass over the rest of the batch.
                transactor.abort().await?;
                return Err(error);
            }
        }
    }
    Ok(())
}
