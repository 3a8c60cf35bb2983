//! Positions whose leader epoch the log never had, as after copying offsets between clusters.

use gracchus::CommittedOffset;
use test_support::embedded::*;

const END: i64 = 1000;
const COPIED: i64 = 100;

fn foreign(offset: i64) -> CommittedOffset {
    CommittedOffset::new(offset).with_leader_epoch(3)
}

/// Starts from a foreign commit of `offset`, and commits every second.
async fn resuming(offset: i64, strategy: OffsetResetStrategy) -> (World, Reader) {
    let world = World::new(1, 1, END);
    let consumer = world.client().connect().await.unwrap().consumer().group(GROUP);
    let copier = consumer.clone().build().unwrap();
    copier.commit_offsets([((TOPIC, 0), foreign(offset))]).await.unwrap();
    let consumer = consumer.reset(strategy).auto_commit_interval(seconds(1));
    let reader = Reader::new(consumer.assign(world.partitions()).unwrap());
    (world, reader)
}

async fn assert_reads_on_from(offset: i64, reader: &mut Reader) {
    reader.expect(0, offset);
    timeout(seconds(60), reader.take(10)).await.expect("the records were passed over");
}

#[test]
fn no_strategy_moves_past_the_commit() {
    let no_record_is_that_new = OffsetResetStrategy::ByDuration(seconds(0));
    simulate_each([OffsetResetStrategy::Latest, no_record_is_that_new].into_iter(), async |way| {
        let world = World::new(1, 1, 0);
        let old = |offset| gracchus_mock::Record::new(value(0, offset)).timestamp(1);
        world.append(TOPIC, 0, (0..END).map(old));
        let mut reader = world.reader_with(|c| c.reset(way)).await;
        reader.seek_with_epoch((TOPIC, 0), &foreign(COPIED)).unwrap();
        assert_reads_on_from(COPIED, &mut reader).await;
    });
}

#[test]
fn auto_commit_passes_no_record_however_long_the_application_takes() {
    simulate(async || {
        let (world, mut reader) = resuming(COPIED, OffsetResetStrategy::Latest).await;
        assert_reads_on_from(COPIED, &mut reader).await;
        sleep(seconds(60)).await;
        assert_eq!(world.commits(0).into_iter().max(), Some(COPIED));
    });
}

#[test]
fn a_commit_beyond_the_end_is_reset_to_the_end() {
    simulate(async || {
        let (world, mut reader) = resuming(END + 500, OffsetResetStrategy::Latest).await;
        let (_, from, to) = reader.next_reset().await;
        assert_eq!((from, to), (END + 500, END));
        world.fill(0, 10);
        assert_reads_on_from(END, &mut reader).await;
    });
}

#[test]
fn a_consumer_that_has_read_on_still_notices_a_truncation() {
    simulate(async || {
        let (world, mut reader) = resuming(COPIED, OffsetResetStrategy::Latest).await;
        assert_reads_on_from(COPIED, &mut reader).await;
        reader.catch_up(&world).await;
        world.truncate(TOPIC, 0, 500);
        world.fill(0, END);
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, END, 500));
    });
}
