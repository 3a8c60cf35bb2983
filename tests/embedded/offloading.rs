//! Large compressed batches, which are decompressed on other threads and so need the real clock.

use gracchus::Client;
use test_support::embedded::*;

const PARTITIONS: i32 = 4;
const RECORDS_PER_BATCH: i64 = 40;
const END: i64 = 5 * RECORDS_PER_BATCH;
/// Makes a batch that stays well over 128 KiB when compressed.
const NOISE_PER_RECORD: usize = 4000;

fn append_large(world: &World, partition: i32, damage: impl FnOnce(&mut Vec<u8>)) {
    let mut noise = vec![0; NOISE_PER_RECORD * RECORDS_PER_BATCH as usize];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let keys: Vec<_> = noise.chunks(NOISE_PER_RECORD).collect();
    let first = world.end_offset(TOPIC, partition);
    let mut payload =
        raw::snappy(&raw::records(partition, first..first + RECORDS_PER_BATCH, &keys));
    assert!(payload.len() > 128 * 1024);
    damage(&mut payload);
    let batch = raw::batch(raw::SNAPPY, raw::TIMESTAMP, RECORDS_PER_BATCH as i32, &payload);
    world.append_raw(TOPIC, partition, batch);
}

fn world_of_large_batches() -> World {
    let world = World::new(2, PARTITIONS, 0);
    for (_, partition) in world.partitions() {
        (0..END / RECORDS_PER_BATCH).for_each(|_| append_large(&world, partition, |_| {}));
    }
    world
}

async fn offloading_reader(world: &World, budget: usize) -> Reader {
    let client = Client::builder(world.bootstrap()).connector(world.connector());
    world.reader_of(client, |c| c.memory_budget(budget).fetch_max_wait(millis(10))).await
}

#[test]
fn seeks_pauses_and_cancelled_polls_during_decompression_lose_and_repeat_nothing() {
    in_real_time(async || {
        let world = world_of_large_batches();
        for budget in [1, 16 << 20] {
            let mut reader = offloading_reader(&world, budget).await;
            let mut rng = fastrand::Rng::with_seed(3);
            for _ in 0..200 {
                let patience = std::time::Duration::from_micros(rng.u64(..2000));
                timeout(patience, reader.step()).await.unwrap_or(Ok(())).unwrap();
                let partition = rng.i32(0..PARTITIONS);
                match rng.u8(..6) {
                    0 => reader.seek(partition, rng.i64(0..END)),
                    1 => reader.pause([(TOPIC, partition)]).unwrap(),
                    2 | 3 => reader.resume([(TOPIC, partition)]).unwrap(),
                    _ => {}
                }
            }
            reader.resume(world.partitions()).unwrap();
            reader.catch_up(&world).await;
            while reader.metrics().buffered_bytes() > 0 {
                reader.run_for(millis(10)).await;
            }
        }
    });
}

#[test]
fn a_large_batch_that_does_not_decompress_is_an_error_after_the_good_ones() {
    in_real_time(async || {
        let world = world_of_large_batches();
        append_large(&world, 0, |payload| payload.truncate(payload.len() - 100));
        append_large(&world, 0, |_| {});
        let mut reader = offloading_reader(&world, 16 << 20).await;
        let error = reader.next_error().await;
        assert_eq!((error.kind(), error.offset()), (ErrorKind::CorruptBatch, Some(END)));
        assert_eq!(reader.next(0), END);
        reader.seek(0, error.resume_offset().unwrap());
        reader.catch_up(&world).await;
    });
}

#[test]
fn decompressing_ahead_keeps_each_partition_in_order_and_an_error_in_its_place() {
    in_real_time(async || {
        let world = World::new(1, PARTITIONS, 0);
        let append = |partition, cut: usize| {
            let first = world.end_offset(TOPIC, partition);
            let plain = raw::records(partition, first..first + 2000, &[]);
            let payload = zrip::compress(&plain, 1).unwrap();
            let payload = &payload[..payload.len() - cut];
            world.append_raw(
                TOPIC,
                partition,
                raw::batch(raw::ZSTD, raw::TIMESTAMP, 2000, payload),
            );
        };
        (0..10 * PARTITIONS).for_each(|turn| append(turn % PARTITIONS, 0));
        append(2, 10);
        append(2, 0);
        let mut reader = offloading_reader(&world, 16 << 20).await;
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..20 {
            reader.take(rng.usize(1..600)).await;
            reader.seek(rng.i32(0..PARTITIONS), rng.i64(0..4000));
        }
        let error = reader.next_error().await;
        assert_eq!((error.offset(), reader.next(2)), (Some(20_000), 20_000));
        reader.seek(2, error.resume_offset().unwrap());
        reader.catch_up(&world).await;
    });
}
