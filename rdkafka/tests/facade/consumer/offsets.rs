//! The offset store and commits.

use rdkafka::Message;
use rdkafka::Offset::{self, Beginning, Invalid, Stored};
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::world::*;
use crate::support::*;

const BY_HAND: (&str, &str) = ("enable.auto.commit", "false");
const NO_AUTO_STORE: (&str, &str) = ("enable.auto.offset.store", "false");
const OFTEN: (&str, &str) = ("auto.commit.interval.ms", "50");

on_both!(
    auto_commit_covers_what_was_handed_out_and_not_what_was_fetched,
    only_stored_offsets_are_committed_and_storing_adds_one,
    commits_by_hand_keep_their_order_and_have_no_callback,
    dropping_commits_unless_auto_commit_is_off,
);

fn auto_commit_covers_what_was_handed_out_and_not_what_was_fetched(new: NewWorld) {
    let world = new(&[10, 0]);
    let consumer = world.reader(&[(0, Beginning), (1, Beginning)], &[OFTEN]);
    assert_eq!(next(&consumer), Ok((0, 0)));
    wait_until(|| world.committed(0) == Offset::Offset(1));
    consumer.pause(&consumer.assignment().unwrap()).unwrap();
    poll_until(&[&consumer], || consumer.context().has("commit"));
    assert_eq!(consumer.context().take()[0], "commit Ok(()) [Offset(1), Invalid]");
    assert_eq!(world.committed(0), Offset::Offset(1));
}

fn only_stored_offsets_are_committed_and_storing_adds_one(new: NewWorld) {
    let world = new(&[10, 0]);
    let consumer = world.reader(&[(0, Beginning)], &[BY_HAND, NO_AUTO_STORE]);
    let commit = || consumer.commit_consumer_state(CommitMode::Sync).map_err(code);
    read(&consumer, 8);
    assert_eq!(commit(), Err(Code::NoOffset));
    consumer.store_offset(&world.topic, 0, 3).unwrap();
    assert_eq!((commit(), world.committed(0)), (Ok(()), Offset::Offset(4)));
    // A stored offset is committed only if it moves the group forward.
    assert_eq!(commit(), Err(Code::NoOffset));
    consumer.store_offset(&world.topic, 0, 1).unwrap();
    assert_eq!(commit(), Err(Code::NoOffset));

    let list = world.list(&[(0, Offset::Offset(6)), (1, Offset::Offset(1))]);
    list.find_partition(&world.topic, 0).unwrap().set_metadata("note");
    consumer.store_offsets(&list).unwrap();
    assert_eq!(list.elements()[1].error().map_err(code), Err(Code::State));
    assert_eq!(commit(), Ok(()));
    let committed = consumer.committed(PATIENCE).unwrap();
    assert_eq!(offsets(&committed), [Offset::Offset(6)]);
    assert_eq!(committed.elements()[0].metadata(), "note");

    consumer.unassign().unwrap();
    let late = consumer.store_offset(&world.topic, 0, 7);
    assert_eq!(late, Err(KafkaError::StoreOffset(Code::State)));
}

fn commits_by_hand_keep_their_order_and_have_no_callback(new: NewWorld) {
    let world = new(&[3]);
    let consumer = world.reader(&[(0, Beginning)], &[BY_HAND]);
    let messages = Vec::from_iter(consumer.iter().take(3).map(Result::unwrap));
    consumer.commit_message(&messages[2], CommitMode::Async).unwrap();
    consumer.commit_message(&messages[0], CommitMode::Sync).unwrap();
    assert_eq!(world.committed(0), Offset::Offset(messages[0].offset() + 1));
    let nothing = consumer.commit(&world.list(&[(0, Stored)]), CommitMode::Sync);
    assert_eq!(nothing, Err(KafkaError::ConsumerCommit(Code::NoOffset)));
    let refused = consumer.store_offsets(&world.list(&[(0, Offset::Offset(1))]));
    assert_eq!(refused, Err(KafkaError::StoreOffset(Code::InvalidArgument)));
    assert_quiet(&consumer);
    assert_eq!(consumer.context().take(), [""; 0]);
}

fn dropping_commits_unless_auto_commit_is_off(new: NewWorld) {
    let world = new(&[3]);
    read(&world.reader(&[(0, Stored)], &[BY_HAND]), 3);
    assert_eq!(world.committed(0), Invalid);
    read(&world.reader(&[(0, Stored)], &[]), 3);
    assert_eq!(world.committed(0), Offset::Offset(3));
    world.fill(0, 2);
    assert_eq!(read(&world.member(&[]), 2), ranges([(0, 3..5)]));
    assert_eq!(world.committed(0), Offset::Offset(5));
}

#[test]
fn aborted_records_are_left_out_and_commits_pass_the_markers() {
    let world = World::embedded(&[0]);
    for is_committed in [false, true] {
        let transaction = world.broker().begin_transaction();
        transaction.append("orders", 0, ["a", "b"]);
        if is_committed { transaction.commit() } else { transaction.abort() }
    }
    let consumer = world.reader(&[(0, Beginning)], &[]);
    assert_eq!(read(&consumer, 2), ranges([(0, 3..5)]));
    poll_until(&[&consumer], || offsets(&consumer.position().unwrap()) == [Offset::Offset(6)]);
    drop(consumer);
    assert_eq!(world.committed(0), Offset::Offset(6));
}

#[test]
fn a_seek_back_is_not_committed_until_the_partition_is_given_up() {
    let world = World::embedded(&[10]);
    world.broker().set_committed("billing", "orders", 0, 8);
    let consumer = world.reader(&[(0, Stored)], &[NO_AUTO_STORE]);
    assert_eq!(next(&consumer), Ok((0, 8)));
    consumer.store_offset("orders", 0, 2).unwrap();
    let committed = consumer.commit_consumer_state(CommitMode::Sync);
    assert_eq!(committed.map_err(code), Err(Code::NoOffset));
    drop(consumer);
    assert_eq!(world.committed(0), Offset::Offset(3));
}

#[test]
fn statistics_give_the_offsets_and_the_lag() {
    let world = World::embedded(&[10]);
    let consumer = world.member(&[("statistics.interval.ms", "50"), BY_HAND, NO_AUTO_STORE]);
    read(&consumer, 10);
    consumer.commit(&world.list(&[(0, Offset::Offset(4))]), CommitMode::Sync).unwrap();
    consumer.store_offset("orders", 0, 6).unwrap();
    poll_until(&[&consumer], || {
        let Some(all) = consumer.context().statistics.lock().unwrap().take() else { return false };
        let Some(it) = all.topics.get("orders").and_then(|it| it.partitions.get(&0)) else {
            return false;
        };
        let group = all.cgrp.as_ref().unwrap();
        (it.app_offset, it.stored_offset, it.committed_offset, it.hi_offset) == (10, 7, 4, 10)
            && (it.consumer_lag, it.consumer_lag_stored, it.rxmsgs, all.rxmsgs) == (6, 3, 10, 10)
            && (&*it.fetch_state, &*group.state, &*group.join_state) == ("active", "up", "steady")
            && (group.assignment_size, group.rebalance_cnt) == (1, 1)
    });
}

#[test]
fn a_start_that_only_an_aborted_transaction_follows_moves_to_the_end() {
    let world = World::embedded(&[2]);
    world.broker().set_committed("billing", "orders", 0, 2);
    let transaction = world.broker().begin_transaction();
    transaction.append("orders", 0, ["a", "b"]);
    transaction.abort();
    let consumer = world.reader(&[(0, Stored)], &[]);
    poll_until(&[&consumer], || offsets(&consumer.position().unwrap()) == [Offset::Offset(5)]);
}
