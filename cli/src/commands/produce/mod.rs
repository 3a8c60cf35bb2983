//! `gracchus produce`

mod input;
mod json;
mod receipts;

use gracchus::{Producer, ProducerRecord};

use self::input::{Input, Line};
use self::json::JsonRecord;
use self::receipts::Receipts;
use crate::args::ProduceArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::signals::Signals;
use crate::stderr;

/// JSON takes up to six bytes for one, as in `\u0000`.
const JSON_GROWTH: usize = 6;
/// Room for the field names, and for the fields that are ignored.
const JSON_OVERHEAD_BYTES: usize = 1024;

pub async fn run(
    args: &ProduceArgs,
    cluster: &Cluster,
    json: bool,
    signals: &mut Signals,
) -> Result<(), Failure> {
    let Some(client) = signals.interruptible(cluster.connect()).await.transpose()? else {
        return Ok(());
    };
    let producer = cluster.producer(&client).build()?;
    let max_record_bytes = cluster.max_record_bytes();
    let max_line_bytes = match json {
        true => max_record_bytes.saturating_mul(JSON_GROWTH).saturating_add(JSON_OVERHEAD_BYTES),
        false => max_record_bytes,
    };
    let mut feed = Feed { topic: &args.topic, json, producer, receipts: Receipts::default() };

    // The first signal ends the input. Only the second gives up on lines that have been read.
    let (end_input, input_ended) = tokio::sync::oneshot::channel();
    let impatience = async {
        signals.next().await;
        let _ = end_input.send(());
        stderr::note_if_slow("still sending; a second signal gives up", signals.next()).await;
    };
    let outcome = tokio::select! {
        outcome = feed.send_all(Input::stdin(max_line_bytes), input_ended) => outcome,
        () = impatience => Err(Failure::new("interrupted")),
    };
    // The receipts know of every failure, and by line.
    let _ = feed.producer.close().await;
    signals.interruptible(stderr::drain()).await;
    feed.receipts.conclude(outcome).await
}

struct Feed<'a> {
    topic: &'a str,
    json: bool,
    producer: Producer,
    receipts: Receipts,
}

impl Feed<'_> {
    async fn send_all(&mut self, mut input: Input, stop: impl Future) -> Result<(), Failure> {
        let mut stop = std::pin::pin!(stop);
        let last_lines = loop {
            let lines = tokio::select! {
                biased;
                _ = &mut stop => break input.lines_already_read().await,
                (number, outcome) = self.receipts.next() => {
                    self.receipts.record(number, outcome).await?;
                    continue;
                }
                lines = input.next_lines(), if self.receipts.has_room() => lines,
            };
            match lines {
                Ok(Some(lines)) => self.send_lines(lines).await?,
                Ok(None) => break Ok(Vec::new()),
                Err(failure) => break Err(failure),
            }
        };
        let reading = match last_lines {
            Ok(lines) => {
                self.send_lines(lines).await?;
                Ok(())
            }
            Err(failure) => Err(failure),
        };
        let _ = self.producer.flush().await;
        self.receipts.await_all().await?;
        reading
    }

    async fn send_lines(&mut self, lines: Vec<Line>) -> Result<(), Failure> {
        for Line { number, content } in lines {
            match content {
                Err(too_long) => self.receipts.reject(number, too_long).await,
                Ok(value) if !self.json => {
                    self.send(number, ProducerRecord::to(self.topic).value(&value)).await?;
                }
                Ok(text) => match JsonRecord::parse(&text) {
                    Ok(Some(record)) => match record.partition {
                        Some(partition) if self.receipts.shows_missing(partition) => {
                            let reason =
                                format!("topic {:?} has no partition {partition}", self.topic);
                            self.receipts.reject(number, reason).await;
                        }
                        _ => self.send(number, record.to(self.topic)).await?,
                    },
                    Ok(None) => {}
                    Err(reason) => self.receipts.reject(number, reason).await,
                },
            }
        }
        Ok(())
    }

    async fn send(&mut self, number: u64, record: ProducerRecord<'_>) -> Result<(), Failure> {
        let mut sending = std::pin::pin!(self.producer.send(record));
        loop {
            // Room that is freed by timeouts must not hide the outage.
            let (number, outcome) = tokio::select! {
                biased;
                ended = self.receipts.next() => ended,
                sent = &mut sending => match sent {
                    Ok(delivery) => {
                        self.receipts.expect(number, delivery);
                        return Ok(());
                    }
                    Err(error) => return self.receipts.record(number, Err(error)).await,
                },
            };
            self.receipts.record(number, outcome).await?;
        }
    }
}
