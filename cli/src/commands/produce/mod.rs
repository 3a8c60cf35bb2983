//! `gracchus produce`

mod documents;
mod encoding;
mod input;
mod json;
mod receipts;

use std::collections::BTreeSet;

use gracchus::{Producer, ProducerRecord};

use self::encoding::Encoder;
use self::input::{Input, Item, Place, UTF8_BOM};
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
    if json && args.key_separator.is_some() {
        return Err(Failure::usage(
            "--key-separator splits plain lines; with --json, give each record a \"key\"",
        ));
    }
    if args.headers.iter().any(|header| header.name.is_empty()) {
        return Err(Failure::usage("--header needs a name, as in NAME=VALUE"));
    }
    let registry = cluster.registry(&args.registry)?;
    let Some(client) = signals.interruptible(cluster.connect()).await.transpose()? else {
        return Ok(());
    };
    let producer = cluster.producer(&client).build()?;
    let mut encoder = None;
    if let Some(registry) = &registry {
        let start = Encoder::start(registry, args, cluster, &producer);
        let Some(started) = signals.interruptible(start).await else { return Ok(()) };
        encoder = Some(started?);
    }
    let max_record_bytes = cluster.max_record_bytes();
    let max_line_bytes = match json || encoder.is_some() {
        true => max_record_bytes.saturating_mul(JSON_GROWTH).saturating_add(JSON_OVERHEAD_BYTES),
        false => max_record_bytes,
    };
    let receipts = Receipts::default();
    let mut feed =
        Feed { args, json, encoder, producer, receipts, units_warned_of: BTreeSet::new() };

    // The first signal ends the input. Only the second gives up on lines that have been read.
    let (end_input, input_ended) = tokio::sync::oneshot::channel();
    let impatience = async {
        signals.next().await;
        let _ = end_input.send(());
        stderr::note_if_slow("still sending; a second signal gives up", signals.next()).await;
    };
    let outcome = tokio::select! {
        outcome = feed.send_all(Input::stdin(max_line_bytes, json), input_ended) => outcome,
        () = impatience => Err(Failure::new("interrupted")),
    };
    // The receipts know of every failure, and by line.
    let _ = feed.producer.close().await;
    signals.interruptible(stderr::drain()).await;
    feed.receipts.conclude(outcome).await
}

struct Feed<'a> {
    args: &'a ProduceArgs,
    json: bool,
    encoder: Option<Encoder>,
    producer: Producer,
    receipts: Receipts,
    units_warned_of: BTreeSet<&'static str>,
}

impl Feed<'_> {
    async fn send_all(&mut self, mut input: Input, stop: impl Future) -> Result<(), Failure> {
        let mut stop = std::pin::pin!(stop);
        let last_items = loop {
            let items = tokio::select! {
                biased;
                _ = &mut stop => break input.items_already_read().await,
                (place, outcome) = self.receipts.next() => {
                    self.receipts.record(place, outcome).await?;
                    continue;
                }
                items = input.next_items(), if self.receipts.has_room() => items,
            };
            match items {
                Ok(Some(items)) => self.send_items(items).await?,
                Ok(None) => break Ok(Vec::new()),
                Err(failure) => break Err(failure),
            }
        };
        let reading = match last_items {
            Ok(items) => {
                self.send_items(items).await?;
                Ok(())
            }
            Err(failure) => Err(failure),
        };
        let _ = self.producer.flush().await;
        self.receipts.await_all().await?;
        reading
    }

    async fn send_items(&mut self, items: Vec<Item>) -> Result<(), Failure> {
        let json_fields: &[&str] = match &self.encoder {
            Some(encoder) if encoder.encodes_keys => &["key", "value", "payload"],
            Some(_) => &["value", "payload"],
            None => &[],
        };
        let is_blank =
            |line: &[u8]| line.strip_prefix(UTF8_BOM).unwrap_or(line).trim_ascii().is_empty();
        for Item { place, content } in items {
            match content {
                Err(unreadable) => self.receipts.reject(place, unreadable).await,
                Ok(line) if self.encoder.is_some() && is_blank(&line) => {}
                Ok(line) if !self.json => self.send_line(place, &line).await?,
                Ok(text) => match JsonRecord::parse(&text, json_fields) {
                    Ok(Some(record)) => self.send_json(place, &record).await?,
                    Ok(None) => {}
                    Err(reason) => self.receipts.reject(place, reason).await,
                },
            }
        }
        Ok(())
    }

    async fn send_line(&mut self, place: Place, line: &[u8]) -> Result<(), Failure> {
        let record = ProducerRecord::to(self.args.topic.as_str());
        let record = match self.args.key_separator.as_ref().and_then(|at| at.split(line)) {
            Some((key, value)) => record.key(key).value(value),
            None => record.value(line),
        };
        self.send(place, record).await
    }

    async fn send_json(&mut self, place: Place, record: &JsonRecord) -> Result<(), Failure> {
        let topic = &self.args.topic;
        if let Some(partition) = record.partition.filter(|at| self.receipts.shows_missing(*at)) {
            let reason = format!("topic {topic:?} has no partition {partition}");
            self.receipts.reject(place, reason).await;
            return Ok(());
        }
        if let Some((timestamp, unit)) = record.timestamp_in_another_unit()
            && self.units_warned_of.insert(unit)
        {
            tracing::warn!(
                "{place}: timestamp {timestamp} looks like epoch {unit}, but Kafka counts \
                 milliseconds; it and any others like it are written as given"
            );
        }
        self.send(place, record.to(topic)).await
    }

    async fn send(&mut self, place: Place, record: ProducerRecord<'_>) -> Result<(), Failure> {
        let record = (self.args.headers.iter()).fold(record, |record, header| {
            record.raw_header(&header.name, header.value.as_deref())
        });
        let Some(encoder) = &self.encoder else { return self.queue(place, record).await };
        match encoder.encode(record).await {
            Ok(encoded) => self.queue(place, encoded.as_record()).await,
            Err(reason) => {
                self.receipts.reject(place, reason).await;
                Ok(())
            }
        }
    }

    async fn queue(&mut self, place: Place, record: ProducerRecord<'_>) -> Result<(), Failure> {
        let mut sending = std::pin::pin!(self.producer.send(record));
        loop {
            // Room that is freed by timeouts must not hide the outage.
            let (place, outcome) = tokio::select! {
                biased;
                ended = self.receipts.next() => ended,
                sent = &mut sending => match sent {
                    Ok(delivery) => {
                        self.receipts.expect(place, delivery);
                        return Ok(());
                    }
                    Err(error) => return self.receipts.record(place, Err(error)).await,
                },
            };
            self.receipts.record(place, outcome).await?;
        }
    }
}
