//! Assigning by hand, seeking and pausing.

use rdkafka::Offset::{self, Beginning, End, Invalid, OffsetTail, Stored};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, TopicPartitionList};

use super::world::*;
use crate::support::*;

on_both!(
    each_kind_of_offset_starts_where_it_says,
    a_seek_drops_what_was_fetched_and_forgets_the_position,
    a_pause_loses_nothing_and_outlives_an_assignment,
    assigning_again_resumes_from_the_commit_that_it_makes,
    offsets_are_found_by_time_and_by_either_end,
    the_end_of_a_partition_comes_after_its_records_and_again_when_it_grows,
);

fn each_kind_of_offset_starts_where_it_says(new: NewWorld) {
    let world = new(&[5; 6]);
    let commit = world.list(&[(4, Offset::Offset(4))]);
    world.consumer(&[]).commit(&commit, CommitMode::Sync).unwrap();
    let starts = [Beginning, Offset::Offset(2), OffsetTail(2), OffsetTail(9), Invalid, End];
    let consumer = world.reader(&Vec::from_iter((0..).zip(starts)), &[]);
    assert_eq!(
        read(&consumer, 16),
        ranges([(0, 0..5), (1, 2..5), (2, 3..5), (3, 0..5), (4, 4..5)])
    );
    assert_quiet(&consumer);
    let assigned_at = [Beginning, Offset::Offset(2), OffsetTail(2), OffsetTail(9), Stored, End];
    assert_eq!(offsets(&consumer.assignment().unwrap()), assigned_at);
    let at = Offset::Offset(5);
    assert_eq!(offsets(&consumer.position().unwrap()), [at, at, at, at, at, Invalid]);
}

fn a_seek_drops_what_was_fetched_and_forgets_the_position(new: NewWorld) {
    let world = new(&[10, 0]);
    let consumer = world.reader(&[(0, Beginning)], &[]);
    let seek = |partition, offset| consumer.seek(&world.topic, partition, offset, PATIENCE);
    assert_eq!(next(&consumer), Ok((0, 0)));
    for (offset, first) in [(Offset::Offset(7), 7), (Beginning, 0), (OffsetTail(1), 9)] {
        seek(0, offset).unwrap();
        assert_eq!(offsets(&consumer.position().unwrap()), [Invalid]);
        assert_eq!(next(&consumer), Ok((0, first)));
    }
    let refused = |text: &str| Err(KafkaError::Seek(text.into()));
    assert_eq!(seek(0, Stored), refused("Local: Invalid argument or configuration"));
    assert_eq!(seek(1, Beginning), refused("Local: Erroneous state"));
    assert_eq!(consumer.seek("other", 0, End, PATIENCE), refused("Local: Unknown partition"));

    let both = world.list(&[(0, Offset::Offset(3)), (1, Beginning)]);
    let both = consumer.seek_partitions(both, PATIENCE).unwrap();
    let errors = Vec::from_iter(both.elements().iter().map(|it| it.error().map_err(code)));
    assert_eq!(errors, [Ok(()), Err(Code::State)]);
    assert_eq!(next(&consumer), Ok((0, 3)));
}

fn a_pause_loses_nothing_and_outlives_an_assignment(new: NewWorld) {
    let world = new(&[6, 0]);
    let both = [(0, Beginning), (1, Beginning)];
    let consumer = world.reader(&both, &[]);
    // The real consumer hangs when it is dropped, if a list that it has paused outlives it.
    let first = world.list(&[(0, Invalid)]);
    assert_eq!(read(&consumer, 2), ranges([(0, 0..2)]));
    consumer.pause(&first).unwrap();
    world.fill(1, 1);
    assert_eq!(next(&consumer), Ok((1, 0)));
    consumer.resume(&first).unwrap();
    assert_eq!(read(&consumer, 4), ranges([(0, 2..6)]));

    consumer.pause(&first).unwrap();
    consumer.assign(&world.list(&both)).unwrap();
    assert_eq!(next(&consumer), Ok((1, 0)));
    assert_quiet(&consumer);
    consumer.resume(&first).unwrap();
    assert_eq!(read(&consumer, 6), ranges([(0, 0..6)]));
}

fn assigning_again_resumes_from_the_commit_that_it_makes(new: NewWorld) {
    let world = new(&[6]);
    let consumer = world.reader(&[(0, Stored)], &[]);
    assert_eq!(read(&consumer, 2), ranges([(0, 0..2)]));
    consumer.assign(&world.list(&[(0, Stored)])).unwrap();
    assert_eq!(read(&consumer, 4), ranges([(0, 2..6)]));
    assert_eq!(consumer.context().take(), ["commit Ok(()) [Offset(2)]"]);
}

fn offsets_are_found_by_time_and_by_either_end(new: NewWorld) {
    let world = new(&[3; 4]);
    let times = [Offset::Offset(0), Offset::Offset(i64::MAX / 2), Beginning, End];
    let times = world.list(&Vec::from_iter((0..).zip(times)));
    let found = world.consumer(&[]).offsets_for_times(times, PATIENCE).unwrap();
    assert_eq!(offsets(&found), [Offset::Offset(0), End, Offset::Offset(0), Offset::Offset(3)]);
}

fn the_end_of_a_partition_comes_after_its_records_and_again_when_it_grows(new: NewWorld) {
    let world = new(&[2]);
    let consumer = world.reader(&[(0, Beginning)], &[("enable.partition.eof", "true")]);
    let end = Err(KafkaError::PartitionEOF(0));
    assert_eq!([(); 3].map(|()| next(&consumer)), [Ok((0, 0)), Ok((0, 1)), end.clone()]);
    assert_quiet(&consumer);
    world.fill(0, 1);
    assert_eq!([(); 2].map(|()| next(&consumer)), [Ok((0, 2)), end.clone()]);
    assert_eq!(*consumer.context().errors.lock().unwrap(), [Code::PartitionEOF; 2]);

    for added in [0, 1] {
        consumer.pause(&consumer.assignment().unwrap()).unwrap();
        world.fill(0, added);
        consumer.resume(&consumer.assignment().unwrap()).unwrap();
        assert_eq!(read(&consumer, added).len(), added);
        assert_eq!(next(&consumer), end);
    }
}

#[test]
fn a_change_that_makes_no_sense_is_refused_and_changes_nothing() {
    let world = World::embedded(&[1, 1]);
    let consumer = world.reader(&[(0, End)], &[]);
    let refused = |text: &str| Err(KafkaError::Subscription(text.into()));
    let (both, twice) = (world.list(&[(0, End), (1, End)]), world.list(&[(1, End), (1, End)]));
    assert_eq!(consumer.incremental_assign(&both), refused("_CONFLICT"));
    assert_eq!(consumer.incremental_assign(&twice), refused("_INVALID_ARG"));
    assert_eq!(consumer.incremental_unassign(&both), refused("_INVALID_ARG"));
    assert_eq!(numbers(&consumer.assignment().unwrap()), [0]);
    for topics in [&[][..], &[""], &["a", "a"], &["^("]] {
        assert_eq!(consumer.subscribe(topics), refused("Local: Invalid argument or configuration"));
    }
}

#[test]
fn a_consumer_without_a_group_can_only_ask() {
    let world = World::embedded(&[4]);
    let consumer: BaseConsumer = world.config(&[]).remove("group.id").create().unwrap();
    assert_eq!(consumer.fetch_watermarks(&world.topic, 0, PATIENCE), Ok((0, 4)));
    let (list, refused) = (world.list(&[(0, End)]), "Local: Unknown group".to_owned());
    assert_eq!(consumer.assign(&list), Err(KafkaError::Subscription(refused.clone())));
    assert_eq!(consumer.subscribe(&["a"]), Err(KafkaError::Subscription(refused)));
    assert_eq!(consumer.commit(&list, CommitMode::Sync).map_err(code), Err(Code::UnknownGroup));
    assert_eq!(consumer.assignment().map_err(code), Err(Code::UnknownGroup));
    assert!(consumer.group_metadata().is_none());
}

#[test]
fn a_consumer_without_a_broker_is_created_and_dropped() {
    let consumer: BaseConsumer = ClientConfig::new().set("group.id", "billing").create().unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    assert!(consumer.poll(MOMENT).is_none());
    let mut list = TopicPartitionList::new();
    list.add_partition("orders", 0);
    assert_eq!(
        consumer.committed_offsets(list, MOMENT).map_err(code),
        Err(Code::OperationTimedOut)
    );
}
