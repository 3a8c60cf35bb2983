//! A partition's bytes in a Fetch response. Whatever they hold, offsets must only rise.
#![no_main]

use bytes::Bytes;
use gracchus_protocol::records::{AbortedTransaction, DecodeOptions, RecordSet};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, from, first_aborted, log @ ..] = input else { return };
    // Few inputs would get past a checksum.
    let options = DecodeOptions { check_crcs: *flags == 0, max_decompressed_bytes: 1 << 20 };
    let aborted =
        vec![AbortedTransaction { producer_id: 0, first_offset: (*first_aborted).into() }];
    let mut next = i64::from(*from);
    let Ok(mut set) = RecordSet::new(Bytes::copy_from_slice(log), next, aborted) else { return };
    while !set.is_empty() {
        let block = match set.next_block(options) {
            Ok(block) => block,
            Err(error) => return assert!(error.resume_offset > next || next == i64::MAX),
        };
        for index in 0..block.len() {
            let (record, copy) = (block.get(index).unwrap(), block.copy_of(index).unwrap());
            let copy = copy.get(0).unwrap();
            assert_eq!((record.key(), record.value()), (copy.key(), copy.value()));
            assert!(record.headers().eq(copy.headers()));
            assert_eq!(record.headers().len(), record.headers().count());
            assert!(record.offset() >= next);
            next = record.offset() + 1;
        }
        assert!(block.next_offset() >= next);
        next = block.next_offset();
    }
});
