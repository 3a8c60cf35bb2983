use gracchus_protocol::Compression;

use super::*;

fn old_codecs() -> impl Iterator<Item = Codec> {
    Codec::built().filter(|codec| codec.compression() != Compression::Zstd)
}

/// Records as format `magic` can hold them.
fn old_records(magic: u8, offsets: impl IntoIterator<Item = i64>) -> Vec<OwnedRecord> {
    let strip = |r: OwnedRecord| OwnedRecord { timestamp: r.timestamp.filter(|_| magic == 1), ..r };
    records(offsets).into_iter().map(strip).collect()
}

#[test]
fn plain_messages_round_trip() {
    for (magic, timestamp_type) in [(0, None), (1, Some(TimestampType::CreateTime))] {
        let mut expected = old_records(magic, [4, 5, 9]);
        (expected[0].key, expected[0].value, expected[0].timestamp) = (None, None, None);
        (expected[1].key, expected[1].value) = (Some(vec![]), Some(vec![]));
        let reading = read(&messages(magic, &expected), 4);
        assert_eq!((reading.records(), reading.next_offset()), (expected, 10));
        let block = &reading.blocks[0];
        assert_eq!((block.timestamp_type(), block.leader_epoch()), (timestamp_type, None));
    }
}

#[test]
fn wrapped_messages_round_trip_from_any_offset() {
    for (magic, codec) in old_codecs().flat_map(|codec| [(0, codec), (1, codec)]) {
        let all = old_records(magic, [100, 101, 104, 105, 107]);
        let log = [wrap(magic, codec, 0, &all[..3]), wrap(magic, codec, 0, &all[3..])].concat();
        for fetch_offset in 99..108 {
            let expected: Vec<_> =
                all.iter().filter(|r| r.offset >= fetch_offset).cloned().collect();
            let reading = read(&log, fetch_offset);
            assert_eq!((reading.records(), reading.next_offset()), (expected, 108), "{codec:?}");
        }
    }
}

#[test]
fn log_append_time_on_a_wrapper_overrides_the_inner_timestamps() {
    for codec in old_codecs() {
        let block = &read(&wrap(1, codec, LOG_APPEND_TIME, &records(7..9)), 7).blocks[0];
        assert_eq!(block.timestamp_type(), Some(TimestampType::LogAppendTime));
        assert!(block.records().map(Record::timestamp).eq([Some(WRAPPER_TIMESTAMP); 2]));
    }
}

#[test]
fn a_wrapper_at_offset_zero_leaves_the_inner_offsets_alone() {
    for codec in old_codecs() {
        let reading = try_read(&wrapper(1, codec, 0, 0, &messages(1, &records(0..3))), 0, OPTIONS);
        assert_eq!((reading.records(), reading.next_offset()), (records(0..3), 3));
    }
}

#[test]
fn one_log_may_mix_all_formats() {
    for codec in old_codecs() {
        let log = [
            messages(0, &records(0..2)),
            wrap(0, codec, 0, &records(2..4)),
            messages(1, &records(4..6)),
            wrap(1, codec, 0, &records(6..8)),
            Batch { leader_epoch: -1, ..Batch::of(8..10) }.with(Some(codec)).encode(),
            Batch { leader_epoch: -1, ..Batch::of(10..12) }.encode(),
            messages(1, &records(12..14)),
        ];
        let expected = [old_records(0, 0..4), records(4..14)].concat();
        assert_eq!(read(&log.concat(), 0).records(), expected, "{codec:?}");
    }
}

#[test]
fn every_cut_off_message_is_dropped() {
    for magic in [0, 1] {
        let log = messages(magic, &records(0..2));
        for len in log.len() / 2..log.len() {
            assert_eq!(read(&log[..len], 0).records(), old_records(magic, [0]));
        }
    }
}

#[test]
fn a_damaged_message_is_an_error_after_the_good_ones() {
    for magic in [0, 1] {
        let mut log = messages(magic, &records(0..3));
        let end_of_second = log.len() / 3 * 2 - 1;
        log[end_of_second] ^= 1;
        let reading = try_read(&log, 0, OPTIONS);
        assert_eq!(reading.offsets(), [0]);
        let error = reading.error.unwrap();
        assert!(matches!(error.fault, Fault::Checksum { .. }), "{error}");
        assert_eq!((error.offset, error.resume_offset), (1, 2));
    }
}

#[test]
fn a_wrapper_must_hold_whole_plain_messages_in_order() {
    for codec in old_codecs() {
        let sound = messages(1, &records(0..2));
        for inner in [
            sound[..sound.len() - 1].to_vec(),
            wrap(1, codec, 0, &records(0..2)),
            Batch::of(0..2).encode(),
            messages(1, &records([1, 0])),
            messages(1, &records([0, 50])),
        ] {
            let error = try_read(&wrapper(1, codec, 0, 11, &inner), 10, OPTIONS).error.unwrap();
            assert!(matches!(error.fault, Fault::Malformed(_)), "{error}");
            assert_eq!((error.offset, error.resume_offset), (10, 12));
        }
    }
}
