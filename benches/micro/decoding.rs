//! From the bytes of a partition in a Fetch response to its records.

use bytes::Bytes;
use divan::counter::ItemsCount;
use divan::{Bencher, black_box};
use gracchus_protocol::records::{DecodeOptions, RecordSet};

use crate::data::{BATCH_BYTES, Shape};

/// A response's worth of full batches, and how many records they hold.
fn log(shape: Shape) -> (Bytes, usize) {
    let (values, mut log, mut offset) = (shape.values(1 << 20), Vec::new(), 0);
    for values in values.chunks(BATCH_BYTES / values[0].len()) {
        let start = log.len();
        shape.batch(values).write(&mut log, None, false);
        log[start..start + 8].copy_from_slice(&(offset as i64).to_be_bytes());
        offset += values.len();
    }
    (log.into(), offset)
}

#[divan::bench(consts = [true, false], args = [Shape::Small, Shape::Json])]
fn checking_crcs<const CHECK: bool>(bencher: Bencher<'_, '_>, shape: Shape) {
    let (log, records) = log(shape);
    let options = DecodeOptions { check_crcs: CHECK, max_decompressed_bytes: 0 };
    bencher.counter(ItemsCount::new(records)).bench(|| {
        let mut set = RecordSet::new(log.clone(), 0, Vec::new()).unwrap();
        while !set.is_empty() {
            for record in set.next_block(options).unwrap().records() {
                black_box((record.key(), record.value()));
            }
        }
    });
}
