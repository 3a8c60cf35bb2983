//! Records that a test builds.

use gracchus::records::OwnedProducerRecord;
use gracchus::{ErrorKind, OwnedRecord, Start};
use test_support::kafka::*;

scenarios!(a_built_record_reads_like_one_from_a_broker_but_is_never_stored);

pub fn headers(pairs: &[(&str, Option<&str>)]) -> Vec<(String, Option<Vec<u8>>)> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.map(Vec::from))).collect()
}

async fn a_built_record_reads_like_one_from_a_broker_but_is_never_stored(kafka: Backend) {
    let topic = kafka.empty_topic(1).await;
    let full = NewRecord {
        key: Some(Vec::new()),
        value: Some(vec![7; 300]),
        headers: headers(&[("a", Some("1")), ("a", None)]),
        timestamp: Some(1234),
    };
    let bare = NewRecord { timestamp: Some(0), ..NewRecord::default() };
    kafka.produce(&topic.partition(0), &[full, bare]).await;
    let consumer = kafka.consumer().await.group(kafka.unique_group()).auto_store(false);
    let mut consumer = consumer.start(Start::Earliest).assign(topic.partitions()).unwrap();
    let fetched = read(&mut consumer, 2).await;

    let full = OwnedRecord::builder(&topic.name, 0, 0).key("").value([7; 300]).timestamp(1234);
    let bare = OwnedRecord::builder(&topic.name, 0, 1).timestamp(0);
    for (builder, fetched) in
        [full.header("a", "1").null_header("a"), bare].into_iter().zip(fetched)
    {
        let built = builder.build().unwrap();
        let expected = RecordFields { leader_epoch: None, ..RecordFields::from(&fetched) };
        assert_eq!(RecordFields::from(&built), expected);
        assert_eq!(RecordFields::from(&built.to_copy()), expected);
        assert_eq!(built.value_bytes(), fetched.value_bytes());
        assert!(!consumer.store(built.as_record()).unwrap());
        assert!(consumer.store(fetched.as_record()).unwrap());
    }
}

#[test]
fn a_record_that_no_log_could_hold_is_not_built() {
    for (topic, partition, offset, cause) in [
        ("a b", 0, 0, "not a topic name"),
        ("orders", -1, 0, "numbered from 0"),
        ("orders", 0, -1, "the offset -1"),
        ("orders", 0, i64::MAX, "the offset 9223372036854775807"),
    ] {
        let error = OwnedRecord::builder(topic, partition, offset).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert_mentions(&error, cause);
    }
}

#[test]
fn keys_and_values_stay_out_of_debug() {
    let record =
        OwnedProducerRecord::to("orders").key("secret").value("secret").header("h", "secret");
    let builder = OwnedRecord::builder("orders", 0, 0).key("secret").value("secret");
    let shown = format!("{record:?} {builder:?}");
    assert!(shown.contains("orders") && !shown.contains("secret") && !shown.contains("115"));
}
