//! Counts the clicks on each page in windows of event time, and writes each count exactly once. A
//! click's value is its page. Kill it whenever you like, and start it again.
//!
//! ```sh
//! cargo run --features serde --example click_windows -- clicks counts -b localhost:9092 --state clicks.json
//! ```

mod store;
mod windows;

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use gracchus::event_time::Watermarks;
use gracchus::sink::Sink;
use gracchus::{Client, Consumer, Event, Isolation, ProducerRecord, Start, Stop};
use store::{Saved, Store};
use tokio::time::{Instant, sleep_until};
use windows::Windows;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const DISORDER: Duration = Duration::from_secs(5);
const DRIFT: Duration = Duration::from_secs(5 * 60);

#[derive(Parser)]
struct Options {
    input: String,
    output: String,
    #[arg(short, long)]
    bootstrap_server: String,
    /// The file that holds the open windows
    #[arg(long)]
    state: PathBuf,
    #[arg(long, default_value_t = 1000)]
    checkpoint_interval_ms: u32,
    /// Stop waiting for a partition that has had no click for this long
    #[arg(long, default_value_t = 60)]
    idle_seconds: u64,
    /// Finish the job: read what is there now, close all windows, and exit
    #[arg(long)]
    until_end: bool,
}

struct Job {
    consumer: Consumer,
    windows: Windows,
    sink: Sink,
    store: Store,
    output: String,
}

#[tokio::main]
async fn main() -> Result {
    let options = Options::parse();
    let mut job = Job::recover(&options).await?;
    println!("recovered");

    let interval = Duration::from_millis(options.checkpoint_interval_ms.into());
    let mut next_checkpoint = Instant::now() + interval;
    let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
    loop {
        tokio::select! {
            _ = &mut interrupted => break,
            () = sleep_until(next_checkpoint) => {
                job.checkpoint().await?;
                next_checkpoint = Instant::now() + interval;
            }
            event = job.consumer.poll() => match event? {
                Event::End => break,
                event => job.handle(event).await?,
            },
        }
    }
    job.checkpoint().await?;
    // This one has no output, so the next start needs nothing that the brokers may have forgotten.
    job.checkpoint().await?;
    job.sink.close().await?;
    Ok(job.consumer.close().await?)
}

impl Job {
    async fn recover(options: &Options) -> Result<Self> {
        let store = Store::open(&options.state)?;
        let Saved { windows, checkpoint, prepared } = store.load()?;
        let client = Client::connect(&options.bootstrap_server).await?;
        let name = format!("click-windows-{}", options.output);
        let sink = client.producer().build_sink(name, prepared).await?;

        let watermarks = Watermarks::bounded_out_of_orderness(DISORDER)
            .idle_after(Duration::from_secs(options.idle_seconds))
            .aligned(DRIFT);
        let builder = (client.consumer().start(Start::Earliest).restore(checkpoint))
            .isolation(Isolation::ReadCommitted)
            .watermarks(watermarks);
        let builder = if options.until_end { builder.stop(Stop::Latest) } else { builder };
        let consumer = builder.assign_topics([&options.input])?;
        Ok(Self { consumer, windows, sink, store, output: options.output.clone() })
    }

    async fn handle(&mut self, event: Event) -> Result {
        match event {
            Event::Records(batch) => {
                for click in &batch {
                    let page = String::from_utf8_lossy(click.value().unwrap_or_default());
                    let is_counted =
                        click.event_time().is_some_and(|it| self.windows.add(it, &page));
                    if !is_counted {
                        eprintln!("too late: {} at {}", click.topic_partition(), click.offset());
                    }
                }
            }
            Event::Watermark(time) => {
                for (start, page, clicks) in self.windows.close_until(time) {
                    let count = format!("{start} {clicks} {page}");
                    self.sink
                        .send(ProducerRecord::to(&self.output).key(&page).value(&count))
                        .await?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn checkpoint(&mut self) -> Result {
        let prepared = self.sink.prepare().await?;
        let tell = |step: &str| {
            if prepared.records() > 0 {
                println!("{step} {} counts", prepared.records());
            }
        };
        tell("prepared");
        self.store.save(&Saved {
            windows: self.windows.clone(),
            checkpoint: Some(self.consumer.checkpoint()),
            prepared: Some(prepared.clone()),
        })?;
        tell("stored");
        self.sink.commit(&prepared).await?;
        tell("committed");
        Ok(())
    }
}
