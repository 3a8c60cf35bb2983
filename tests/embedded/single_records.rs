//! `recv` takes records without the lock, and must leave no trace of that.

use gracchus::{Consumer, Stop};
use test_support::embedded::*;

async fn next_offset(consumer: &mut Consumer) -> i64 {
    consumer.recv().await.unwrap().unwrap().offset()
}

async fn expect_offsets(consumer: &mut Consumer, offsets: std::ops::Range<i64>) {
    for offset in offsets {
        assert_eq!(next_offset(consumer).await, offset);
    }
}

#[test]
fn the_position_covers_each_record_taken_and_the_last_is_not_yet_processed() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut consumer = world.reader().await.consumer;
        let mut taken = 0;
        for count in [1, 1, 2, 3, 50, 1500, 1] {
            expect_offsets(&mut consumer, taken..taken + count).await;
            taken += count;
            let state = consumer.state();
            let partition = state.partition((TOPIC, 0)).unwrap();
            assert_eq!(
                (partition.position(), partition.processed()),
                (Some(taken), Some(taken - 1))
            );
            assert_eq!(consumer.metrics().records(), taken as u64);
        }
    });
}

#[test]
fn a_seek_a_pause_and_a_batch_take_effect_between_two_records() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut consumer = world.reader().await.consumer;
        expect_offsets(&mut consumer, 0..10).await;
        consumer.seek((TOPIC, 0), 3).unwrap();
        expect_offsets(&mut consumer, 3..20).await;
        consumer.pause([(TOPIC, 0)]).unwrap();
        assert!(timeout(seconds(1), consumer.recv()).await.is_err());
        consumer.resume([(TOPIC, 0)]).unwrap();
        expect_offsets(&mut consumer, 20..30).await;
        let batch = consumer.next_batch_up_to(5).await.unwrap().unwrap();
        assert_eq!((batch.len(), batch.next_offset()), (5, 35));
        expect_offsets(&mut consumer, 35..BACKLOG).await;
    });
}

#[test]
fn a_stop_within_a_batch_holds() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let stop = Stop::offsets([((TOPIC, 0), 25)]);
        let mut consumer = world.reader_with(|c| c.stop(stop)).await.consumer;
        expect_offsets(&mut consumer, 0..25).await;
        assert!(consumer.recv().await.unwrap().is_none());
    });
}

#[test]
fn auto_commit_stops_short_of_the_record_in_hand() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut consumer = world.reader_with(|c| c.group(GROUP).auto_commit(true)).await.consumer;
        expect_offsets(&mut consumer, 0..40).await;
        sleep(seconds(30)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(39));
        expect_offsets(&mut consumer, 40..60).await;
        consumer.close().await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(60));
    });
}
