//! Producers and transactions.

mod everyday;
mod faults;
mod judged;

use gracchus::admin::{ActiveProducer, Admin, Results, TransactionInfo};
use gracchus::{Client, Error, Producer, ProducerRecord, TopicPartition};

fn only<K: Ord, T>(results: Results<K, T>) -> Result<T, Error> {
    assert_eq!(results.len(), 1);
    results.into_iter().next().unwrap().1
}

async fn write(producer: &Producer, to: &TopicPartition, value: &str) -> Result<i64, Error> {
    let record = ProducerRecord::to(to.topic()).partition(to.partition()).value(value);
    Ok(producer.send(record).await?.await?.offset().unwrap())
}

/// A new producer, with a transaction that has written once to the partition.
async fn with_open_transaction(client: &Client, id: &str, to: &TopicPartition) -> Producer {
    let producer = client.producer().build_transactional(id).await.unwrap();
    producer.begin_transaction().unwrap();
    write(&producer, to, "open").await.unwrap();
    producer
}

async fn described(admin: &Admin, id: &str) -> TransactionInfo {
    only(admin.describe_transactions([id]).await).unwrap()
}

async fn open_offsets(admin: &Admin, partition: &TopicPartition) -> Vec<i64> {
    let producers = only(admin.describe_producers([partition]).await).unwrap();
    producers.iter().filter_map(ActiveProducer::transaction_start_offset).collect()
}
