//! What `BatchBuilder` writes reads back the same.

use gracchus_protocol::Compression;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use super::*;
use crate::support::for_all;

fn any_records() -> impl Strategy<Value = Vec<OwnedRecord>> {
    let bytes = || prop_oneof![vec(any::<u8>(), 0..8), vec(Just(7), 60..70)];
    let headers = vec((bytes(), option::of(bytes())), 0..3);
    let fields = (option::of(0..=i64::MAX), option::of(bytes()), option::of(bytes()), headers);
    vec(fields, 2..80).prop_map(|all| {
        let record = |(offset, (timestamp, key, value, headers))| OwnedRecord {
            offset,
            timestamp,
            key,
            value,
            headers,
        };
        (0..).zip(all).map(record).collect()
    })
}

fn build(records: &[OwnedRecord]) -> BatchBuilder {
    let mut batch = BatchBuilder::default();
    for record in records {
        let headers = record.headers.iter().map(|(key, value)| (&key[..], value.as_deref()));
        let new = NewRecord {
            timestamp: record.timestamp.unwrap_or(-1),
            key: record.key.as_deref(),
            value: record.value.as_deref(),
            headers: &Vec::from_iter(headers),
        };
        let before = batch.plain_len();
        batch.append(&new);
        assert!(batch.plain_len() - before <= new.max_len());
    }
    batch
}

fn written(batch: &BatchBuilder) -> Vec<u8> {
    let mut log = Vec::new();
    batch.write(&mut log, None, false);
    assert_eq!(log.len(), batch.wire_len());
    log
}

#[test]
fn built_batches_read_back_under_every_codec() {
    use Compression::{Gzip, Lz4, Snappy, Zstd};
    for_all(32, any_records(), |records| {
        for codec in [None, Some(Gzip), Some(Snappy), Some(Lz4), Some(Zstd)] {
            let batch = build(&records);
            codec.into_iter().for_each(|codec| batch.pack(codec));
            assert_eq!(read(&written(&batch), 0).records(), records, "{codec:?}");
        }
    });
}

#[test]
fn a_batch_shows_the_records_that_it_was_built_from() {
    for_all(32, any_records(), |records| {
        let (original, mut copy) = (build(&records), BatchBuilder::default());
        original.for_each_record(|record| copy.append(record));
        assert_eq!(written(&copy), written(&original));
    });
}
