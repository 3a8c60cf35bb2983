//! One budget for all partitions, with nothing fetched twice and nobody starved.

use test_support::embedded::*;

const BUDGET: usize = 200_000;

#[test]
fn one_budget_holds_for_ninety_partitions_and_a_slow_application() {
    simulate(async || {
        let world = World::new(3, 90, 400);
        let mut reader = world.reader_with(|c| c.memory_budget(BUDGET)).await;
        for _ in 0..90 * 400 / 200 {
            reader.take(200).await;
            sleep(millis(100)).await;
            let held = reader.metrics().buffered_bytes();
            assert!(held <= BUDGET, "{held} bytes");
        }
        assert_eq!(reader.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn no_batch_is_fetched_twice_in_steady_state() {
    simulate(async || {
        let world = World::new(2, 4, 3 * BACKLOG);
        let mut reader = world.reader_with(|c| c.memory_budget(4 * BUDGET)).await;
        for _ in 0..4 * 3 * BACKLOG / 500 {
            reader.take(500).await;
            sleep(millis(10)).await;
        }
        for partition in 0..4 {
            let offsets = world.fetch_offsets(partition);
            assert!(offsets.len() > 3 && offsets.is_sorted_by(|a, b| a < b), "{offsets:?}");
        }
        // Batch headers and the cut-off batch at the end of each response are all the excess.
        let (fetched, read) = (reader.metrics().fetched_bytes(), reader.metrics().bytes());
        assert!(fetched < read + read / 10, "{fetched} bytes fetched for {read}");
    });
}

#[test]
fn idle_brokers_do_not_starve_a_busy_one() {
    simulate(async || {
        let world = World::new(3, 3, 0);
        world.fill(0, 5 * BACKLOG);
        let settings =
            |c: gracchus::ConsumerBuilder| c.memory_budget(BUDGET).fetch_max_wait(seconds(20));
        let mut reader = world.reader_with(settings).await;
        let started = Instant::now();
        reader.catch_up(&world).await;
        assert!(started.elapsed() < seconds(1), "{:?}", started.elapsed());
    });
}

#[test]
fn a_paused_partition_keeps_its_data_while_there_is_room() {
    simulate(async || {
        let world = World::new(1, 2, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(10).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.run_for(seconds(10)).await;
        let fetched = reader.metrics().fetched_bytes();
        reader.resume([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
        assert_eq!(reader.metrics().fetched_bytes(), fetched);
    });
}

#[test]
fn a_paused_partition_gives_up_data_that_is_in_the_way() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        world.fill(0, 2 * BACKLOG);
        let mut reader = world.reader_with(|c| c.memory_budget(BUDGET)).await;
        reader.take(10).await;
        sleep(seconds(1)).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        world.fill(1, 2 * BACKLOG);
        reader.read_to(1, 2 * BACKLOG).await;
        assert_eq!((reader.next(0), reader.metrics().buffered_bytes()), (10, 0));
        reader.resume([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
    });
}

#[test]
fn paused_data_of_one_broker_does_not_reduce_another_to_single_batches() {
    simulate(async || {
        let world = World::new(2, 2, 4 * BACKLOG);
        let mut reader = world.reader_with(|c| c.memory_budget(2 * BUDGET)).await;
        // Alone, the first broker has the whole budget for its share.
        reader.assign([(TOPIC, 0)]).unwrap();
        reader.take(10).await;
        sleep(seconds(1)).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.assign(world.partitions()).unwrap();
        reader.read_to(1, 4 * BACKLOG).await;
        let fetches = world.fetch_offsets(1).len();
        assert!(fetches < 60, "{fetches} fetches");
    });
}

#[test]
fn a_batch_larger_than_the_budget_still_passes() {
    simulate(async || {
        let world = World::new(2, 4, 500);
        world.reader_with(|c| c.memory_budget(100)).await.catch_up(&world).await;
    });
}

#[test]
fn the_budget_is_returned_on_a_seek_and_on_unsubscribing() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(10).await;
        reader.seek(0, 20);
        assert_eq!(reader.metrics().buffered_bytes(), 0);
        reader.take(10).await;
        reader.unsubscribe();
        assert_eq!(reader.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn reading_ahead_stops_well_short_of_a_large_budget_and_paused_data_does_not_count() {
    const MIB: usize = 1 << 20;
    simulate(async || {
        let world = World::new(1, 2, 0);
        let fill = |partition| {
            for _ in 0..400 {
                world.append(TOPIC, partition, [vec![0; MIB / 16]]);
            }
        };
        fill(0);
        let consumer = world.reader().await.consumer;
        sleep(seconds(5)).await;
        let first = consumer.metrics().buffered_bytes();
        assert!((8 * MIB..=11 * MIB).contains(&first), "{first} bytes");
        consumer.pause([(TOPIC, 0)]).unwrap();
        fill(1);
        sleep(seconds(5)).await;
        assert!(consumer.metrics().buffered_bytes() >= first + 8 * MIB);
    });
}
