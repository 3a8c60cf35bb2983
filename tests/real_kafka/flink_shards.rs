//! `shard(i, n)` against the subtasks that Flink's connector chooses.

use gracchus::{Client, Stop};
use gracchus_mock::Cluster;
use test_support::kafka::patiently;
use test_support::programs::ask_flink;

/// The shard that reads each partition of a topic.
async fn owners(topic: &str, partitions: i32, shards: u32) -> Vec<u32> {
    let cluster = Cluster::in_memory(1);
    cluster.create_topic(topic, partitions);
    let client = Client::builder(cluster.bootstrap()).connector(cluster.connector());
    let client = client.connect().await.unwrap();
    let mut owners = vec![None; partitions as usize];
    for index in 0..shards {
        let builder = client.consumer().shard(index, shards).stop(Stop::Latest);
        let mut consumer = builder.assign_topics([topic]).unwrap();
        // The end of the read shows that the topic has been looked up.
        assert!(patiently("the end", consumer.recv()).await.unwrap().is_none());
        for partition in consumer.assignment() {
            assert_eq!(owners[partition.partition() as usize].replace(index), None, "{partition}");
        }
    }
    owners.into_iter().map(|owner| owner.expect("a partition has no shard")).collect()
}

#[tokio::test(start_paused = true)]
async fn shards_match_answers_kept_from_flink() {
    for (topic, shards, flink) in [
        ("orders", 3, [0, 1, 2, 0, 1, 2]),
        ("orders", 5, [4, 0, 1, 2, 3, 4]),
        ("payments.eu-west_1", 7, [0, 1, 2, 3, 4, 5]),
        ("polygenelubricants", 4, [0, 1, 2, 3, 0, 1]),
        ("a", 2, [1, 0, 1, 0, 1, 0]),
        ("clickstream-enriched-v2", 16, [0, 1, 2, 3, 4, 5]),
    ] {
        assert_eq!(owners(topic, 6, shards).await, flink, "{topic} among {shards}");
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Flink's jars: run tests/run"]
async fn shards_match_flink_on_random_topics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let cases = Vec::from_iter((0..200).map(|_| {
        let length = rng.usize(3..=249);
        let mut character = || match rng.u8(..8) {
            0 => rng.choice(['.', '_', '-']).unwrap(),
            _ => rng.alphanumeric(),
        };
        let topic = String::from_iter((0..length).map(|_| character()));
        (topic, rng.i32(1..=30), rng.u32(1..=20))
    }));
    let questions = cases.iter().flat_map(|(topic, partitions, shards)| {
        (0..*partitions).map(move |partition| format!("{topic} {partition} {shards}\n"))
    });
    let answers = ask_flink("Owners", &String::from_iter(questions));
    let mut answers = answers.lines().map(|line| line.parse::<u32>().unwrap());

    for (topic, partitions, shards) in cases {
        let flink = Vec::from_iter(answers.by_ref().take(partitions as usize));
        assert_eq!(owners(&topic, partitions, shards).await, flink, "{topic} among {shards}");
    }
}
