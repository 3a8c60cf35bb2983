//! A producer with the flags and JSON events of Kafka's `VerifiableProducer`, so that one checker
//! can judge both. Unlike Kafka's, it retries until the delivery timeout.
//!
//! ```sh
//! cargo run --example verifiable_producer -- \
//!     --bootstrap-server 127.0.0.1:9092 --topic orders --max-messages 10
//! ```

mod options;
mod report;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use gracchus::{Delivery, Producer};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use options::{Message, Options};
use report::Report;

type Failure = Box<dyn Error>;
type Sent = (Message, gracchus::Result<Delivery>);

const MAX_UNREPORTED: usize = 1 << 16;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    match async { run(&options, shutdown_signal()?, io::stdout()).await }.await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(
    options: &Options,
    shutdown: impl Future<Output = ()>,
    output: impl Write,
) -> Result<(), Failure> {
    let producer = options.producer().await?;
    let mut report = Report::to(output);
    report.milestone("startup_complete")?;

    let began = Instant::now();
    let (sent, mut unreported) = mpsc::channel::<Sent>(MAX_UNREPORTED);
    let sending = async {
        tokio::select! {
            biased;
            () = shutdown => {}
            () = send_all(options, &producer, sent) => {}
        }
        // Each failure is reported with its message.
        let _ = producer.flush().await;
        Ok(())
    };
    let reporting = async {
        while let Some((message, delivery)) = unreported.recv().await {
            report.outcome(&options.topic, &message, async { delivery?.await }.await)?;
        }
        io::Result::Ok(())
    };
    tokio::try_join!(sending, reporting)?;
    let _ = producer.close().await;

    report.milestone("shutdown_complete")?;
    Ok(report.totals(options.throughput, began.elapsed())?)
}

async fn send_all(options: &Options, producer: &Producer, sent: mpsc::Sender<Sent>) {
    let began = Instant::now();
    for index in 0..u64::try_from(options.max_messages).unwrap_or(u64::MAX) {
        match options.due_after(index) {
            Some(delay) if began.elapsed() < delay => sleep_until(began + delay).await,
            Some(_) => {}
            None => std::future::pending().await,
        }
        // Reserved first, so that a shutdown cannot leave a record sent but unreported.
        let Ok(slot) = sent.reserve().await else { return };
        let message = options.message(index, began.elapsed());
        let delivery = producer.send(message.to(&options.topic)).await;
        slot.send((message, delivery));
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
