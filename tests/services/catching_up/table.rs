//! A table as its topic is written to, grows and is replaced.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gracchus::table::{Change, Flaw, Table, TableBuilder};
use gracchus::{Client, OwnedRecord};
use test_support::kafka::*;

scenarios!(
    a_table_follows_writes_tombstones_and_transactions,
    a_table_follows_its_topic_as_it_grows_and_is_replaced,
);

type Cause = Box<dyn std::error::Error + Send + Sync>;

pub fn numbers(client: &Client, topic: &str) -> TableBuilder<String, i64> {
    Table::builder(client, topic)
        .keys(|record: &OwnedRecord| String::from_utf8(record.key().unwrap().to_vec()))
        .values(|record: &OwnedRecord| -> Result<i64, Cause> {
            Ok(std::str::from_utf8(record.value().unwrap())?.parse()?)
        })
}

#[track_caller]
pub fn assert_holds<const N: usize>(table: &Table<String, i64>, expected: [(&str, i64); N]) {
    let expected = BTreeMap::from(expected.map(|(key, value)| (key.to_owned(), Arc::new(value))));
    assert_eq!((table.snapshot(), table.len()), (expected, N));
}

fn set(key: impl Into<Vec<u8>>, value: &str) -> NewRecord {
    NewRecord { key: Some(key.into()), ..NewRecord::of(value) }
}

fn remove(key: &str) -> NewRecord {
    NewRecord { value: None, ..set(key, "") }
}

async fn a_table_follows_writes_tombstones_and_transactions(kafka: Backend) {
    let (topic, client) = (kafka.empty_topic(2).await, kafka.client().await);
    let partition = topic.partition(0);
    let good = [set("a", "1"), set("b", "2"), set("c", "3"), remove("b"), set("a", "4")];
    let bad = [NewRecord::of("5"), set([0xff], "6"), set("c", "secret")];
    kafka.produce(&partition, &[&good[..], &bad].concat()).await;
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&partition, &[set("a", "7")]).await;

    let flaws = Arc::new(Mutex::new(Vec::new()));
    let seen = flaws.clone();
    let builder = numbers(&client, &topic.name).on_bad_record(move |bad| {
        seen.lock().unwrap().push((bad.record().offset(), bad.flaw(), bad.cause().is_some()));
    });
    let table = builder.build().unwrap();
    patiently("the load", table.loaded()).await.unwrap();
    assert_holds(&table, [("a", 4)]);
    let expected = [(5, Flaw::NoKey, false), (6, Flaw::Key, true), (7, Flaw::Value, true)];
    assert_eq!(*flaws.lock().unwrap(), expected);
    let status = table.status();
    assert!(status.is_loaded() && status.bad_records() == 3, "{status:?}");
    assert!(!format!("{status:?} {}", status.last_bad_record().unwrap()).contains("secret"));

    let mut changes = table.changes();
    producer.abort().await;
    producer.begin().await;
    producer.send(&partition, &[remove("never set"), set("d", "8"), remove("a")]).await;
    producer.commit().await;
    patiently("the commit", table.catch_up()).await.unwrap();
    producer.close().await;
    let other = table.clone();
    std::thread::spawn(move || assert_holds(&other, [("d", 8)])).join().unwrap();
    let first = changes.recv().await;
    assert!(matches!(first, Some(Change::Set { key, value, .. }) if key == "d" && *value == 8));
    assert!(matches!(changes.recv().await, Some(Change::Removed { key, .. }) if key == "a"));
    drop(table);
    assert!(patiently("the end", changes.recv()).await.is_none());
}

async fn a_table_follows_its_topic_as_it_grows_and_is_replaced(kafka: Backend) {
    let (mut topic, client) = (kafka.empty_topic(1).await, kafka.client().await);
    let at = |timestamp, record| NewRecord { timestamp: Some(timestamp), ..record };
    let old = [set("moves", "1"), set("goes", "2"), set("stays", "3")].map(|it| at(1000, it));
    kafka.produce(&topic.partition(0), &old).await;
    let table = numbers(&client, &topic.name).build().unwrap();
    patiently("the load", table.loaded()).await.unwrap();

    kafka.add_partitions(&mut topic, 1).await;
    let new = [set("moves", "4"), remove("goes")].map(|it| at(2000, it));
    kafka.produce(&topic.partition(1), &new).await;
    // A broker that has yet to hear of the change may describe the topic.
    let has_read = async |key| table.catch_up().await.is_ok() && table.get(key) == Some(4.into());
    eventually("the new partition", async || has_read("moves").await).await;
    assert_holds(&table, [("moves", 4), ("stays", 3)]);

    kafka.recreate_topic(&mut topic, 1).await;
    kafka.produce(&topic.partition(0), &[set("anew", "4")]).await;
    eventually("the new topic", async || has_read("anew").await).await;
    assert_holds(&table, [("anew", 4)]);
}
