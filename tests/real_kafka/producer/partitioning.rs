use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::{Partitioner, Start};
use serde_json::{Value, json};
use test_support::kafka::*;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::*;

scenarios!(each_rule_picks_its_partitions, records_without_keys_stick_and_then_move_on);

mod beside_other_clients {
    use super::*;

    real_only!(ten_thousand_keys_land_where_java_puts_them, crc32_agrees_with_librdkafka);
}

async fn places<'a>(
    kafka: &Backend,
    partitioner: Partitioner,
    records: impl IntoIterator<Item = ProducerRecord<'a>>,
) -> Vec<i32> {
    let builder = producer_builder(kafka).await.batch_bytes(16 * 1024);
    let written = outcomes(&builder.partitioner(partitioner).build().unwrap(), records).await;
    written.into_iter().map(|written| written.unwrap().topic_partition().partition()).collect()
}

async fn each_rule_picks_its_partitions(kafka: Backend) {
    let topic = kafka.empty_topic(3).await;
    let keyed = || ["a", "bb", "ccc", "dddd"].map(|key| ProducerRecord::to(&topic.name).key(key));
    let by_length =
        Partitioner::custom(|record, count| record.get_key().unwrap().len() as i32 % count);
    let explicit = keyed().map(|record| record.partition(2));

    assert_eq!(places(&kafka, Partitioner::fixed(7), keyed()).await, [1; 4]);
    assert_eq!(places(&kafka, by_length, keyed()).await, [1, 2, 0, 1]);
    assert_eq!(places(&kafka, Partitioner::fixed(0), explicit).await, [2; 4]);
    let turns = places(&kafka, Partitioner::round_robin(), keyed()).await;
    assert!(turns.windows(2).all(|pair| pair[1] == (pair[0] + 1) % 3), "{turns:?}");
}

async fn records_without_keys_stick_and_then_move_on(kafka: Backend) {
    let topic = kafka.empty_topic(3).await;
    let record = ProducerRecord::to(&topic.name).value(&[0; RECORD_BYTES]);

    let places = places(&kafka, Partitioner::murmur2(), vec![record; 2_000]).await;

    assert_eq!(BTreeSet::from_iter(&places).len(), 3);
    let moves = places.windows(2).filter(|pair| pair[0] != pair[1]).count();
    assert!(moves < 50, "{moves} moves");
}

async fn ten_thousand_keys_land_where_java_puts_them(kafka: RealKafka) {
    let topic = kafka.empty_topic(13).await;
    let random_key = || (0..fastrand::usize(..40)).map(|_| fastrand::u8(..)).collect();
    let keys: Vec<Vec<u8>> = std::iter::repeat_with(random_key).take(10_000).collect();
    let records: Value =
        keys.iter().map(|key| json!({"key": BASE64_STANDARD.encode(key)})).collect();
    let javas = kafka.ask_java("produce", json!({"topic": topic.name, "records": records})).await;

    let records = keys.iter().map(|key| ProducerRecord::to(&topic.name).key(key));
    let ours = places(&kafka, Partitioner::default(), records).await;

    for (index, key) in keys.iter().enumerate() {
        assert_eq!(javas[index]["partition"], ours[index], "{key:?}");
    }
}

async fn crc32_agrees_with_librdkafka(kafka: RealKafka) {
    let topic = kafka.empty_topic(7).await;
    let random_key = || (0..fastrand::usize(1..40)).map(|_| fastrand::alphanumeric()).collect();
    let keys: Vec<String> = std::iter::repeat_with(random_key).take(1_000).collect();
    let mut kcat = Command::new("kcat");
    kcat.args(["-P", "-K", ":", "-b", kafka.bootstrap(), "-t", &topic.name]);
    let mut kcat = kcat.stdin(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let lines = keys.join(":value\n") + ":value\n";
    kcat.stdin.take().unwrap().write_all(lines.as_bytes()).await.unwrap();
    assert!(kcat.wait().await.unwrap().success());
    let builder = kafka.consumer().await.start(Start::Earliest);
    let stored = read(&mut builder.assign(topic.partitions()).unwrap(), keys.len()).await;
    let theirs = BTreeMap::from_iter(stored.iter().map(|r| (r.key().unwrap(), r.partition())));

    let records = keys.iter().map(|key| ProducerRecord::to(&topic.name).key(key));
    let ours = places(&kafka, Partitioner::crc32(), records).await;

    for (key, partition) in keys.iter().zip(ours) {
        assert_eq!(partition, theirs[key.as_bytes()], "{key}");
    }
}
