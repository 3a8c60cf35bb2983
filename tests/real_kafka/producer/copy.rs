//! The transactional copy example, judged by Java's consumer.

use std::time::Duration;

use serde_json::json;
use test_support::kafka::*;
use tokio::process::Command;

real_only!(a_copy_killed_at_random_writes_each_record_once);

const PARTITIONS: i32 = 4;
/// Records for each partition before each kill.
const BURST: i64 = 100;
const MIN_KILLS: i64 = 12;

async fn a_copy_killed_at_random_writes_each_record_once(kafka: RealKafka) {
    let binary = built_example("transactional_copy").await;
    let (from, to) = (kafka.empty_topic(PARTITIONS).await, kafka.empty_topic(1).await);
    let group = kafka.unique_group();
    let start = |instance: usize| {
        let mut command = Command::new(&binary);
        command.args([&from.name, &to.name, "-b", kafka.bootstrap(), "--group", &group]);
        command.args(["--id", &format!("{group}-{instance}"), "--session-timeout-ms", "600"]);
        command.kill_on_drop(true).spawn().unwrap()
    };
    let observer = kafka.consumer().await.build().unwrap();
    let log_end = async || observer.end_offsets(to.partitions()).await.unwrap()[&to.partition(0)];
    let mut instances = [start(0), start(1)];

    // A log that is longer than the source shows that some kill fell into a transaction.
    let (mut kills, mut total) = (0, 0);
    while kills < MIN_KILLS || log_end().await <= total + BURST {
        let before = log_end().await;
        kafka.produce_sequence(&from, kills * BURST..(kills + 1) * BURST).await;
        eventually("records to be copied", async || log_end().await >= before + BURST).await;
        // Around the commit interval, so that kills fall before, into and after commits.
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..120))).await;
        let victim = fastrand::usize(..instances.len());
        assert_eq!(instances[victim].try_wait().unwrap(), None, "an instance ended by itself");
        instances[victim].kill().await.unwrap();
        instances[victim] = start(victim);
        (kills, total) = (kills + 1, total + BURST * i64::from(PARTITIONS));
    }
    let all_read = [Some(kills * BURST); PARTITIONS as usize];
    eventually("the copy to end", async || {
        kafka.committed_offsets(&group, &from).await == all_read
    })
    .await;
    drop(instances);

    // Reading up to a last record shows that no duplicate follows the expected ones.
    kafka.produce(&to.partition(0), &[NewRecord::of("end")]).await;
    let configs = json!({"isolation.level": "read_committed", "auto.offset.reset": "earliest"});
    let java = kafka.java_consumer(configs).await;
    java.assign(&to.partitions()).await;
    let mut next_numbers = Vec::from_iter(0..i64::from(PARTITIONS));
    for record in java.read(total as usize).await {
        let number: i64 = String::from_utf8(record.value.unwrap()).unwrap().parse().unwrap();
        let next = &mut next_numbers[number as usize % PARTITIONS as usize];
        assert_eq!(number, *next, "at offset {}", record.offset);
        *next += i64::from(PARTITIONS);
    }
    assert_eq!(java.read(1).await[0].value.as_deref(), Some(&b"end"[..]));
    java.close().await;
}
