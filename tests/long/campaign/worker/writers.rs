//! The workers that write: idempotently, in transactions, and by key to the volatile topic.

use std::time::Duration;

use fastrand::Rng;
use gracchus::{Client, Compression, Error, Producer, ProducerBuilder, ProducerRecord, Recovery};
use tokio::time::sleep;

use super::{API_TIMEOUT, Brief, is_stopping, spawn_own};
use crate::history::{Fact, Id, PARTITIONS, Place, Topic, VOLATILE, encode, key_of};

const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(10);
/// Long enough for a batch in doubt to be sent again once a broker has restarted.
const KEYED_DELIVERY_TIMEOUT: Duration = Duration::from_secs(40);

pub fn builder(client: &Client, rng: &mut Rng) -> ProducerBuilder {
    use Compression::*;
    client
        .producer()
        .compression(rng.choice([None, Gzip, Snappy, Lz4, Zstd]).unwrap())
        // Small batches keep several in flight.
        .batch_bytes(rng.choice([512, 256 * 1024]).unwrap())
        .delivery_timeout(API_TIMEOUT)
        .transaction_timeout(TRANSACTION_TIMEOUT)
        .auto_create_topics(false)
}

pub async fn idempotent(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let producer = builder(client, &mut rng).build().unwrap();
    while !is_stopping() {
        send_some(brief, &producer, &mut rng, None).await;
        sleep(Duration::from_millis(rng.u64(..200))).await;
    }
    if let Err(error) = producer.close().await {
        brief.note(&error);
    }
}

pub async fn keyed(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let builder = builder(client, &mut rng).delivery_timeout(KEYED_DELIVERY_TIMEOUT);
    let producer = builder.build().unwrap();
    while !is_stopping() {
        let record = brief.new_id();
        brief.tell(Fact::SendingByKey { record });
        let (key, value) = ([key_of(record)], encode(record));
        send(brief, &producer, record, ProducerRecord::to(VOLATILE).key(&key).value(&value)).await;
        sleep(Duration::from_millis(rng.u64(..40))).await;
    }
    if let Err(error) = producer.close().await {
        brief.note(&error);
    }
}

pub async fn transactional(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let (builder, id) = (builder(client, &mut rng), format!("writer-{}", brief.seat));
    while let Some(producer) =
        brief.insist(async || builder.clone().build_transactional(&id).await).await
    {
        while !is_stopping() && transact(brief, &producer, &mut rng).await.is_ok() {
            sleep(Duration::from_millis(rng.u64(..200))).await;
        }
    }
}

/// An error means that the producer can do no more, and leaves the outcome unknown.
async fn transact(brief: &Brief, producer: &Producer, rng: &mut Rng) -> Result<(), Error> {
    let transaction = brief.new_id();
    producer.begin_transaction().inspect_err(|error| brief.note(error))?;
    send_some(brief, producer, rng, Some(transaction)).await;
    sleep(Duration::from_millis(rng.u64(..100))).await;
    let mut commits = rng.u8(..5) > 0;
    loop {
        let (ended, fact) = match commits {
            true => (producer.commit_transaction().await, Fact::Committed { transaction }),
            false => (producer.abort_transaction().await, Fact::Aborted { transaction }),
        };
        let Err(error) = ended else {
            brief.tell(fact);
            return Ok(());
        };
        brief.note(&error);
        match error.recovery() {
            Some(Recovery::Retry) => {}
            Some(Recovery::Abort) if commits => commits = false,
            _ => return Err(error),
        }
    }
}

async fn send_some(brief: &Brief, producer: &Producer, rng: &mut Rng, transaction: Option<Id>) {
    let topic = if transaction.is_some() { Topic::Ledger } else { Topic::Plain };
    for _ in 0..rng.usize(1..16) {
        let (record, partition) = (brief.new_id(), rng.i32(0..PARTITIONS));
        brief.tell(Fact::Sending { place: Place(topic, partition), record, transaction });
        let (key, value) = ([key_of(record)], encode(record));
        let sent = ProducerRecord::to(topic.name()).partition(partition).key(&key).value(&value);
        send(brief, producer, record, sent).await;
    }
}

/// Queues a record, and leaves a task to tell what becomes of it.
async fn send(brief: &Brief, producer: &Producer, record: Id, sent: ProducerRecord<'_>) {
    let (queued, brief) = (producer.send(sent).await, brief.clone());
    spawn_own(async move {
        match async { queued?.await }.await.map(|written| written.offset()) {
            Ok(Some(offset)) => brief.tell(Fact::Written { record, offset }),
            Ok(None) => brief.tell(Fact::Proved { record }),
            Err(error) if error.may_be_written() => brief.note(&error),
            Err(error) => {
                brief.note(&error);
                brief.tell(Fact::NotWritten { record });
            }
        }
    });
}
