//! Where messages go.

use std::collections::BTreeSet;

use rdkafka::producer::{PARTITION_UA, Partitioner, ThreadedProducer};

use super::*;

const PARTITIONS: i32 = 31;

fn partitions(notes: &Notes) -> Vec<i32> {
    let mut reports = notes.take();
    reports.sort_by_key(|report| report.id);
    assert!(reports.iter().all(|report| report.error.is_none()), "{reports:?}");
    reports.iter().map(|report| report.message.partition()).collect()
}

fn place(producer: &Noting, keys: &[Option<&str>]) -> Vec<i32> {
    for (id, key) in keys.iter().enumerate() {
        send(producer, BaseRecord { key: *key, ..record(id) }).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
    partitions(producer.context())
}

#[test]
fn each_partitioner_hashes_keys_as_librdkafka_does() {
    let cluster = cluster(PARTITIONS);
    let keys = [Some("a"), Some("customer-7"), Some("größer als vier"), Some(""), None];
    let cases: [(_, &[i32]); 6] = [
        ("consistent", &[23, 19, 18, 0, 0]),
        ("consistent_random", &[23, 19, 18]),
        ("murmur2", &[28, 24, 10, 13, 13]),
        ("murmur2_random", &[28, 24, 10, 13]),
        ("fnv1a", &[21, 1, 27, 27, 27]),
        ("fnv1a_random", &[21, 1, 27, 27]),
    ];
    for (name, expected) in cases {
        let producer = producer(cluster.config(), &[("partitioner", name)]);
        for _unknown_and_then_known in 0..2 {
            assert_eq!(place(&producer, &keys[..expected.len()]), expected, "{name}");
        }
    }
}

#[test]
fn messages_that_are_not_hashed_stick_to_a_partition_or_spread() {
    let cluster = cluster(PARTITIONS);
    for (name, key, sticky, spreads) in [
        ("consistent_random", None, "900000", false),
        ("consistent_random", Some(""), "900000", false),
        ("consistent_random", Some(""), "0", true),
        ("murmur2_random", None, "0", true),
        ("random", None, "900000", false),
        ("random", Some("k"), "900000", true),
    ] {
        let settings = [("partitioner", name), ("sticky.partitioning.linger.ms", sticky)];
        let producer = producer(cluster.config(), &settings);
        warm_up(&producer);
        let used = BTreeSet::from_iter(place(&producer, &[key; 30]));
        assert_eq!(used.len() > 1, spreads, "{name}, {key:?}, {sticky}");
    }
}

#[test]
fn a_slow_stream_without_keys_moves_on_by_the_clock() {
    let cluster = cluster(PARTITIONS);
    let producer = producer(cluster.config(), &[("linger.ms", "1")]);
    warm_up(&producer);
    for id in 0..10 {
        send(&producer, record(id)).unwrap();
        thread::sleep(Duration::from_millis(4));
    }
    producer.flush(PATIENCE).unwrap();
    assert!(BTreeSet::from_iter(partitions(producer.context())).len() > 1);
}

#[test]
fn keys_follow_a_topic_that_grows() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[("topic.metadata.refresh.interval.ms", "100")]);
    assert_eq!(place(&producer, &[Some("k")]), [0]);
    cluster.grow_topic_to(TOPIC, 2);
    wait_until(|| place(&producer, &[Some("k")]) == [1]);
}

/// Takes a key for the number of its partition. It borrows, as a context may.
struct ByNumber<Asked>(Notes, Asked);
type Questions = Mutex<Vec<(Option<i32>, i32, Vec<bool>)>>;

impl<Asked: std::ops::Deref<Target = Questions>> Partitioner for ByNumber<Asked> {
    fn partition(
        &self,
        topic: &str,
        key: Option<&[u8]>,
        count: i32,
        is_up: impl Fn(i32) -> bool,
    ) -> i32 {
        assert_eq!(topic, TOPIC);
        let number = key.map(|key| str::from_utf8(key).unwrap().parse().unwrap());
        self.1.lock().unwrap().push((number, count, (0..=count).map(is_up).collect()));
        number.unwrap_or(0)
    }
}

impl<Asked: Send + Sync> ClientContext for ByNumber<Asked> {}

impl<Asked: std::ops::Deref<Target = Questions> + Send + Sync> ProducerContext<Self>
    for ByNumber<Asked>
{
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, id: usize) {
        self.0.delivery(result, id);
    }

    fn get_custom_partitioner(&self) -> Option<&Self> {
        Some(self)
    }
}

/// The real crate crashes on a custom partitioner unless some topic setting is given.
fn custom(cluster: &Embedded, settings: &[(&str, &str)]) -> ClientConfig {
    with(with(cluster.config(), &[("acks", "all")]), settings)
}

#[test]
fn a_custom_partitioner_is_asked_once_about_each_message_that_needs_it() {
    let cluster = cluster(3);
    cluster.remove_leader(TOPIC, 1);
    for (sticky, is_asked_without_key) in [("10", false), ("0", true)] {
        let (notes, asked) = (Notes::default(), Questions::default());
        let config = custom(&cluster, &[("sticky.partitioning.linger.ms", sticky)]);
        let producer: BaseProducer<_, _> =
            config.create_with_context(ByNumber(notes.clone(), &asked)).unwrap();
        for is_known in [false, true] {
            producer.send(record(0).key("2")).unwrap();
            producer.send(record(1).key("2").partition(0)).unwrap();
            producer.flush(PATIENCE).unwrap();
            assert_eq!(partitions(&notes), [2, 0]);
            let questions = std::mem::take(&mut *asked.lock().unwrap());
            let [(Some(2), 3, available)] = &questions[..] else { panic!("{questions:?}") };
            // librdkafka places a new topic's messages before it has noted the leaders.
            assert!(!is_known || *available == [true, false, true, false], "{available:?}");
        }
        producer.send(record(2)).unwrap();
        assert_eq!(asked.lock().unwrap().len(), usize::from(is_asked_without_key));
        let (error, _) = producer.send(record(3).key("3")).unwrap_err();
        assert_eq!(code_of(&error), Code::UnknownPartition);
    }
}

#[test]
fn a_message_that_the_partitioner_declines_holds_up_no_other() {
    let cluster = cluster(2);
    let (notes, asked) = (Notes::default(), Arc::<Questions>::default());
    let producer: ThreadedProducer<_, _> =
        custom(&cluster, &[]).create_with_context(ByNumber(notes.clone(), asked)).unwrap();
    for written in 1..=2 {
        producer.send(record(0).key(&PARTITION_UA.to_string())).unwrap();
        producer.send(record(1).key("1")).unwrap();
        wait_until(|| notes.len() == written);
    }
    drop(producer);
    let purged = (0, Some(Code::PurgeQueue));
    assert_eq!(notes.take_outcomes(), [(1, None), (1, None), purged, purged]);
}
