//! A partition's bytes in a Fetch response. Whatever they hold, offsets must only rise.
#![no_main]

use std::ops::Range;

use bytes::Bytes;
use gracchus_protocol::records::{AbortedTransaction, Block, DecodeOptions, RecordSet};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, from, first_aborted, log @ ..] = input else { return };
    // Few inputs would get past a checksum.
    let options = DecodeOptions { check_crcs: *flags == 0, max_decompressed_bytes: 1 << 20 };
    let aborted =
        vec![AbortedTransaction { producer_id: 0, first_offset: (*first_aborted).into() }];
    let mut next = i64::from(*from);
    let Ok(mut set) = RecordSet::new(Bytes::copy_from_slice(log), next, aborted) else { return };
    while !set.is_empty() {
        let before = set.remaining_bytes();
        let block = match set.next_block(options) {
            Ok(block) => block,
            Err(error) => {
                assert!(error.resume_offset > next || next == i64::MAX);
                set.skip(&error);
                assert!(set.remaining_bytes() < before, "skipping must make progress");
                next = error.resume_offset;
                continue;
            }
        };
        // The range may be empty, or reach past the end.
        let start = usize::from(*first_aborted) % (block.len() + 1);
        check_copy(&block, start..start + usize::from(*flags) % (block.len() + 2));
        check_copy(&block, 0..block.len());
        for index in 0..block.len() {
            check_copy(&block, index..index + 1);
            let record = block.get(index).unwrap();
            assert_eq!(record.headers().len(), record.headers().count());
            assert!(record.offset() >= next);
            next = record.offset() + 1;
        }
        assert!(block.next_offset() >= next);
        next = block.next_offset();
    }
});

fn check_copy(block: &Block, range: Range<usize>) {
    let Some(copy) = block.copy_of_all(range.clone()) else {
        return assert!(range.is_empty() || range.end > block.len());
    };
    assert!(copy.len() == range.len() && !copy.borrows_response());
    for (place, index) in range.enumerate() {
        let (record, copied) = (block.get(index).unwrap(), copy.get(place).unwrap());
        assert_eq!((record.offset(), record.timestamp()), (copied.offset(), copied.timestamp()));
        assert_eq!((record.key(), record.value()), (copied.key(), copied.value()));
        assert!(record.headers().eq(copied.headers()));
    }
    assert_eq!(copy.next_offset(), copy.get(copy.len() - 1).unwrap().offset() + 1);
}
