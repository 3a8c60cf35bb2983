//! A group member with the flags and JSON events of Kafka's `VerifiableConsumer`, so that one
//! checker can judge both.
//!
//! ```sh
//! cargo run --example verifiable_consumer -- \
//!     --bootstrap-server 127.0.0.1:9092 --topic orders --group-id audit
//! ```

mod options;
mod report;

use std::collections::BTreeSet;
use std::error::Error;
use std::io;
use std::pin::pin;
use std::process::ExitCode;

use clap::Parser;
use gracchus::{Batch, Consumer, ErrorKind, Event, TopicPartition};

use options::Options;

type Failure = Box<dyn Error>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<(), Failure> {
    let consumer = options.subscribe().await?;
    let shutdown = shutdown_signal()?;
    report::milestone("startup_complete")?;

    let remaining = usize::try_from(options.max_messages).unwrap_or(usize::MAX);
    let mut member = Member { consumer, options, owned: BTreeSet::new(), remaining };
    let consumed = member.consume_until(shutdown).await;

    // Reported first, because the partitions may have new owners before `close` returns.
    let reported = report::revoked(&member.owned);
    if consumed.is_ok() {
        member.consumer.close().await?;
    }
    consumed?;
    reported?;
    Ok(report::milestone("shutdown_complete")?)
}

struct Member {
    consumer: Consumer,
    options: Options,
    owned: BTreeSet<TopicPartition>,
    remaining: usize,
}

impl Member {
    async fn consume_until(&mut self, shutdown: impl Future<Output = ()>) -> Result<(), Failure> {
        let mut shutdown = pin!(shutdown);
        while self.remaining > 0 {
            let polled = tokio::select! {
                biased;
                () = &mut shutdown => return Ok(report::milestone("shutdown_requested")?),
                polled = self.consumer.poll() => polled,
            };
            match polled {
                Ok(event) => self.handle(event).await?,
                // Java also waits for a topic that has yet to be created.
                Err(error) if error.is_retriable() || error.kind() == ErrorKind::UnknownTopic => {
                    eprintln!("warning: {error}");
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    async fn handle(&mut self, event: Event) -> Result<(), Failure> {
        match event {
            Event::Records(batch) => self.process(&batch).await?,
            Event::Assigned(partitions) => {
                report::assigned(&partitions)?;
                self.owned.extend(partitions);
            }
            // Kafka's tool does not tell these apart.
            Event::Revoking(partitions) | Event::Lost(partitions) => {
                report::revoked(&partitions)?;
                self.owned.retain(|partition| !partitions.contains(partition));
            }
            Event::CommitFailed(error) | Event::Outage(error) => eprintln!("warning: {error}"),
            _ => {}
        }
        Ok(())
    }

    async fn process(&mut self, batch: &Batch) -> Result<(), Failure> {
        let records: Vec<_> = batch.iter().take(self.remaining).collect();
        self.remaining -= records.len();
        if records.len() < batch.len() {
            // Auto-commit would otherwise cover records that were never reported.
            self.consumer.give_back(batch, records.len());
        }
        if self.options.verbose {
            records.iter().try_for_each(report::record)?;
        }
        let [first, last] = [0, records.len() - 1].map(|index| records[index].offset());
        let partition = batch.topic_partition();
        report::consumed(partition, records.len(), first..=last)?;
        if !self.options.enable_autocommit {
            let outcome = self.consumer.commit_offsets([(partition, last + 1)]).await;
            report::committed(partition, last + 1, outcome)?;
        }
        Ok(())
    }
}

#[cfg(unix)]
fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
