//! Seeded sequences of calls, made on both consumers.

use gracchus::{Consumer, OffsetResetStrategy, TopicPartition};
use serde_json::json;
use test_support::kafka::*;

real_only!(seeded_call_sequences_end_at_the_same_offsets);

const END: i64 = Timeline::DEPTH;

#[derive(Debug)]
enum Step {
    Seek(TopicPartition, i64),
    SeekToBeginning(TopicPartition),
    SeekToEnd(TopicPartition),
    Pause(TopicPartition),
    Resume(TopicPartition),
    /// From one partition, as each client chooses among several in its own order.
    Read(TopicPartition, i64),
    ReadAllThatIsNotPaused,
    Commit,
    Restart,
}

impl Step {
    fn random(random: &mut fastrand::Rng, topic: &Topic) -> Self {
        let partition = topic.partition(random.i32(0..topic.partition_count));
        match random.u8(0..32) {
            0..4 => Self::Seek(partition, random.i64(0..=END)),
            4..6 => Self::SeekToBeginning(partition),
            6..7 => Self::SeekToEnd(partition),
            7..10 => Self::Pause(partition),
            10..15 => Self::Resume(partition),
            15..26 => Self::Read(partition, random.i64(1..300)),
            26..27 => Self::ReadAllThatIsNotPaused,
            27..31 => Self::Commit,
            _ => Self::Restart,
        }
    }
}

async fn seeded_call_sequences_end_at_the_same_offsets(kafka: RealKafka) {
    let topic = kafka.timeline(3).await.topic;
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let groups = Groups { ours: kafka.unique_group(), java: kafka.unique_group() };
        let mut pair = Pair::open(&kafka, &topic, &groups).await;
        let steps = (0..60).map(|_| Step::random(&mut random, &topic));
        for step in steps.chain([Step::Commit]) {
            println!("seed {seed}: {step:?}");
            pair.apply(step).await;
        }
        pair.java.close().await;
    }
}

struct Groups {
    ours: String,
    java: String,
}

struct Pair<'a> {
    ours: Consumer,
    java: JavaConsumer,
    kafka: &'a RealKafka,
    topic: &'a Topic,
    groups: &'a Groups,
}

impl<'a> Pair<'a> {
    async fn open(kafka: &'a RealKafka, topic: &'a Topic, groups: &'a Groups) -> Self {
        let builder = kafka.consumer().await.group(&groups.ours).auto_commit(false);
        let ours = builder.reset(OffsetResetStrategy::Earliest).assign(topic.partitions()).unwrap();
        let configs = json!({"group.id": groups.java, "auto.offset.reset": "earliest"});
        let java = kafka.java_consumer(configs).await;
        java.assign(&topic.partitions()).await;
        Self { ours, java, kafka, topic, groups }
    }

    async fn apply(&mut self, step: Step) {
        match step {
            Step::Seek(partition, offset) => {
                self.ours.seek(&partition, offset).unwrap();
                self.java.seek(&partition, offset).await;
            }
            Step::SeekToBeginning(partition) => {
                self.ours.seek_to_beginning([&partition]).unwrap();
                self.java.seek_to_beginning(&[partition]).await;
            }
            Step::SeekToEnd(partition) => {
                self.ours.seek_to_end([&partition]).unwrap();
                self.java.seek_to_end(&[partition]).await;
            }
            Step::Pause(partition) => self.pause(&[partition]).await,
            Step::Resume(partition) => self.resume(&[partition]).await,
            Step::Read(partition, limit) => {
                let mut others = self.unpaused();
                others.retain(|other| *other != partition);
                self.pause(&others).await;
                self.read_up_to(limit).await;
                self.resume(&others).await;
            }
            Step::ReadAllThatIsNotPaused => self.read_up_to(i64::MAX).await,
            Step::Commit => self.commit().await,
            Step::Restart => {
                let restarted = Self::open(self.kafka, self.topic, self.groups).await;
                std::mem::replace(self, restarted).java.close().await;
            }
        }
    }

    async fn pause(&self, partitions: &[TopicPartition]) {
        self.ours.pause(partitions).unwrap();
        self.java.pause(partitions).await;
    }

    async fn resume(&self, partitions: &[TopicPartition]) {
        self.ours.resume(partitions).unwrap();
        self.java.resume(partitions).await;
    }

    fn unpaused(&self) -> Vec<TopicPartition> {
        let paused = self.ours.paused();
        self.topic
            .partitions()
            .into_iter()
            .filter(|partition| !paused.contains(partition))
            .collect()
    }

    async fn read_up_to(&mut self, limit: i64) {
        let mut available = 0;
        for partition in self.unpaused() {
            available += END - self.java.position(&partition).await;
        }
        let count = available.min(limit) as usize;
        let (mut expected, actual) =
            tokio::join!(self.java.read(count), read(&mut self.ours, count));
        let mut actual: Vec<_> = actual.iter().map(RecordFields::from).collect();
        expected.sort_by_key(|record| record.partition);
        actual.sort_by_key(|record| record.partition);
        for (actual, expected) in actual.iter().zip(&expected) {
            assert_eq!(actual, expected);
        }
    }

    async fn commit(&self) {
        // Asking also settles the positions, without which neither would commit them.
        for partition in self.topic.partitions() {
            let expected = self.java.position(&partition).await;
            assert_eq!(self.ours.position(&partition).await.unwrap(), expected, "{partition}");
        }
        self.ours.commit().await.unwrap();
        self.java.commit().await;

        let expected = self.java.committed(&self.topic.partitions()).await;
        assert_eq!(self.kafka.commits(&self.groups.ours, self.topic).await, expected);
    }
}
