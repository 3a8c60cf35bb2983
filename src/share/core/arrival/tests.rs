//! Whatever a broker sends, each acquired offset gets exactly one fate, and no record is a gap.

use std::collections::BTreeSet;
use std::task::Waker;

use gracchus_protocol::Compression;
use gracchus_protocol::records::{BatchBuilder, NewRecord};

use super::*;
use crate::read::Account;
use crate::testing::partition;

const OPTIONS: DecodeOptions = DecodeOptions { check_crcs: true, max_decompressed_bytes: 1 << 20 };

#[derive(Default)]
struct Log {
    bytes: Vec<u8>,
    batch_starts: Vec<usize>,
    records: BTreeSet<i64>,
    end: i64,
}

/// Batches of records that hold their own offsets, with holes between some of them.
fn log(rng: &mut fastrand::Rng) -> Log {
    let mut log = Log::default();
    for _ in 0..rng.usize(0..5) {
        let (first, mut batch) = (log.end + rng.i64(0..3), BatchBuilder::default());
        log.end = first + rng.i64(1..12);
        for offset in first..log.end {
            let value = offset.to_be_bytes().repeat(8);
            batch.append(&NewRecord { timestamp: 0, key: None, value: Some(&value), headers: &[] });
            log.records.insert(offset);
        }
        if cfg!(feature = "lz4") && rng.bool() {
            batch.pack(Compression::Lz4);
        }
        let start = log.bytes.len();
        batch.write(&mut log.bytes, None, false);
        log.bytes[start..start + 8].copy_from_slice(&first.to_be_bytes());
        log.batch_starts.push(start);
    }
    log
}

#[derive(Default, Debug)]
struct Fates {
    records: Vec<i64>,
    gaps: Vec<Offsets>,
    unknown: Vec<Offsets>,
    unreadable: Vec<Offsets>,
}

fn unpack(bytes: Vec<u8>, acquired: Vec<Acquired>) -> Fates {
    let account = Account::new(Waker::noop().clone());
    let frame = Arc::new(account.charge(bytes.len()));
    let mut arrival = Arrival::new(Lock::new(1), partition(0), acquired, bytes.into(), frame);
    let mut fates = Fates::default();
    while !arrival.is_empty() {
        let found = arrival.unpack(OPTIONS);
        for record in found.pieces.iter().flat_map(|piece| &piece.batch) {
            assert_eq!(record.value().unwrap(), record.offset().to_be_bytes().repeat(8));
            fates.records.push(record.offset());
        }
        fates.gaps.extend(found.gaps);
        fates.unknown.extend(found.unknown);
        fates.unreadable.extend(found.unreadable.into_iter().flat_map(|(_, offsets)| offsets));
    }
    drop(arrival);
    assert_eq!(account.used(), 0);
    fates
}

#[test]
fn each_offset_has_one_fate_and_no_record_is_a_gap() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut gaps, mut unreadable) = (0, 0);
    for round in 0..5000 {
        let mut log = log(&mut rng);
        let range = |_| {
            let first_offset = rng.i64(-2..log.end + 4);
            let last_offset = first_offset + rng.i64(-1..15);
            AcquiredRecords { first_offset, last_offset, delivery_count: rng.i16(-1..3) }
        };
        let acquired = Acquired::all((0..3).map(range).collect());
        let all = Vec::from_iter(acquired.iter().flat_map(|it| it.offsets.clone()));
        assert!(all.is_sorted_by(|a, b| a < b));

        let is_damaged = rng.bool() && !log.bytes.is_empty();
        if is_damaged && rng.bool() {
            log.bytes.truncate(rng.usize(..log.bytes.len()));
        } else if is_damaged {
            // Nothing can show damage to a batch's first offset, which no checksum covers.
            let at = rng.usize(..log.bytes.len());
            let is_offset = log.batch_starts.iter().any(|start| (*start..start + 8).contains(&at));
            log.bytes[if is_offset { at + 8 } else { at }] ^= 1 << rng.u8(..8);
        }
        let fates = unpack(log.bytes, acquired);

        let others = [&fates.gaps, &fates.unknown, &fates.unreadable].into_iter().flatten();
        let mut seen = Vec::from_iter(others.cloned().flatten().chain(fates.records.clone()));
        seen.sort_unstable();
        assert_eq!(seen, all, "round {round}");
        let mut called_gaps = fates.gaps.iter().cloned().flatten();
        assert!(
            !called_gaps.any(|offset| log.records.contains(&offset)),
            "round {round}: {fates:?}"
        );
        if !is_damaged {
            let ours = all.iter().copied().filter(|offset| log.records.contains(offset));
            assert_eq!(fates.records, Vec::from_iter(ours), "round {round}");
            assert!(fates.unreadable.is_empty(), "round {round}");
            assert!(fates.unknown.iter().all(|it| it.start >= log.end), "round {round}");
        }
        (gaps, unreadable) = (gaps + fates.gaps.len(), unreadable + fates.unreadable.len());
    }
    assert!(gaps > 500 && unreadable > 500);
}

#[test]
fn a_range_of_any_length_costs_the_same() {
    let log = log(&mut fastrand::Rng::with_seed(2));
    let all = AcquiredRecords { first_offset: i64::MIN, last_offset: i64::MAX, delivery_count: 1 };
    let fates = unpack(log.bytes, Acquired::all(vec![all]));
    assert_eq!(fates.records, Vec::from_iter(log.records));
    assert_eq!(fates.unknown.last(), Some(&(log.end..i64::MAX)));
}
