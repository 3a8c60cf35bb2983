//! Flink's sink and ours finish each other's transactions.

use test_support::programs::ask_flink;

use super::*;

real_only!(flink_and_we_commit_what_the_other_has_prepared);

async fn flink_and_we_commit_what_the_other_has_prepared(kafka: RealKafka) {
    let job = Job::new(&kafka).await;
    let ours = job.prepare(&mut job.start(None).await, "ours").await;
    let [producer, epoch, protocol] = ["producer", "epoch", "protocol"].map(|it| field(&ours, it));
    let (bootstrap, name, topic) = (kafka.bootstrap(), &job.name, &job.topic.name);
    let script =
        format!("{bootstrap}\ncommit {name}-0 {producer} {epoch}\nprepare {name}-1 {topic} theirs");
    let answer =
        tokio::task::spawn_blocking(move || ask_flink("Transactions", &script)).await.unwrap();
    assert_committed(&kafka, &job.topic, &["ours"]).await;

    let (producer, epoch) = answer.trim().split_once(' ').unwrap();
    let transaction =
        format!("transaction 1 producer {producer} epoch {epoch} protocol {protocol}");
    let theirs = sealed(&format!("sink {name}\n{transaction}\nrecords 1 began 0 timeout 60000"));
    job.start(Some(&theirs.unwrap())).await.close().await.unwrap();
    assert_committed(&kafka, &job.topic, &["ours", "theirs"]).await;
}
