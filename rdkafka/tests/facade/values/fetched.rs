//! Messages as they come from a broker.

use gracchus_mock::Record;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, Headers, Message, OwnedHeaders, Timestamp};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::util::current_time_millis;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::messages::pairs;
use crate::support::{Embedded, PATIENCE, unique};

fn reader(mut config: ClientConfig, topic: &str, partition: i32) -> BaseConsumer {
    let consumer: BaseConsumer = config.set("group.id", unique("values")).create().unwrap();
    let mut list = TopicPartitionList::new();
    list.add_partition_offset(topic, partition, Offset::Beginning).unwrap();
    consumer.assign(&list).unwrap();
    consumer
}

/// Gives `check` a consumer that is about to read these records from partition 1 of `t`.
pub fn with_records(records: Vec<Record>, check: impl FnOnce(&BaseConsumer)) {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 2);
    cluster.append("t", 1, records);
    check(&reader(cluster.config(), "t", 1));
}

#[derive(Debug, PartialEq)]
struct Contents {
    key: Option<Vec<u8>>,
    payload: Option<Vec<u8>>,
    headers: Option<Vec<(String, Option<Vec<u8>>)>>,
    timestamp: Timestamp,
}

fn contents(message: &impl Message) -> Contents {
    Contents {
        key: message.key().map(Vec::from),
        payload: message.payload().map(Vec::from),
        headers: message.headers().map(pairs),
        timestamp: message.timestamp(),
    }
}

/// Null, empty and other values come about equally often.
fn random_contents(random: &mut fastrand::Rng) -> Contents {
    fn bytes(random: &mut fastrand::Rng) -> Option<Vec<u8>> {
        let length = random.choice([None, Some(0), Some(200)]).unwrap()?;
        Some((0..length).map(|_| random.u8(..)).collect())
    }
    let header = |random: &mut fastrand::Rng| ("é".repeat(random.usize(..3)), bytes(random));
    let headers: Vec<_> = (0..random.usize(..4)).map(|_| header(random)).collect();
    Contents {
        key: bytes(random),
        payload: bytes(random),
        headers: Some(headers).filter(|headers| !headers.is_empty()),
        timestamp: Timestamp::CreateTime(current_time_millis() - random.i64(0..999)),
    }
}

fn assert_reads(consumer: &BaseConsumer, topic: &str, partition: i32, written: &[Contents]) {
    for (offset, written) in (0..).zip(written) {
        let message = consumer.poll(PATIENCE).unwrap().unwrap();
        let early_copy = message.detach();
        assert_eq!(&contents(&message), written);
        assert_eq!(message.key_len(), written.key.as_ref().map_or(0, Vec::len));
        assert_eq!(message.payload_len(), written.payload.as_ref().map_or(0, Vec::len));
        let place = (topic, partition, offset);
        assert_eq!((message.topic(), message.partition(), message.offset()), place);
        for copy in [early_copy, message.detach()] {
            assert_eq!(&contents(&copy), written);
            assert_eq!((copy.topic(), copy.partition(), copy.offset()), place);
        }
    }
}

#[test]
fn null_and_empty_differ_in_keys_payloads_and_headers() {
    let mut random = fastrand::Rng::with_seed(1);
    let written: Vec<_> = (0..200).map(|_| random_contents(&mut random)).collect();
    let to_record = |contents: &Contents| {
        let mut record = contents.payload.as_ref().map_or(Record::tombstone(), Record::new);
        record = contents.key.iter().fold(record, Record::key);
        for (name, value) in contents.headers.iter().flatten() {
            record = match value {
                Some(value) => record.header(name, value),
                None => record.null_header(name),
            };
        }
        record.timestamp(contents.timestamp.to_millis().unwrap())
    };
    let records = written.iter().map(to_record).collect();
    with_records(records, |consumer| assert_reads(consumer, "t", 1, &written));
}

#[test]
fn a_record_written_at_minus_one_has_no_time() {
    with_records([5, 0, -1, -2].map(|at| Record::new("").timestamp(at)).into(), |consumer| {
        let read = [(); 4].map(|()| consumer.poll(PATIENCE).unwrap().unwrap().timestamp());
        assert_eq!(read, [5.into(), 0.into(), Timestamp::NotAvailable, (-2).into()]);
    });
}

#[test]
fn a_fetched_name_ends_at_a_nul() {
    with_records(vec![Record::new("").header(b"a\0\xff", "v")], |consumer| {
        let message = consumer.poll(PATIENCE).unwrap().unwrap();
        assert_eq!(pairs(message.headers().unwrap()), [("a".into(), Some("v".into()))]);
    });
}

#[test]
fn up_to_a_hundred_thousand_headers_are_shown() {
    let with = |count| (0..count).fold(Record::new(""), |record, _| record.null_header("h"));
    with_records(vec![with(100_000), with(100_001)], |consumer| {
        let most = consumer.poll(PATIENCE).unwrap().unwrap();
        assert_eq!(most.headers().unwrap().iter().filter(|it| it.key == "h").count(), 100_000);
        let too_many = consumer.poll(PATIENCE).unwrap().unwrap();
        assert!(too_many.headers().is_none() && too_many.detach().headers().is_none());
    });
}

#[test]
fn a_nul_in_a_name_reaches_the_broker() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    let producer: BaseProducer = cluster.config().create().unwrap();
    let headers = OwnedHeaders::new().insert(Header { key: "a\0b", value: Some("v") });
    producer.send(BaseRecord::<(), ()>::to("t").headers(headers.clone())).unwrap();
    producer.flush(PATIENCE).unwrap();
    assert_eq!(cluster.records("t", 0)[0].headers, [("a\0b".into(), Some("v".into()))]);
}

mod real {
    use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};

    use super::*;
    use crate::support::{block_on, kafka, new_topic, wait_until};

    fn write(topic: &str, all: &[Contents]) {
        // A new leader may refuse the first batches, and idempotence keeps retries in order.
        let producer: BaseProducer = kafka().set("enable.idempotence", "true").create().unwrap();
        for contents in all {
            let mut record = BaseRecord::<[u8], [u8]>::to(topic);
            (record.key, record.payload) = (contents.key.as_deref(), contents.payload.as_deref());
            record.timestamp = contents.timestamp.to_millis();
            let headers = contents.headers.iter().flatten();
            record.headers = Some(headers.fold(OwnedHeaders::new(), |list, (key, value)| {
                list.insert(Header { key, value: value.as_ref() })
            }));
            producer.send(record).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    }

    #[test]
    #[ignore = "needs Kafka: run tests/run"]
    fn random_messages_come_back_as_sent() {
        let (topic, mut random) = (new_topic(1), fastrand::Rng::with_seed(2));
        let written: Vec<_> = (0..200).map(|_| random_contents(&mut random)).collect();
        write(&topic, &written);
        assert_reads(&reader(kafka(), &topic, 0), &topic, 0, &written);
    }

    #[test]
    #[ignore = "needs Kafka: run tests/run"]
    fn a_topic_may_use_the_brokers_clock() {
        let (name, admin): (_, AdminClient<_>) = (unique("values"), kafka().create().unwrap());
        let topic = NewTopic::new(&name, 1, TopicReplication::Fixed(1));
        let topic = topic.set("message.timestamp.type", "LogAppendTime");
        let created = block_on(admin.create_topics([&topic], &AdminOptions::new())).unwrap();
        assert_eq!(created, [Ok(name.clone())]);
        let patience = std::time::Duration::from_secs(1);
        wait_until(|| admin.inner().fetch_watermarks(&name, 0, patience).is_ok());

        write(&name, &[Contents { key: None, payload: None, headers: None, timestamp: 5.into() }]);
        let read = reader(kafka(), &name, 0).poll(PATIENCE).unwrap().unwrap().timestamp();
        assert!(matches!(read, Timestamp::LogAppendTime(6..)), "{read:?}");
    }
}
