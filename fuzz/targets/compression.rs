//! Each codec's framing, from nothing and from a sound frame with a byte changed.
#![no_main]

use std::alloc::System;

use gracchus_protocol::Compression::{Gzip, Lz4, Snappy, Zstd};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

const LIMIT: usize = 1 << 20;

/// The codecs keep state between calls, which must not grow.
#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, at, change, rest @ ..] = input else { return };
    let (codec, magic): (_, &[u8]) = match choice % 5 {
        0 => (Gzip, b"\x1f\x8b\x08"),
        1 => (Snappy, b""),
        2 => (Snappy, b"\x82SNAPPY\0"),
        3 => (Lz4, b"\x04\x22\x4d\x18"),
        _ => (Zstd, b"\x28\xb5\x2f\xfd"),
    };
    let mut out = Vec::new();
    let mut frame = [magic, rest].concat();
    if *choice >= 128 && !rest.is_empty() {
        frame = codec.nearest(i32::from(*at % 17) - 7).compress(rest).unwrap();
        codec.decompress(&frame, &mut out, LIMIT).unwrap();
        assert_eq!(out, rest);
        let at = usize::from(*at) % frame.len();
        frame[at] ^= change;
    }
    let before = out.len();
    let _ = codec.decompress(&frame, &mut out, LIMIT);
    assert!(out.len() - before <= LIMIT && out.capacity() <= 2 * LIMIT);
    let so_far = ALLOCATOR.stats();
    assert!(so_far.bytes_allocated - so_far.bytes_deallocated < 8 * LIMIT);
});
