//! A stream takes a shortcut through each batch, and must leave no trace of that.

use super::*;

#[test]
fn the_position_and_the_finished_prefix_are_exact_after_any_record() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut consumer = assigned(&world, |c| c).await;
        let (mut stream, mut taken) = (consumer.stream().unwrap(), 0);
        for count in [1, 1, 2, 3, 50, 1500, 1] {
            for offset in taken..taken + count - 1 {
                let record = stream.recv().await.unwrap().unwrap();
                assert_eq!(
                    (record.offset(), record.value()),
                    (offset, Some(&value(0, offset)[..]))
                );
                assert!(record.ack());
            }
            let last = stream.recv().await.unwrap().unwrap();
            taken += count;
            let state = consumer.state();
            let partition = state.partition((TOPIC, 0)).unwrap();
            assert_eq!(
                (partition.position(), partition.processed()),
                (Some(taken), Some(taken - 1))
            );
            assert_eq!(consumer.metrics().records(), taken as u64);
            assert!(last.ack());
        }
    });
}

#[test]
fn the_next_owner_gets_just_the_records_that_were_not_acknowledged_in_whatever_order() {
    for seed in 0..40 {
        simulate(async move || {
            let (world, mut random) = (World::new(1, 1, 300), fastrand::Rng::with_seed(seed));
            let mut consumer = assigned(&world, |c| c).await;
            let (mut stream, mut held) = (consumer.stream().unwrap(), Vec::new());
            let taken = random.i64(20..200);
            for _ in 0..taken {
                held.extend(take(&mut stream, 1).await);
                while !held.is_empty() && random.u8(..5) < 2 {
                    let index =
                        if random.bool() { held.len() - 1 } else { random.usize(..held.len()) };
                    assert!(held.remove(index).ack());
                }
                if random.u8(..20) == 0 {
                    let state = consumer.state();
                    let partition = state.partition((TOPIC, 0)).unwrap();
                    let first = held.first().map(|record| record.offset());
                    assert_eq!(partition.processed(), first.or(partition.position()), "{seed}");
                }
            }
            let expected = Vec::from_iter(offsets_of(&held).into_iter().chain(taken..300));
            held.into_iter().for_each(PendingRecord::release);
            consumer.close().await.unwrap();

            let mut consumer = assigned(&world, |c| c).await;
            let records = take(&mut consumer.stream().unwrap(), expected.len()).await;
            assert_eq!(offsets_of(&records), expected, "seed {seed}");
            ack_all(records);
        });
    }
}

#[test]
fn a_seek_a_release_a_drop_and_a_pause_take_effect_between_two_records() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        let stale = take(&mut stream, 3).await;
        consumer.seek((TOPIC, 0), 1).unwrap();
        let mut records = take(&mut stream, 3).await;
        assert_eq!(offsets_of(&records), [1, 2, 3]);
        assert!(stale.into_iter().all(|record| record.is_revoked() && !record.ack()));

        records.remove(1).release();
        records.extend(take(&mut stream, 3).await);
        assert_eq!(offsets_of(&records), [1, 3, 2, 4, 5]);
        drop(records.pop());
        assert_eq!(stream.recv().await.unwrap_err().kind(), ErrorKind::Unacknowledged);

        ack_all(take(&mut stream, 2).await);
        consumer.pause([(TOPIC, 0)]).unwrap();
        timeout(seconds(5), stream.recv()).await.unwrap_err();
        ack_all(records);
    });
}

#[test]
fn a_merged_stream_reads_no_further_ahead_than_a_poll_unless_partitions_are_held_up() {
    simulate(async || {
        let (world, mib) = (World::new(1, 13, 0), 1 << 20);
        for partition in (0..12).cycle().take(12 * 30) {
            world.append(TOPIC, partition, vec![vec![0; 10_000]; 10]);
        }
        let mut consumer = assigned(&world, |c| c.max_in_flight_per_partition(1)).await;
        let mut stream = consumer.stream().unwrap();
        ack_all(take(&mut stream, 1).await);
        sleep(seconds(5)).await;
        let ahead = consumer.metrics().buffered_bytes();
        assert!((8 * mib..12 * mib).contains(&ahead), "{ahead} bytes");

        world.fill(12, 1);
        let held = timeout(seconds(5), take(&mut stream, 13)).await.expect("a partition starves");
        assert!(held.iter().any(|record| record.partition() == 12));
        ack_all(held);
    });
}
