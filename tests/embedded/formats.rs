//! Batches in old or unusual forms, and batches that cannot be read.

use std::ops::Range;

use gracchus::{Isolation, ProducerRecord};
use test_support::embedded::*;

fn append_snappy(world: &World, offsets: Range<i64>, frame: impl Fn(&[u8]) -> Vec<u8>) {
    let count = (offsets.end - offsets.start) as i32;
    let payload = frame(&raw::records(0, offsets, &[]));
    world.append_raw(TOPIC, 0, raw::batch(raw::SNAPPY, raw::TIMESTAMP, count, &payload));
}

fn java_framing(plain: &[u8], version: [u8; 4]) -> Vec<u8> {
    let mut framed = [&b"\x82SNAPPY\0"[..], &version, &version].concat();
    for block in plain.chunks(4096).map(raw::snappy) {
        framed.extend((block.len() as u32).to_be_bytes());
        framed.extend(block);
    }
    framed
}

/// Offsets inside a compressed message are absolute in format 0, and relative in format 1.
fn wrapper(magic: u8, offsets: Range<i64>) -> Vec<u8> {
    let (base, last) = (if magic == 0 { 0 } else { offsets.start }, offsets.end - 1);
    let inner: Vec<_> =
        offsets.flat_map(|at| raw::message(magic, 0, at - base, &value(0, at))).collect();
    raw::message(magic, raw::SNAPPY, last, &raw::snappy(&inner))
}

#[test]
fn snappy_is_read_raw_and_in_both_framings() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        append_snappy(&world, 0..500, raw::snappy);
        append_snappy(&world, 500..1000, |plain| java_framing(plain, 1u32.to_be_bytes()));
        append_snappy(&world, 1000..1500, |plain| java_framing(plain, 1u32.to_le_bytes()));
        world.reader().await.read_to(0, 1500).await;
    });
}

#[test]
fn a_log_that_spans_all_three_formats_is_read_from_any_offset() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        for magic in [0, 1] {
            let start = world.end_offset(TOPIC, 0);
            for offset in start..start + 100 {
                world.append_raw(TOPIC, 0, raw::message(magic, 0, offset, &value(0, offset)));
            }
            for first in (start + 100..start + 500).step_by(50) {
                assert_eq!(
                    world.append_raw(TOPIC, 0, wrapper(magic, first..first + 50)).start,
                    first
                );
            }
        }
        world.fill(0, 500);
        for fetch_bytes in [1, 3000, 1 << 20] {
            let mut reader = world.reader_with(|c| c.fetch_max_bytes(fetch_bytes)).await;
            for start in [0, 99, 125, 499, 625, 999] {
                reader.seek(0, start);
                reader.read_to(0, 1500).await;
            }
        }
    });
}

#[test]
fn a_timestamp_of_minus_one_is_absent() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append_raw(TOPIC, 0, raw::batch(0, -1, 1, &raw::records(0, 0..1, &[])));
        let record = world.reader().await.consumer.recv().await.unwrap().unwrap();
        assert_eq!(record.timestamp(), None);
    });
}

#[test]
fn an_unreadable_batch_is_named_repeats_slowly_and_can_be_skipped() {
    simulate(async || {
        let damages: [(fn(&World), _); 3] = [
            (|world| append_snappy(world, 1000..1050, |_| vec![0x20; 40]), ErrorKind::CorruptBatch),
            (|world| append_snappy(world, 1000..1050, raw::snappy), ErrorKind::LimitExceeded),
            (
                |world| {
                    world.fill(0, 50);
                    world.corrupt_batch(TOPIC, 0, 1000);
                },
                ErrorKind::CorruptBatch,
            ),
        ];
        for (damage, kind) in damages {
            let world = World::new(1, 2, 1000);
            damage(&world);
            world.fill_all(BACKLOG);
            let mut reader = world.reader_with(|c| c.max_decompressed_bytes(1000)).await;
            let errors = reader.errors_during(seconds(10)).await;
            assert!((8..=11).contains(&errors.len()), "{errors:?}");
            for error in errors {
                assert_eq!(
                    (error.kind(), error.topic_partition()),
                    (kind, Some(&(TOPIC, 0).into()))
                );
                assert_eq!((error.offset(), error.resume_offset()), (Some(1000), Some(1050)));
            }
            assert_eq!((reader.next(0), reader.next(1)), (1000, 1000 + BACKLOG));
            assert!(world.sent(Api::Fetch).len() < 60);
            reader.seek(0, 1050);
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn a_fetch_that_starts_at_an_unlisted_abort_marker_moves_past_it() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append_raw(TOPIC, 0, raw::abort_marker());
        world.fill(0, BACKLOG);
        let mut reader =
            world.reader_with(|c| c.isolation(Isolation::ReadCommitted).fetch_max_bytes(1)).await;
        reader.expect(0, 1);
        reader.catch_up(&world).await;
    });
}

#[test]
fn an_aborted_list_that_was_not_asked_for_is_ignored() {
    simulate(async || {
        const ISOLATION_AT: usize = 16;
        let world = World::speaking(Versions::Kafka21, 1, 1, 0);
        let transaction = world.begin_transaction();
        transaction.append(TOPIC, 0, (0..100).map(|offset| value(0, offset)));
        transaction.abort();
        let client = wire::intercepted(&world, |request| {
            if request.api_key() == wire::FETCH {
                request.body()[ISOLATION_AT] = 1;
            }
            None
        });
        world.reader_of(client, |c| c).await.read_to(0, 100).await;
    });
}

#[test]
fn the_copy_of_a_record_without_a_timestamp_has_none() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.create_topic("copies", 1);
        world.append_raw(TOPIC, 0, raw::batch(0, -1, 1, &raw::records(0, 0..1, &[])));
        let record = world.reader().await.consumer.recv().await.unwrap().unwrap();
        let producer = world.client().connect().await.unwrap().producer().build().unwrap();
        let copy = ProducerRecord::copy_of(record.as_record(), "copies");
        let written = producer.send(copy).await.unwrap().await.unwrap();
        assert_eq!(written.timestamp(), None);
        assert_eq!(world.records("copies", 0)[0].timestamp, -1);
    });
}
