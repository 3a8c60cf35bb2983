use std::collections::BTreeMap;

use proptest::collection::vec;

use super::*;
use crate::support::for_all;

/// `aborted` holds producer ids and first offsets.
fn try_read_committed(log: &[u8], fetch_offset: i64, aborted: &[(i64, i64)]) -> Reading {
    let entry = |&(producer_id, first_offset)| AbortedTransaction { producer_id, first_offset };
    let aborted = aborted.iter().map(entry).collect();
    Reading::of(RecordSet::new(log.to_vec().into(), fetch_offset, aborted).unwrap(), OPTIONS)
}

fn read_committed(batches: &[Batch], fetch_offset: i64, aborted: &[(i64, i64)]) -> Vec<i64> {
    let reading = try_read_committed(&log(batches), fetch_offset, aborted);
    assert_eq!(reading.error, None);
    assert_eq!(reading.next_offset(), batches[batches.len() - 1].last_offset + 1);
    reading.offsets()
}

#[test]
fn markers_are_never_delivered_but_move_the_next_offset() {
    let batches = [
        Batch::of(0..2).in_transaction(1),
        Batch::marker(2, 1, ABORT),
        Batch::marker(3, 2, COMMIT),
    ];
    let reading = read(&log(&batches), 0);
    assert_eq!((reading.offsets(), reading.next_offset()), (vec![0, 1], 4));
    assert_eq!(read_committed(&batches[2..], 3, &[]), Vec::<i64>::new());
}

#[test]
fn only_the_aborted_transactions_of_interleaved_producers_are_hidden() {
    for codec in Codec::built_or_none() {
        let batches = [
            Batch::of(0..2).in_transaction(1).with(codec),
            Batch::of(2..4).in_transaction(2).with(codec),
            Batch { producer_id: 1, ..Batch::of(4..5) },
            Batch::of(5..7).in_transaction(1).with(codec),
            Batch::marker(7, 1, ABORT),
            Batch::of(8..9).in_transaction(1).with(codec),
            Batch::marker(9, 2, COMMIT),
            Batch::of(10..12).in_transaction(2).with(codec),
            Batch::marker(12, 1, COMMIT),
            Batch::marker(13, 2, ABORT),
        ];
        assert_eq!(read_committed(&batches, 0, &[(2, 10), (1, 0)]), [2, 3, 4, 8]);
        assert_eq!(read_committed(&batches[3..], 6, &[(1, 0), (2, 10)]), [8]);
    }
}

#[test]
fn an_abort_marker_missing_from_the_list_changes_nothing() {
    let batches = [
        Batch::of(0..1).in_transaction(2),
        Batch::marker(1, 1, ABORT),
        Batch::of(2..3).in_transaction(1),
        Batch::of(3..4).in_transaction(2),
        Batch::marker(4, 1, COMMIT),
        Batch::of(5..6).in_transaction(1),
    ];
    assert_eq!(read_committed(&batches, 0, &[(2, 0), (1, 5)]), [2]);
}

#[test]
fn an_empty_control_batch_ends_no_transaction() {
    let batches = [
        Batch::of(0..1).in_transaction(1),
        Batch::marker(1, 1, ABORT).keeping(&[]),
        Batch::of(2..3).in_transaction(1),
        Batch::marker(3, 1, ABORT),
        Batch::of(4..5).in_transaction(1),
        Batch::marker(5, 1, COMMIT).keeping(&[]),
    ];
    assert_eq!(read_committed(&batches, 0, &[(1, 0)]), [4]);
}

#[test]
fn an_unreadable_marker_is_an_error_rather_than_hiding_committed_records() {
    let log = [
        Batch::of(0..1).in_transaction(1).encode(),
        Batch::marker(1, 1, ABORT).around(&[0xff; 12]),
        Batch::of(2..3).in_transaction(1).encode(),
    ];
    let error = try_read_committed(&log.concat(), 0, &[(1, 0)]).error.unwrap();
    assert_eq!((error.offset, error.resume_offset), (1, 2));
}

#[test]
fn any_history_reads_as_its_committed_records_from_any_offset() {
    for_all(100, vec((0..3i64, 0..5u8), 1..24), |mut steps| {
        steps.extend((0..3).map(|producer| (producer, COMMIT)));
        let (mut batches, mut committed, mut aborted) = (Vec::new(), Vec::new(), Vec::new());
        let mut open = BTreeMap::<i64, Vec<i64>>::new();
        for (offset, (producer, step)) in (0..).zip(steps) {
            if step > COMMIT {
                open.entry(producer).or_default().push(offset);
                batches.push(Batch::of([offset]).in_transaction(producer));
                continue;
            }
            batches.push(Batch::marker(offset, producer, step));
            match open.remove(&producer) {
                Some(written) if step == ABORT => aborted.push((producer, written[0], offset)),
                written => committed.extend(written.unwrap_or_default()),
            }
        }
        committed.sort();
        for start in (0..batches.len() as i64).step_by(3) {
            let overlapping = aborted.iter().filter(|(_, _, marker)| *marker >= start);
            let list: Vec<_> = overlapping.map(|&(producer, first, _)| (producer, first)).collect();
            let expected: Vec<_> = committed.iter().copied().filter(|at| *at >= start).collect();
            assert_eq!(read_committed(&batches[start as usize..], start, &list), expected);
        }
    });
}
