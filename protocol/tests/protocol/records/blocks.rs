use bytes::Bytes;

use super::*;

fn block(records: Vec<OwnedRecord>, codec: Option<Codec>) -> Block {
    read(&Batch::new(records).with(codec).encode(), 0).blocks.remove(0)
}

#[test]
fn a_block_ends_where_the_epoch_or_the_timestamp_type_changes() {
    let log = log(&[
        Batch { leader_epoch: -1, ..Batch::of(0..2) },
        Batch::of(2..4),
        Batch::of(4..6),
        Batch { flags: LOG_APPEND_TIME, ..Batch::of(6..8) },
    ]);
    let summary = |b: &Block| (b.len(), b.next_offset(), b.leader_epoch(), b.timestamp_type());
    let (created, appended) = (Some(TimestampType::CreateTime), Some(TimestampType::LogAppendTime));
    assert_eq!(
        read(&log, 0).blocks.iter().map(summary).collect::<Vec<_>>(),
        [(2, 2, None, created), (4, 6, Some(0), created), (2, 8, Some(0), appended)]
    );
}

#[test]
fn a_long_log_comes_in_blocks_of_bounded_size() {
    let mut expected = records(0..6);
    expected.iter_mut().for_each(|record| record.value = Some(vec![record.offset as u8; 50_000]));
    for codec in Codec::built_or_none() {
        let batches: Vec<_> =
            expected.chunks(1).map(|r| Batch::new(r.into()).with(codec)).collect();
        let reading = read(&log(&batches), 0);
        assert_eq!(reading.blocks.iter().map(Block::len).collect::<Vec<_>>(), [3, 3], "{codec:?}");
        assert!(reading.records() == expected, "{codec:?}");
    }
}

#[test]
fn small_plain_batches_share_a_block_with_compressed_ones() {
    for codec in Codec::built() {
        let alternating = |n: i64| Batch::of(n * 2..n * 2 + 2).with((n % 2 == 0).then_some(codec));
        let reading = read(&log(&Vec::from_iter((0..50).map(alternating))), 0);
        assert_eq!(reading.blocks.iter().map(Block::len).collect::<Vec<_>>(), [100], "{codec:?}");
        assert!(reading.records() == records(0..100), "{codec:?}");
    }
}

#[test]
fn a_large_batch_after_a_compressed_one_starts_a_block_and_is_not_copied() {
    let mut expected = records(0..2);
    fastrand::Rng::with_seed(1).fill(expected[1].value.insert(vec![0; 200_000]));
    for codec in Codec::built() {
        for second in [None, Some(codec)] {
            let [small, large] = [0, 1].map(|index| Batch::new(vec![expected[index].clone()]));
            let reading = read(&log(&[small.with(Some(codec)), large.with(second)]), 0);
            let borrowing = Vec::from_iter(reading.blocks.iter().map(Block::borrows_response));
            assert_eq!(borrowing, [false, second.is_none()], "{codec:?}");
            assert!(reading.records() == expected, "{codec:?}");
        }
    }
}

#[test]
fn a_set_tells_its_largest_batch_and_whether_the_next_is_compressed() {
    let plain = Batch::of(0..50).encode();
    let packed = Batch::of(50..51).with(Some(Codec::Gzip)).encode();
    let mut set = set(&[&plain[..], &packed].concat(), 0).unwrap();
    assert_eq!((set.largest_batch(), set.next_compressed_len()), (plain.len(), None));
    set.next_block(OPTIONS).unwrap();
    assert_eq!(set.next_compressed_len(), Some(packed.len()));
}

#[test]
fn plain_records_are_neither_copied_nor_allocated_one_by_one() {
    let batches: Vec<_> = (0..20).map(|n| Batch::of(n * 100..(n + 1) * 100)).collect();
    let log = Bytes::from(log(&batches));
    let mut set = RecordSet::new(log.clone(), 0, Vec::new()).unwrap();
    let heap = allocation_counter::measure(|| {
        let block = set.next_block(OPTIONS).unwrap();
        assert_eq!((block.len(), block.borrows_response()), (2000, true));
        for record in block.records() {
            assert!(log.as_ptr_range().contains(&record.value().unwrap().as_ptr()));
            assert_eq!(record.headers().count(), 0);
        }
    });
    assert_eq!(heap.count_total, 1);
}

#[test]
fn a_shared_field_outlives_its_block_without_a_copy() {
    let mut records = records(0..2);
    records[1].key = Some(vec![]);
    for codec in Codec::built_or_none() {
        let block = block(records.clone(), codec);
        let record = block.get(1).unwrap();
        let (key, value) =
            (block.share(record.key().unwrap()), block.share(record.value().unwrap()));
        assert_eq!(value.as_ptr(), record.value().unwrap().as_ptr());
        drop(block);
        assert_eq!((key, value), ("".into(), "value 1".into()));
    }
}

#[test]
fn a_copy_holds_one_record_and_nothing_else() {
    let mut expected = records([3, 5, 8, 9]);
    (expected[0].key, expected[0].value) = (None, None);
    (expected[1].key, expected[1].value) = (Some(vec![]), Some(vec![]));
    expected[2].headers = vec![("h".into(), None), ("h".into(), Some("v".into()))];
    for codec in Codec::built_or_none() {
        let block = block(expected.clone(), codec);
        assert_eq!(block.borrows_response(), codec.is_none());
        for (index, record) in expected.iter().enumerate() {
            let copy = block.copy_of_all(index..index + 1).unwrap();
            assert_eq!(copy.records().map(owned).collect::<Vec<_>>(), std::slice::from_ref(record));
            assert_eq!((copy.next_offset(), copy.leader_epoch()), (record.offset + 1, Some(0)));
            assert_eq!(copy.timestamp_type(), Some(TimestampType::CreateTime));
            assert!(!copy.borrows_response() && copy.allocated_bytes() < 100);
        }
        assert!(block.copy_of_all(4..5).is_none() && block.get(4).is_none());
    }
}

#[test]
fn blocks_with_no_bytes_of_their_own_do_not_claim_to_borrow_the_response() {
    let nulls = OwnedRecord { key: None, value: None, ..records([0]).remove(0) };
    let copy = read(&message(1, 0, &nulls), 0).blocks[0].copy_of_all(0..1).unwrap();
    assert_eq!((owned(copy.get(0).unwrap()), copy.borrows_response()), (nulls, false));

    let emptied = Batch::of(0..3).with(Some(Codec::Gzip)).keeping(&[]);
    assert!(!read(&emptied.encode(), 0).blocks[0].borrows_response());
}

#[test]
fn count_before_allows_for_gaps() {
    let block = block(records([3, 5, 8]), None);
    let counts = [-1, 3, 4, 5, 6, 8, 9, i64::MAX].map(|offset| block.count_before(offset));
    assert_eq!(counts, [0, 0, 1, 1, 2, 2, 3, 3]);
}

#[test]
fn encoded_len_spans_from_the_first_field_to_the_last() {
    let mut records = records(0..3);
    records[1].key = None;
    (records[2].key, records[2].value) = (None, None);
    for codec in Codec::built_or_none() {
        let block = block(records.clone(), codec);
        let lengths = [0..1, 1..2, 2..3, 0..3, 1..1, 2..9].map(|range| block.encoded_len(range));
        assert_eq!(lengths, [14, 8, 1, 35, 0, 0]);
    }
}
