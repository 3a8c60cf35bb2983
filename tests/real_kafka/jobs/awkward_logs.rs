//! Every stop, alone and in groups, on logs that have no record just before it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::future::join_all;
use gracchus::{
    Checkpoint, Client, Consumer, ConsumerBuilder, Event, Isolation, Start, Stop, TopicPartition,
};
use test_support::kafka::*;
use test_support::team::Protocol;

use super::read_to_end;

scenarios!(every_stop_ends_alone_and_in_groups, a_kip_848_group_ends_at_every_stop);

/// The offsets of the compacted partition that outlive compaction.
const SURVIVORS: Range<i64> = 0..10;
const MINUTE: i64 = 60_000;

const HEARTBEAT: Duration = Duration::from_millis(50);

async fn every_stop_ends_alone_and_in_groups(kafka: Backend) {
    assert_every_stop_ends(kafka, &Protocol::CLASSIC).await;
}

async fn a_kip_848_group_ends_at_every_stop(kafka: Backend) {
    assert_every_stop_ends(kafka, &[Protocol::Kip848]).await;
}

async fn assert_every_stop_ends(kafka: Backend, protocols: &'static [Protocol]) {
    let mut logs = Logs::write(kafka, protocols).await;
    logs.assert_ends_at(Stop::Latest).await;
    let pinned = logs.pin_latest().await;

    logs.write_more_and_compact().await;
    logs.assert_ends_at(Stop::Timestamp(logs.later)).await;
    logs.assert_ends_at(Stop::Offsets(logs.stops.clone())).await;
    logs.assert_ends_at(Stop::Committed).await;
    let restored = logs.consumer(&Stop::Latest).restore(pinned).assign_topics(logs.topics());
    assert_eq!(read_to_end(&mut restored.unwrap()).await, Delivered::of(logs.visible.clone()));
}

struct Logs {
    kafka: Backend,
    client: Client,
    protocols: &'static [Protocol],
    plain: Topic,
    compacted: Topic,
    /// The time of the first records past the stops.
    later: i64,
    visible: BTreeMap<TopicPartition, Range<i64>>,
    stops: BTreeMap<TopicPartition, i64>,
}

impl Logs {
    async fn write(kafka: Backend, protocols: &'static [Protocol]) -> Self {
        let (plain, compacted) = (kafka.empty_topic(5).await, kafka.compacted_topic().await);
        let [empty, ordinary, emptied, marker_last, aborted_last] =
            [0, 1, 2, 3, 4].map(|index| plain.partition(index));
        let records = |count| NewRecord::repeated("value", count);
        kafka.produce(&ordinary, &records(300)).await;
        kafka.produce(&emptied, &records(20)).await;
        kafka.delete_records(&emptied, 20).await;

        let producer = kafka.transactional_producer().await;
        producer.begin().await;
        producer.send(&marker_last, &records(50)).await;
        producer.send(&aborted_last, &records(50)).await;
        producer.commit().await;
        producer.begin().await;
        producer.send(&aborted_last, &records(30)).await;
        producer.abort().await;
        producer.close().await;

        let key = |at| if SURVIVORS.contains(&at) { format!("key-{at}") } else { "hot".into() };
        let keyed: Vec<_> = (0..100).map(|offset| keyed(&key(offset), None)).collect();
        kafka.produce(&compacted.partition(0), &keyed).await;

        let layout = [
            (empty, 0..0, 0),
            (ordinary, 0..300, 300),
            (emptied, 0..0, 20),
            (marker_last, 0..50, 51),
            (aborted_last, 0..50, 82),
            (compacted.partition(0), 0..100, 100),
        ];
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
        let logs = Self {
            protocols,
            client: kafka.client().await,
            later: now + 10 * MINUTE,
            visible: layout.iter().map(|(p, visible, _)| (p.clone(), visible.clone())).collect(),
            stops: layout.iter().map(|(p, _, stop)| (p.clone(), *stop)).collect(),
            kafka,
            plain,
            compacted,
        };
        let observer = logs.consumer(&Stop::Latest).build().unwrap();
        let ends = async || observer.end_offsets(logs.stops.keys()).await.unwrap();
        eventually("the markers", async || ends().await == logs.stops).await;
        logs
    }

    async fn write_more_and_compact(&mut self) {
        for partition in self.stops.keys() {
            self.kafka.produce(partition, &[keyed("hot", Some(self.later))]).await;
        }
        let partition = self.compacted.partition(0);
        self.kafka.produce(&partition, &[keyed("last", Some(self.later + 10 * MINUTE))]).await;
        eventually("compaction", async || {
            self.kafka.hasten_compaction(&partition);
            let tail = [(&partition, SURVIVORS.end..self.stops[&partition])];
            read_to_end(&mut self.client.consumer().assign_ranges(tail).unwrap()).await.count() == 0
        })
        .await;
        self.visible.insert(partition, SURVIVORS);
    }

    fn topics(&self) -> [&str; 2] {
        [&self.plain.name, &self.compacted.name]
    }

    fn consumer(&self, stop: &Stop) -> ConsumerBuilder {
        let builder = self.client.consumer().isolation(Isolation::ReadCommitted);
        builder.stop(stop.clone()).max_poll_records(40).fetch_max_wait(HEARTBEAT)
    }

    async fn pin_latest(&self) -> Checkpoint {
        let consumer = self.consumer(&Stop::Latest).assign_topics(self.topics()).unwrap();
        eventually("the stops", async || consumer.progress().is_some()).await;
        consumer.checkpoint()
    }

    async fn assert_ends_at(&self, stop: Stop) {
        self.assert_ends_alone(&stop).await;
        let groups = self.protocols.iter().flat_map(|&protocol| {
            [true, false].map(|auto_commit| self.assert_group_ends(&stop, protocol, auto_commit))
        });
        join_all(groups).await;
    }

    async fn group_for(&self, stop: &Stop) -> String {
        let group = self.kafka.unique_group();
        if *stop == Stop::Committed {
            let other = self.client.consumer().group(&group).build().unwrap();
            other.commit_offsets(self.stops.clone()).await.unwrap();
        }
        group
    }

    async fn assert_ends_alone(&self, stop: &Stop) {
        let group = self.group_for(stop).await;
        let builder = self.consumer(stop).group(&group).start(Start::Earliest);
        let mut consumer = builder.assign_topics(self.topics()).unwrap();
        let delivered = read_to_end(&mut consumer).await;
        assert_eq!(delivered, Delivered::of(self.visible.clone()), "{stop:?}");
        let progress = consumer.progress().unwrap();
        assert_eq!(progress.done(), progress.total());
        consumer.close().await.unwrap();
        self.assert_committed_to_the_stops(&group, &format!("{stop:?}")).await;
    }

    async fn assert_group_ends(&self, stop: &Stop, protocol: Protocol, auto_commit: bool) {
        let case = format!("{stop:?}, {protocol:?}, auto-commit {auto_commit}");
        let group = self.group_for(stop).await;
        let members = (0..3).map(|_| {
            let builder = self.consumer(stop).group(&group).auto_commit(auto_commit);
            let builder = protocol.choose(builder, HEARTBEAT);
            work(builder.subscribe(self.topics()).unwrap(), auto_commit)
        });
        let mut delivered = patiently(&case, join_all(members)).await.concat();
        delivered.sort();
        let delivered = Delivered::of(delivered.into_iter().map(|(p, at)| (p, at..at + 1)));
        // A member starts at the committed offsets, so that stop leaves it nothing to read.
        let expected = self.visible.clone().into_iter().filter(|_| *stop != Stop::Committed);
        assert_eq!(delivered, Delivered::of(expected), "{case}");
        self.assert_committed_to_the_stops(&group, &case).await;
    }

    async fn assert_committed_to_the_stops(&self, group: &str, case: &str) {
        let observer = self.client.consumer().group(group).build().unwrap();
        let committed = observer.committed(self.stops.keys()).await.unwrap();
        for (partition, stop) in &self.stops {
            let offset = committed.get(partition).map_or(0, |commit| commit.offset());
            assert_eq!(offset, *stop, "{partition} under {case}");
        }
    }
}

fn keyed(key: &str, timestamp: Option<i64>) -> NewRecord {
    NewRecord { key: Some(key.into()), timestamp, ..NewRecord::of("value") }
}

async fn work(mut member: Consumer, auto_commit: bool) -> Vec<(TopicPartition, i64)> {
    let mut delivered = Vec::new();
    loop {
        match member.poll().await.unwrap() {
            Event::Records(batch) => {
                let partition = TopicPartition::new(batch.topic(), batch.partition());
                delivered.extend(batch.iter().map(|record| (partition.clone(), record.offset())));
                // Slow enough for the others to join in the middle.
                tokio::time::sleep(HEARTBEAT).await;
                if !auto_commit {
                    member.commit().await.unwrap();
                }
            }
            Event::End => break,
            _ => {}
        }
    }
    member.close().await.unwrap();
    delivered
}
