use gracchus::{Isolation, Start, TimestampType, TopicPartition};
use serde_json::json;
use test_support::kafka::*;

real_only!(
    every_field_is_identical_under_every_codec,
    log_append_time_is_identical_under_every_codec,
    transactions_read_the_same_at_both_isolation_levels,
    a_compacted_topic_reads_the_same,
);

/// Reads `count` records and then to the end with both consumers. Returns the records.
async fn assert_same_records(
    kafka: &RealKafka,
    partition: &TopicPartition,
    isolation: Isolation,
    count: usize,
) -> Vec<RecordFields> {
    let is_committed = isolation == Isolation::ReadCommitted;
    let level = if is_committed { "read_committed" } else { "read_uncommitted" };
    let configs = json!({"auto.offset.reset": "earliest", "isolation.level": level});
    let java = kafka.java_consumer(configs).await;
    java.assign(std::slice::from_ref(partition)).await;
    let builder = kafka.consumer().await.start(Start::Earliest).isolation(isolation);
    let mut ours = builder.assign([partition]).unwrap();

    let (expected, actual) = tokio::join!(java.read(count), read(&mut ours, count));

    for (actual, expected) in actual.iter().zip(&expected) {
        assert_eq!(&RecordFields::from(actual), expected);
        assert_eq!(&RecordFields::from(&actual.as_record().to_copy()), expected);
    }
    let end = ours.end_offsets([partition]).await.unwrap()[partition];
    eventually("Java to reach the same end", async || {
        assert_eq!(java.poll_briefly().await, Ok(None));
        java.position(partition).await == end
    })
    .await;
    assert_skips_to(&mut ours, partition, end).await;
    java.close().await;
    expected
}

/// Every mix of null, empty and present, with awkward headers and timestamps that go backwards.
fn edge_cases() -> Vec<NewRecord> {
    let variants = [None, Some(vec![]), Some(vec![0, 0xff, 0x80, b'\n'])];
    let duplicates = variants.iter().map(|value| ("same".into(), value.clone())).collect();
    let odd_names = vec![(String::new(), Some(vec![1])), ("ключ".into(), Some(vec![2; 300]))];
    let many = (0..200).map(|index| (format!("header-{index}"), None)).collect();
    let mut timestamps = [1_700_000_000_000, 0, 1_600_000_000_000, 1].into_iter().cycle();

    let mut records = Vec::new();
    for headers in [vec![], duplicates, odd_names, many] {
        for (key, value) in variants.iter().flat_map(|key| variants.iter().map(move |v| (key, v))) {
            let (key, value, headers) = (key.clone(), value.clone(), headers.clone());
            records.push(NewRecord { key, value, headers, timestamp: timestamps.next() });
        }
    }
    records
}

/// Spans many of each codec's blocks, some of which compress and some of which do not.
fn large_batch() -> Vec<NewRecord> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |length| (0..length).map(|_| random.u8(..)).collect::<Vec<_>>();
    let mut records = vec![NewRecord::of(noise(200_000)), NewRecord::of(vec![b'a'; 200_000])];
    records.extend((0..1_500).map(|index| NewRecord {
        key: Some(noise(8)),
        ..NewRecord::of(format!(r#"{{"order":{index},"state":"shipped"}}"#).repeat(index % 9))
    }));
    records
}

async fn every_field_is_identical_under_every_codec(kafka: RealKafka) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let mut written = Vec::new();
    for codec in CODECS {
        for batch in [edge_cases(), large_batch(), vec![NewRecord::default()]] {
            kafka.produce_batch(&partition, codec, &batch).await;
            written.extend(batch);
        }
    }

    let read = assert_same_records(&kafka, &partition, Isolation::default(), written.len()).await;

    for (read, written) in read.into_iter().zip(written) {
        assert_eq!((read.key, read.value), (written.key, written.value));
        assert_eq!(read.headers, written.headers);
        assert!(written.timestamp.is_none() || read.timestamp == written.timestamp);
        assert_eq!(read.timestamp_type, Some(TimestampType::CreateTime));
        assert!(read.leader_epoch.is_some());
    }
}

async fn log_append_time_is_identical_under_every_codec(kafka: RealKafka) {
    let configs = json!({"message.timestamp.type": "LogAppendTime"});
    let partition = kafka.configured_topic(1, configs).await.partition(0);
    for codec in CODECS {
        kafka.produce_batch(&partition, codec, &edge_cases()).await;
    }

    let count = CODECS.len() * edge_cases().len();
    let read = assert_same_records(&kafka, &partition, Isolation::default(), count).await;

    assert!(read.iter().all(|record| record.timestamp_type == Some(TimestampType::LogAppendTime)));
}

async fn transactions_read_the_same_at_both_isolation_levels(kafka: RealKafka) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let (first, second) =
        tokio::join!(kafka.transactional_producer(), kafka.transactional_producer());
    let kept = [edge_cases(), NewRecord::repeated("kept", 500)].concat();
    let aborted = NewRecord::repeated("aborted", 500);
    for (committing, aborting) in [(&first, &second), (&second, &first)] {
        aborting.begin().await;
        committing.begin().await;
        aborting.send(&partition, &aborted).await;
        committing.send(&partition, &kept).await;
        kafka.produce_batch(&partition, "lz4", &kept).await;
        committing.commit().await;
        aborting.send(&partition, &aborted).await;
        aborting.abort().await;
    }
    tokio::join!(first.close(), second.close());
    let (kept, aborted, markers) = (4 * kept.len(), 4 * aborted.len(), 4);
    let observer = kafka.consumer().await.isolation(Isolation::ReadCommitted).build().unwrap();
    eventually("the last marker", async || {
        let ends = observer.end_offsets([&partition]).await.unwrap();
        ends[&partition] as usize == kept + aborted + markers
    })
    .await;

    assert_same_records(&kafka, &partition, Isolation::ReadCommitted, kept).await;
    assert_same_records(&kafka, &partition, Isolation::ReadUncommitted, kept + aborted).await;
}

async fn a_compacted_topic_reads_the_same(kafka: RealKafka) {
    let configs = json!({"cleanup.policy": "compact", "segment.ms": 1_000, "min.cleanable.dirty.ratio": 0.01});
    let partition = kafka.configured_topic(1, configs).await.partition(0);
    // One timestamp keeps these in one segment, which is then compacted in one step.
    let keyed = |key: String| NewRecord {
        key: Some(key.into()),
        timestamp: Some(1_700_000_000_000),
        ..NewRecord::of("value")
    };
    for codec in CODECS {
        let key = |index| if index % 10 == 5 { format!("{codec}-{index}") } else { "hot".into() };
        let mut records: Vec<_> = (0..1_000).map(key).map(keyed).collect();
        records[15].value = None;
        kafka.produce_batch(&partition, codec, &records).await;
    }
    let in_next_segment = NewRecord { timestamp: None, ..keyed("last".into()) };
    kafka.produce(&partition, &[in_next_segment]).await;
    let mut observer = kafka.consumer().await.assign([&partition]).unwrap();
    eventually("compaction", async || {
        observer.seek(&partition, 0).unwrap();
        read(&mut observer, 1).await[0].offset() > 0
    })
    .await;

    let distinct_keys = CODECS.len() * 100 + 2;
    assert_same_records(&kafka, &partition, Isolation::default(), distinct_keys).await;

    observer.seek(&partition, 2_006).unwrap();
    assert_eq!(read(&mut observer, 1).await[0].offset(), 2_015, "a seek into a gap");
}
