use proptest::collection::vec;
use proptest::prelude::*;
use proptest::{option, sample};

use super::*;
use crate::support::{for_all, prose};

/// Records with gaps between their offsets, and fields whose lengths take one to three bytes.
fn any_records() -> impl Strategy<Value = Vec<OwnedRecord>> {
    let long = sample::select(vec![63, 64, 8191, 8192]).prop_map(prose);
    let field = option::of(prop_oneof![30 => vec(any::<u8>(), 0..4), 1 => long]);
    let headers = vec((vec(b'a'..b'c', 0..2), field.clone()), 0..4);
    let gap = prop_oneof![4 => Just(1), 1 => 1..100_000i64];
    let record = (gap, option::of(0..=i64::MAX), field.clone(), field, headers);
    (0..i64::MAX / 2, vec(record, 1..10)).prop_map(|(mut offset, records)| {
        let record = |(gap, timestamp, key, value, headers)| {
            offset += gap;
            OwnedRecord { offset, timestamp, key, value, headers }
        };
        records.into_iter().map(record).collect()
    })
}

#[test]
fn any_records_round_trip_under_every_codec_from_any_offset() {
    for codec in Codec::built_or_none() {
        for_all(24, (any_records(), 1..6usize, any::<sample::Index>()), |(all, size, start)| {
            let batches: Vec<_> =
                all.chunks(size).map(|r| Batch::new(r.into()).with(codec)).collect();
            let start = start.index(all.len());
            let reading = read(&log(&batches[start / size..]), all[start].offset);
            assert_eq!(reading.records(), all[start..], "{codec:?}");
            assert_eq!(reading.next_offset(), all[all.len() - 1].offset + 1);
        });
    }
}

#[test]
fn null_differs_from_empty_and_headers_keep_order_and_duplicates() {
    let mut expected = records(0..2);
    (expected[0].key, expected[0].value) = (None, Some(vec![]));
    (expected[1].key, expected[1].value) = (Some(vec![]), None);
    expected[1].headers = vec![
        ("z".into(), Some("1".into())),
        ("a".into(), None),
        ("z".into(), Some(vec![])),
        ("".into(), Some("2".into())),
    ];
    assert_eq!(read(&Batch::new(expected.clone()).encode(), 0).records(), expected);
}

fn timestamps(batch: Batch) -> (Option<TimestampType>, Vec<Option<i64>>) {
    let block = &read(&batch.encode(), 0).blocks[0];
    (block.timestamp_type(), block.records().map(Record::timestamp).collect())
}

#[test]
fn timestamps_are_the_producers_or_the_brokers() {
    let times = [Some(500), Some(0), None, Some(900)];
    let mut stamped = records(0..4);
    stamped.iter_mut().zip(times).for_each(|(record, time)| record.timestamp = time);
    let batch = Batch::new(stamped);
    let created = (Some(TimestampType::CreateTime), times.to_vec());
    assert_eq!(timestamps(batch.clone()), created);

    let cleaned = Batch { flags: DELETE_HORIZON, base_timestamp: 86_400_000, ..batch.clone() };
    assert_eq!(timestamps(cleaned), created);

    let appended = Batch { flags: LOG_APPEND_TIME, max_timestamp: 7, ..batch };
    assert_eq!(timestamps(appended), (Some(TimestampType::LogAppendTime), vec![Some(7); 4]));
}

#[test]
fn a_batch_without_timestamps_gives_none() {
    let unstamped = records(0..2).into_iter().map(|r| OwnedRecord { timestamp: None, ..r });
    assert_eq!(timestamps(Batch::new(unstamped.collect())).1, [None, None]);
}

#[test]
fn compacted_and_empty_batches_move_the_next_offset() {
    for codec in Codec::built_or_none() {
        let compacted = Batch::of(10..20).with(codec).keeping(&[12, 15]);
        let empty = Batch::of(30..40).with(codec).keeping(&[]);
        let outcome = |log: &[u8], fetch_offset| {
            let reading = read(log, fetch_offset);
            (reading.offsets(), reading.next_offset())
        };
        assert_eq!(outcome(&compacted.encode(), 3), (vec![12, 15], 20));
        assert_eq!(outcome(&compacted.encode(), 13), (vec![15], 20));
        assert_eq!(outcome(&compacted.encode(), 19), (vec![], 20));
        assert_eq!(outcome(&empty.encode(), 20), (vec![], 40));
        assert_eq!(outcome(&log(&[compacted, empty]), 10), (vec![12, 15], 40));
    }
}

#[test]
fn whole_batches_before_the_fetch_offset_are_skipped() {
    let log = log(&[Batch::of(0..3), Batch::of(3..6), Batch::of(6..9)]);
    for fetch_offset in 0..9 {
        assert_eq!(read(&log, fetch_offset).records(), records(fetch_offset..9));
    }
    let error = set(&log, 9).unwrap_err();
    assert_eq!((error.offset, error.resume_offset), (9, 10));
}

#[test]
fn every_cut_off_tail_is_dropped() {
    for codec in Codec::built_or_none() {
        let first = Batch::of(5..8).with(codec).encode();
        let log = [first.clone(), Batch::of(8..11).with(codec).encode()].concat();
        for len in 0..first.len() {
            assert_eq!(set(&log[..len], 5).unwrap_err().offset, 5);
        }
        for len in first.len()..log.len() {
            let reading = read(&log[..len], 5);
            assert_eq!((reading.records(), reading.next_offset()), (records(5..8), 8));
        }
    }
}

#[test]
fn batches_from_kafka_protocols_encoder_read_back() {
    use kafka_protocol::protocol::StrBytes;
    use kafka_protocol::records as theirs;

    let mut expected = records([100, 101, 105, 106]);
    expected[1].key = None;
    expected[2].value = Some(prose(20_000));
    expected[3].headers = vec![("b".into(), Some("1".into())), ("a".into(), None)];
    let convert = |record: &OwnedRecord| theirs::Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: if record.offset < 105 { 4 } else { 5 },
        producer_id: 9,
        producer_epoch: 0,
        timestamp_type: theirs::TimestampType::Creation,
        offset: record.offset,
        sequence: record.offset as i32,
        timestamp: record.timestamp.unwrap(),
        key: record.key.clone().map(Into::into),
        value: record.value.clone().map(Into::into),
        headers: (record.headers.iter().cloned())
            .map(|(key, value)| (StrBytes::from_utf8(key.into()).unwrap(), value.map(Into::into)))
            .collect(),
    };
    let records: Vec<_> = expected.iter().map(convert).collect();
    let options =
        theirs::RecordEncodeOptions { version: 2, compression: theirs::Compression::None };
    let mut log = Vec::new();
    theirs::RecordBatchEncoder::encode(&mut log, &records, &options).unwrap();

    let reading = read(&log, 100);
    assert_eq!(reading.records(), expected);
    let blocks: Vec<_> =
        reading.blocks.iter().map(|b| (b.leader_epoch(), b.next_offset())).collect();
    assert_eq!(blocks, [(Some(4), 102), (Some(5), 107)]);
}
