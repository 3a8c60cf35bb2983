use gracchus_protocol::DecompressError;

use super::*;
use crate::support::mutate;

const MAGIC_AT: usize = 16;
const CHECKSUM_AT: usize = 17;

/// The fault of `bad`, which stands for the offsets 3 to 5 between two good batches.
fn fault_in_the_middle(bad: &[u8], codec: Option<Codec>) -> Fault {
    let [before, after] = [0..3, 6..9].map(|offsets| Batch::of(offsets).with(codec).encode());
    let reading = try_read(&[&before, bad, &after].concat(), 0, OPTIONS);
    assert_eq!((reading.records(), reading.next_offset()), (records(0..3), 3));
    let error = reading.error.unwrap();
    assert_eq!((error.offset, error.resume_offset), (3, 6), "{error}");
    error.fault
}

#[test]
fn damage_to_any_checked_byte_is_an_error_after_the_good_batches() {
    for codec in Codec::built_or_none().step_by(4) {
        let sound = Batch::of(3..6).with(codec).encode();
        for at in CHECKSUM_AT..sound.len() {
            let mut bad = sound.clone();
            bad[at] ^= 0x41;
            assert!(matches!(fault_in_the_middle(&bad, codec), Fault::Checksum { .. }), "at {at}");
        }
    }
}

#[test]
fn checksums_can_be_turned_off() {
    let mut log = Batch::of(0..3).encode();
    log[CHECKSUM_AT] ^= 1;
    assert_eq!(try_read(&log, 0, UNCHECKED).records(), records(0..3));
}

#[test]
fn unknown_formats_and_codecs_are_named() {
    let mut future = Batch::of(3..6).encode();
    future[MAGIC_AT] = 3;
    assert_eq!(fault_in_the_middle(&future, None), Fault::UnknownMagic(3));
    let future = Batch { flags: 5, ..Batch::of(3..6) }.encode();
    assert_eq!(fault_in_the_middle(&future, None), Fault::UnknownCodec(5));
}

#[test]
fn malformed_records_under_a_valid_checksum_are_an_error() {
    for codec in Codec::built_or_none() {
        let sound = Batch::of(3..6).with(codec);
        let one_record = |bytes: &[u8]| {
            let payload = codec.map_or(bytes.to_vec(), |codec| codec.compress(bytes));
            Batch { count: 1, ..sound.clone() }.around(&payload)
        };
        for bad in [
            Batch { count: 2, ..sound.clone() }.encode(),
            Batch { count: 4, ..sound.clone() }.encode(),
            Batch { count: -1, ..sound.clone() }.encode(),
            Batch { count: i32::MAX, ..sound.clone() }.encode(),
            Batch { last_offset: 4, ..sound.clone() }.encode(),
            Batch { last_offset: 1, ..sound.clone() }.encode(),
            Batch { records: records([3, 5, 4]), ..sound.clone() }.encode(),
            Batch { records: records([2, 3, 4]), ..sound.clone() }.encode(),
            one_record(b"\x0c\0\0\0\x7e\x01\0"),
            one_record(b"\x0c\0\0\0\x01\x01\x02"),
            one_record(b"\x0c\0\0\0\x01\x01\x01"),
            one_record(b"\x10\0\0\0\x01\x01\x02\x01\x01"),
            one_record(b"\x0e\0\0\0\x01\x01\0\0"),
        ] {
            assert!(matches!(fault_in_the_middle(&bad, codec), Fault::Malformed(_)));
        }
    }
}

#[test]
fn undecodable_compressed_data_names_its_codec() {
    for codec in Codec::built() {
        let bad = Batch::of(3..6).with(Some(codec)).around(b"\x05 is not compressed");
        let fault = fault_in_the_middle(&bad, Some(codec));
        assert!(
            matches!(fault, Fault::Decompress(named, DecompressError::Malformed(_))
                if named == codec.compression()),
            "{fault}"
        );
    }
}

#[test]
fn the_good_batches_before_a_bomb_do_not_keep_its_memory() {
    let codecs = [Codec::GzipMembers, Codec::SnappyFramed, Codec::Lz4, Codec::Zstd];
    for codec in codecs.into_iter().filter(|codec| codec.is_built()) {
        let bomb = Batch::of(3..6).with(Some(codec)).around(&codec.compress(&vec![0; 300_000]));
        let log = [Batch::of(0..3).with(Some(codec)).encode(), bomb].concat();
        let reading =
            try_read(&log, 0, DecodeOptions { max_decompressed_bytes: 200_000, ..OPTIONS });
        assert_eq!(reading.records(), records(0..3));
        assert!(reading.blocks[0].allocated_bytes() < 1000, "{codec:?}");
        let fault = Fault::Decompress(codec.compression(), DecompressError::TooLarge);
        assert_eq!(reading.error, Some(BatchError { offset: 3, resume_offset: 6, fault }));
    }
}

#[test]
fn a_false_record_count_reserves_little() {
    let bad = Batch { count: 500_000, ..Batch::of(0..3) }.around(&vec![0; 3_500_000]);
    let mut set = set(&bad, 0).unwrap();
    let heap = allocation_counter::measure(|| assert!(set.next_block(UNCHECKED).is_err()));
    assert!(heap.bytes_max < 1 << 20, "{heap:?}");
}

#[test]
fn a_batch_whose_offset_fell_is_an_error() {
    for offset in [-1, 0, 2i64] {
        let mut bad = Batch::of(3..6).encode();
        bad[..8].copy_from_slice(&offset.to_be_bytes());
        assert!(matches!(fault_in_the_middle(&bad, None), Fault::Malformed(_)));
    }
}

#[test]
fn a_batch_whose_offset_leapt_past_its_successor_is_not_delivered() {
    for offset in [7, 1 << 40, i64::MAX] {
        let mut bad = Batch::of(3..6).encode();
        bad[..8].copy_from_slice(&offset.to_be_bytes());
        assert!(matches!(fault_in_the_middle(&bad, None), Fault::Malformed(_)));
    }
}

fn resume_offset(log: &[u8], fetch_offset: i64) -> i64 {
    try_read(log, fetch_offset, OPTIONS).error.unwrap().resume_offset
}

#[test]
fn resuming_after_a_damaged_last_batch_never_overshoots() {
    let sound = Batch::of(3..6).encode();
    for at in MAGIC_AT..sound.len() {
        let mut bad = sound.clone();
        bad[at] ^= 0x41;
        assert!((4..=6).contains(&resume_offset(&bad, 3)), "at {at}");
    }
    let mut bad = sound;
    *bad.last_mut().unwrap() ^= 1;
    assert_eq!([3, 4, 5].map(|fetch_offset| resume_offset(&bad, fetch_offset)), [6; 3]);
}

#[test]
fn resuming_skips_all_of_an_unreadable_compacted_batch_whose_header_is_sound() {
    let unknown_codec = Batch { flags: 5, ..Batch::of(0..100) }.keeping(&[7]);
    assert_eq!(resume_offset(&unknown_codec.encode(), 0), 100);
}

#[test]
fn resuming_does_not_trust_a_payload_that_looks_like_a_batch() {
    let mut lookalike = Batch::of([1 << 40]).encode();
    lookalike[CHECKSUM_AT] ^= 1;
    let mut batch = Batch::of(3..6);
    batch.records[2].value = Some(lookalike.clone());
    let mut bad = batch.encode();
    let len_up_to_the_value = (bad.len() - 12 - lookalike.len() - 1) as i32;
    bad[8..12].copy_from_slice(&len_up_to_the_value.to_be_bytes());
    assert_eq!(resume_offset(&bad, 3), 6);
}

#[test]
fn resuming_does_not_read_an_unknown_format_as_a_batch() {
    let text = OwnedRecord { key: None, value: Some(vec![b'x'; 100]), ..records([3]).remove(0) };
    let mut bad = message(0, 0, &text);
    bad[MAGIC_AT] = 4;
    assert_eq!(resume_offset(&bad, 3), 4);
}

#[test]
fn an_impossible_length_ends_the_set_and_fails_the_next_fetch() {
    for len in [i32::MIN, -1, 0, 13, 48, i32::MAX] {
        let mut bad = Batch::of(3..6).encode();
        bad[8..12].copy_from_slice(&len.to_be_bytes());
        let reading = read(&[Batch::of(0..3).encode(), bad.clone()].concat(), 0);
        assert_eq!(reading.records(), records(0..3));
        assert_eq!(set(&bad, 3).unwrap_err().offset, 3);
    }
}

#[test]
fn any_damage_without_checksums_gives_ordered_records_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(3);
    for codec in Codec::built_or_none() {
        let old = |magic, offsets| match codec {
            Some(codec) => wrap(magic, codec, 0, &records(offsets)),
            None => messages(magic, &records(offsets)),
        };
        let mut with_headers = Batch::of(4..7).with(codec);
        with_headers.records[1].headers = vec![("k".into(), None), ("k".into(), Some("v".into()))];
        let entries = [
            old(0, 0..2),
            old(1, 2..4),
            with_headers.encode(),
            log(&[Batch::of(7..8).in_transaction(1), Batch::marker(8, 1, ABORT)]),
        ];
        for _ in 0..if codec.is_some() { 500 } else { 6000 } {
            let log = mutate(&entries[rng.usize(..4)..].concat(), &mut rng);
            let aborted = vec![AbortedTransaction { producer_id: 1, first_offset: 7 }];
            let Ok(set) = RecordSet::new(log.into(), 1, aborted) else { continue };
            assert_consistent(&Reading::of(set, UNCHECKED), 1);
        }
    }
}

fn assert_consistent(reading: &Reading, mut position: i64) {
    for block in &reading.blocks {
        for (index, record) in block.records().enumerate() {
            assert!(record.offset() >= position);
            position = record.offset() + 1;
            assert_eq!(
                owned(block.copy_of_all(index..index + 1).unwrap().get(0).unwrap()),
                owned(record)
            );
        }
        assert!(block.next_offset() >= position);
        position = block.next_offset();
    }
    if let Some(error) = &reading.error {
        assert_eq!(error.offset, position);
        assert!(error.resume_offset > position || position == i64::MAX);
    }
}
