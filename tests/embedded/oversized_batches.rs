//! Batches that are larger than `max_response_bytes`, beside partitions that are in order.

use std::ops::Range;

use gracchus::{ClientBuilder, Error};
use test_support::embedded::*;

const LIMIT: usize = 100_000;

fn limited(world: &World) -> ClientBuilder {
    world.client().max_response_bytes(LIMIT)
}

fn append_oversized(world: &World) -> Range<i64> {
    world.append(TOPIC, 0, vec![vec![0; LIMIT / 2]; 4])
}

#[track_caller]
fn assert_is_about(error: &Error, offsets: Range<i64>) {
    assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
    assert_eq!(error.topic_partition(), Some(&(TOPIC, 0).into()), "{error}");
    assert_eq!((error.offset(), error.resume_offset()), (Some(offsets.start), Some(offsets.end)));
}

#[test]
fn only_its_partition_gets_the_error_under_every_version() {
    let versions = [Versions::Latest, Versions::Kafka21, Versions::EventHubs];
    simulate_each(versions.into_iter(), async |versions| {
        let world = World::speaking(versions, 1, 4, 100);
        let oversized = append_oversized(&world);
        world.fill_all(100);
        let mut reader = world.reader_of(limited(&world), |c| c).await;
        let mut errors = reader.errors_during(seconds(10)).await;
        world.fill_all(100);
        errors.extend(reader.errors_during(seconds(10)).await);
        errors.iter().for_each(|error| assert_is_about(error, oversized.clone()));
        assert_eq!([0, 1, 2, 3].map(|partition| reader.next(partition)), [100, 300, 300, 300]);

        assert!(reader.skip(errors.last().unwrap()));
        reader.expect(0, oversized.end);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_skip_passes_one_of_them_at_a_time() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let batches = [append_oversized(&world), append_oversized(&world)];
        world.fill(0, 10);
        let mut reader = world.group_reader_of(limited(&world)).await;
        for oversized in batches {
            let error = reader.next_error().await;
            assert_is_about(&error, oversized.clone());
            assert!(reader.skip(&error));
            reader.commit().await.unwrap();
            assert_eq!(world.committed(GROUP, TOPIC, 0), Some(oversized.end));
            reader.expect(0, oversized.end);
        }
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_position_inside_one_is_moved_to_its_end() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let oversized = append_oversized(&world);
        world.fill(0, 10);
        let mut reader = world.reader_of(limited(&world), |c| c).await;
        reader.seek(0, 2);
        let error = reader.next_error().await;
        assert_eq!(error.resume_offset(), Some(oversized.end), "{error}");
        assert!(reader.skip(&error));
        reader.expect(0, oversized.end);
        reader.catch_up(&world).await;
    });
}

#[test]
fn the_streams_of_other_partitions_hear_nothing_of_it() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let oversized = append_oversized(&world);
        let mut reader = world.reader_of(limited(&world), |c| c).await;
        let mut offers = reader.consumer.partition_streams().unwrap();
        let mut streams = Vec::new();
        for _ in 0..2 {
            streams.push(offers.recv().await.unwrap().unwrap());
        }
        streams.sort_by_key(|stream| stream.topic_partition().partition());
        let [stuck, sound] = &mut streams[..] else { unreachable!() };

        let (error, quiet) = tokio::join!(stuck.recv(), timeout(seconds(10), sound.recv()));
        quiet.expect_err("the other partition has an item");
        timeout(seconds(1), offers.recv()).await.unwrap_err();
        let error = error.unwrap_err();
        assert_is_about(&error, oversized.clone());

        assert!(reader.skip(&error));
        world.fill_all(1);
        assert_eq!(stuck.recv().await.unwrap().unwrap().offset(), oversized.end);
        assert_eq!(sound.recv().await.unwrap().unwrap().offset(), 0);
    });
}
