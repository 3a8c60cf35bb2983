//! A group's member that takes records from streams, and finishes each on a task of its own.
//!
//! Streams pass over events, so each kind has its own way to tell where an ownership begins.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::time::Duration;

use fastrand::Rng;
use futures_util::StreamExt;
use gracchus::{Client, Consumer, PartitionStream, PendingRecord};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::{Brief, is_stopping, member, spawn_own};
use crate::crew::SEATS;
use crate::history::{Fact, Group, Place, decode};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// One record in 50 may take this long, which outlasts several commits and the drain timeout.
const SLOW_MILLIS: u64 = 1500;
const QUICK_MILLIS: u64 = 20;

pub async fn run(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let builder = member::builder(client, Group::Streams)
        .drain_timeout(DRAIN_TIMEOUT)
        .max_in_flight_per_partition(rng.choice([8, 1000]).unwrap());
    let mut consumer = member::subscribe(builder, &mut rng);
    // The group has one member of each kind, and the seed says which is never restarted.
    if (brief.seat < SEATS / 2) == brief.seed.is_multiple_of(2) {
        read_one_stream(brief, &mut consumer, &mut rng).await;
    } else {
        read_partition_streams(brief, &mut consumer, &mut rng).await;
    }
    if let Err(error) = consumer.close().await {
        brief.note(&error);
    }
}

/// An ownership begins only with a rebalance, so two records that were handed out at the same count
/// of rebalances belong to one. A partition that is kept through a rebalance looks newly assigned.
async fn read_one_stream(brief: &Brief, consumer: &mut Consumer, rng: &mut Rng) {
    let mut records = consumer.stream().unwrap().deserialize(brief.schemas());
    let rebalances = || consumer.metrics().rebalances();
    let mut counts_at_last_record = BTreeMap::new();
    while !is_stopping() {
        let next = poll_fn(|cx| {
            let before = rebalances();
            // If the count moves meanwhile, the record may be from either side of the rebalance.
            let count = || Some(before).filter(|before| *before == rebalances());
            records.poll_next_unpin(cx).map(|item| (item, count()))
        });
        let Ok((item, count)) = timeout(patience(rng), next).await else { continue };
        match item.expect("the stream lasts as long as its consumer") {
            Ok(typed) => {
                let (parsed, record) = typed.into_parts();
                if parsed.is_err() {
                    brief.tell(Fact::Unexpected(format!("{record:?} is taken for bad")));
                }
                let place = Place::of(record.topic_partition());
                let last_count = counts_at_last_record.insert(place, count).flatten();
                if count.is_none() || count != last_count {
                    brief.tell(Fact::Assigned(vec![place]));
                }
                begin_work(brief, record, rng);
            }
            Err(error) => brief.note(&error),
        }
    }
}

/// Each stream is one ownership.
async fn read_partition_streams(brief: &Brief, consumer: &mut Consumer, rng: &mut Rng) {
    let mut partitions = consumer.partition_streams().unwrap();
    let mut readers = BTreeMap::new();
    while !is_stopping() {
        let Ok(item) = timeout(patience(rng), partitions.next()).await else { continue };
        match item.expect("the stream lasts as long as its consumer") {
            Ok(records) => {
                let place = Place::of(records.topic_partition());
                let earlier = readers.remove(&place);
                let reading = read_partition(brief.clone(), records, earlier, rng.fork());
                readers.insert(place, spawn_own(reading));
            }
            Err(error) => brief.note(&error),
        }
    }
}

/// It is never cancelled, so a wake-up that the client misses shows as a stall.
async fn read_partition(
    brief: Brief,
    mut records: PartitionStream,
    earlier_reader: Option<JoinHandle<()>>,
    mut rng: Rng,
) {
    // The last record of the earlier ownership must be told of before this one is.
    if let Some(reader) = earlier_reader {
        reader.await.unwrap();
    }
    brief.tell(Fact::Assigned(vec![Place::of(records.topic_partition())]));
    while let Some(item) = records.next().await {
        match item {
            Ok(record) => begin_work(&brief, record, &mut rng),
            Err(error) => brief.note(&error),
        }
    }
}

/// Short, so that many waits are cancelled.
fn patience(rng: &mut Rng) -> Duration {
    Duration::from_millis(rng.u64(..200))
}

fn begin_work(brief: &Brief, record: PendingRecord, rng: &mut Rng) {
    let (place, offset) = (Place::of(record.topic_partition()), record.offset());
    brief.tell(match record.value().and_then(decode) {
        Some(id) => Fact::Polled { place, records: vec![(offset, id)] },
        None => Fact::Unexpected(format!("{record:?} holds a damaged value")),
    });
    let longest = if rng.u8(..50) == 0 { SLOW_MILLIS } else { QUICK_MILLIS };
    let (brief, duration) = (brief.clone(), Duration::from_millis(rng.u64(..longest)));
    spawn_own(async move {
        sleep(duration).await;
        // It is told first, since a commit may follow the acknowledgement at once.
        brief.tell(Fact::Acknowledging { place, offset });
        if !record.ack() {
            tracing::info!("the acknowledgement of {place:?}@{offset} was refused");
        }
    });
}
