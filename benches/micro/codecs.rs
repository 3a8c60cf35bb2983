//! Each codec on JSON, in batches of 16 KiB and of 1 MiB.

use divan::Bencher;
use divan::counter::BytesCount;
use gracchus_protocol::Compression::{self, Gzip, Lz4, Snappy, Zstd};

use crate::data::{BATCH_BYTES, json};

/// Enough that the CPU cannot learn the input's branches by heart.
const INPUT_BYTES: usize = 1 << 20;

#[divan::bench(consts = [BATCH_BYTES, INPUT_BYTES], args = [Gzip, Snappy, Lz4, Zstd])]
fn compress<const BATCH: usize>(bencher: Bencher<'_, '_>, codec: Compression) {
    let input = json(INPUT_BYTES);
    bencher.counter(BytesCount::new(INPUT_BYTES)).bench_local(|| {
        input.chunks(BATCH).map(|batch| codec.compress(batch).unwrap().len()).sum::<usize>()
    });
}

#[divan::bench(consts = [BATCH_BYTES, INPUT_BYTES], args = [Gzip, Snappy, Lz4, Zstd])]
fn decompress<const BATCH: usize>(bencher: Bencher<'_, '_>, codec: Compression) {
    let input = json(INPUT_BYTES);
    let batches: Vec<_> = input.chunks(BATCH).map(|batch| codec.compress(batch).unwrap()).collect();
    let mut out = Vec::new();
    bencher.counter(BytesCount::new(INPUT_BYTES)).bench_local(|| {
        for batch in &batches {
            out.clear();
            codec.decompress(batch, &mut out, 64 << 20).unwrap();
        }
    });
}
