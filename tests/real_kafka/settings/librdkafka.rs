//! With the same settings, records go where kcat puts them, and those come that kcat reads.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use gracchus::{ProducerRecord, Start, Stop};
use test_support::kafka::*;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::client_from;

real_only!(
    each_partitioner_agrees_with_kcat,
    its_defaults_hide_aborted_records_as_kcat_does,
    a_file_that_turns_the_store_off_commits_nothing_unfinished,
);

async fn kcat(kafka: &RealKafka, topic: &Topic, args: &[&str], input: &str) -> String {
    let mut kcat = Command::new("kcat");
    kcat.args(["-b", kafka.bootstrap(), "-t", &topic.name]).args(args).kill_on_drop(true);
    let mut kcat = kcat.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    kcat.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = kcat.wait_with_output().await.unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

async fn values_by_partition(kafka: &RealKafka, text: &str, topic: &Topic) -> Vec<(String, i32)> {
    let builder = client_from(kafka, text).await.consumer().start(Start::Earliest);
    let mut consumer = builder.stop(Stop::Latest).assign(topic.partitions()).unwrap();
    let mut values = Vec::new();
    while let Some(record) = consumer.recv().await.unwrap() {
        let value = String::from_utf8_lossy(record.value().unwrap());
        values.push((value.into_owned(), record.partition()));
    }
    values
}

async fn each_partitioner_agrees_with_kcat(kafka: RealKafka) {
    let topic = kafka.empty_topic(7).await;
    let mut rng = fastrand::Rng::with_seed(7);
    let mut random_key = || (0..rng.usize(1..30)).map(|_| rng.alphanumeric()).collect::<String>();
    let keys = Vec::from_iter((0..100).map(|_| random_key()));
    let mut ours = BTreeMap::new();
    // Beside each, whether it fixes the place of an empty key, and of a missing one.
    for (name, places_empty, places_missing) in [
        ("default", false, false),
        ("consistent", true, true),
        ("consistent_random", false, false),
        ("murmur2", true, true),
        ("murmur2_random", true, false),
        ("fnv1a", true, true),
        ("fnv1a_random", true, false),
    ] {
        let (ours_is, theirs_is) = match name {
            "default" => ("defaults=librdkafka".to_owned(), "client.id=kcat".to_owned()),
            _ => (format!("partitioner={name}"), format!("partitioner={name}")),
        };
        let odd = [places_empty.then_some(Some("")), places_missing.then_some(None)];
        let keys = keys.iter().map(|key| Some(&**key)).chain(odd.into_iter().flatten());
        let producer = client_from(&kafka, &ours_is).await.producer().build().unwrap();
        let (mut lines, mut deliveries) = (String::new(), Vec::new());
        for (index, key) in keys.enumerate() {
            let value = format!("{name}-{index}");
            lines += &key.map_or(format!("{value}\n"), |key| format!("{key}:{value}\n"));
            let record = ProducerRecord::to(&topic.name).value("ours");
            let record = key.into_iter().fold(record, ProducerRecord::key);
            deliveries.push((value, producer.send(record).await.unwrap()));
        }
        kcat(&kafka, &topic, &["-P", "-K", ":", "-X", &theirs_is], &lines).await;
        for (value, delivery) in deliveries {
            ours.insert(value, delivery.await.unwrap().topic_partition().partition());
        }
    }

    let mut theirs = BTreeMap::from_iter(values_by_partition(&kafka, "", &topic).await);
    theirs.remove("ours");
    assert_eq!(ours, theirs);

    let producer = client_from(&kafka, "partitioner=random").await.producer().build().unwrap();
    let mut used = BTreeSet::new();
    for _ in 0..21 {
        let delivery = producer.send(ProducerRecord::to(&topic.name).key("same")).await.unwrap();
        used.insert(delivery.await.unwrap().topic_partition().partition());
    }
    assert_eq!(used.len(), 7);
}

async fn its_defaults_hide_aborted_records_as_kcat_does(kafka: RealKafka) {
    let topic = kafka.empty_topic(1).await;
    let writer = kafka.transactional_producer().await;
    writer.begin().await;
    writer.send(&topic.partition(0), &[NewRecord::of("aborted")]).await;
    writer.abort().await;
    writer.close().await;
    kafka.produce(&topic.partition(0), &[NewRecord::of("kept")]).await;
    let read = async |text| {
        let values = values_by_partition(&kafka, text, &topic).await;
        String::from_iter(values.into_iter().map(|(value, _)| value + "\n"))
    };

    // This waits for the abort's marker, behind which the second record is held back.
    let theirs = kcat(&kafka, &topic, &["-C", "-q", "-c", "1"], "").await;
    assert_eq!(theirs, "kept\n");
    assert_eq!(read("defaults=librdkafka").await, theirs);
    assert_eq!(read("fetch.wait.max.ms=50").await, "aborted\nkept\n");
    let overruled = "defaults=librdkafka\nisolation.level=read_uncommitted";
    assert_eq!(read(overruled).await, "aborted\nkept\n");
}

async fn a_file_that_turns_the_store_off_commits_nothing_unfinished(kafka: RealKafka) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..50).await;
    let file = format!(
        "group.id={group}\nauto.offset.reset=earliest\nenable.auto.commit=true\n\
         enable.auto.offset.store=false\nauto.commit.interval.ms=10"
    );
    let client = client_from(&kafka, &file).await;
    let mut consumer = client.consumer().subscribe([&topic.name]).unwrap();
    let records = read(&mut consumer, 50).await;
    assert_no_records(&mut consumer).await;
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);

    assert!(consumer.store(records[9].as_record()).unwrap());
    let is_committed = async || kafka.committed_offsets(&group, &topic).await == [Some(10)];
    eventually("a commit of what was stored", is_committed).await;
    assert!(consumer.store(records[19].as_record()).unwrap());
    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(20)]);
}
