//! Java's client and librdkafka, which know nothing of how we read the protocol.

use std::process::Stdio;
use std::time::Duration;

use gracchus_mock::{Cluster, Record};
use test_support::programs::kafka_script;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::support::*;

const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

pub async fn run(program: impl Into<Command>, arguments: &str, input: &str) -> String {
    let mut program = program.into();
    let mut child = program
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program:?}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = tokio::time::timeout(Duration::from_secs(120), child.wait_with_output());
    let output = output.await.expect("the tool to end").unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Repetitive, since librdkafka compresses only what gets smaller.
fn lines() -> String {
    (0..20).map(|number| format!("{number} {}\n", "text ".repeat(20))).collect()
}

/// Checks that the partition holds the lines, and in the codec that was asked for.
async fn assert_written(cluster: &Cluster, partition: i32, codec: usize, first_offset: i64) {
    let records = cluster.records(TOPIC, partition).into_iter().skip(first_offset as usize);
    let values = records.map(|record| String::from_utf8(record.value.unwrap()).unwrap() + "\n");
    assert_eq!(values.collect::<String>(), lines());
    let last = cluster.end_offset(TOPIC, partition) - 1;
    let data = Peer::of(cluster, 1).await.fetch(&fetch_of(&[(partition, last)])).await;
    assert_eq!(usize::from(data[0].records.as_ref().unwrap()[22] & 7), codec);
}

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn javas_console_producer_writes_in_every_codec() {
    let cluster = Cluster::start(3).await.unwrap();
    cluster.create_topic(TOPIC, 1);
    let tool =
        format!("tool ConsoleProducer --bootstrap-server {} --topic {TOPIC}", cluster.bootstrap());
    for (codec, name) in CODECS.iter().enumerate() {
        let first_offset = cluster.end_offset(TOPIC, 0);
        run(kafka_script(), &format!("{tool} --compression-codec {name}"), &lines()).await;
        assert_written(&cluster, 0, codec, first_offset).await;
    }
}

/// Partition 1 then reads as "kept", "committed" and "last" under read_committed.
async fn cluster_with_history() -> Cluster {
    let cluster = Cluster::start(3).await.unwrap();
    cluster.create_topic(TOPIC, 2);
    for value in ["compacted", "kept"] {
        cluster.append(TOPIC, 1, [Record::new(value).key("k")]);
    }
    cluster.compact(TOPIC, 1);
    let (aborted, committed) = (cluster.begin_transaction(), cluster.begin_transaction());
    aborted.append(TOPIC, 1, ["aborted"]);
    committed.append(TOPIC, 1, ["committed"]);
    aborted.abort();
    committed.commit();
    cluster.move_leader(TOPIC, 1, 3);
    cluster.append(TOPIC, 1, ["last"]);
    cluster
}

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn javas_console_consumer_reads_a_partition() {
    let cluster = cluster_with_history().await;
    let arguments = format!(
        "tool consumer.ConsoleConsumer --bootstrap-server {} --topic {TOPIC} --partition 1 \
         --offset earliest --isolation-level read_committed --max-messages 3 --timeout-ms 60000",
        cluster.bootstrap()
    );
    assert_eq!(run(kafka_script(), &arguments, "").await, "kept\ncommitted\nlast\n");
}

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn kcat_reads_a_topic() {
    let cluster = cluster_with_history().await;
    let arguments = format!("-C -b {} -t {TOPIC} -o beginning -e", cluster.bootstrap());
    assert_eq!(run(Command::new("kcat"), &arguments, "").await, "kept\ncommitted\nlast\n");
}

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn kcat_writes_in_every_codec_and_finds_its_records_by_time() {
    let cluster = Cluster::start(3).await.unwrap();
    cluster.create_topic(TOPIC, CODECS.len() as i32);
    for (codec, name) in CODECS.iter().enumerate() {
        let target = format!("-b {} -t {TOPIC} -p {codec}", cluster.bootstrap());
        cluster.append(TOPIC, codec as i32, [Record::new("early").timestamp(1)]);
        run(Command::new("kcat"), &format!("-P {target} -z {name} -X linger.ms=200"), &lines())
            .await;
        assert_written(&cluster, codec as i32, codec, 1).await;
        assert_eq!(run(Command::new("kcat"), &format!("-C {target} -o s@2 -e"), "").await, lines());
    }
}
