//! Groups, and the callbacks of a rebalance.

use std::thread;

use rdkafka::Offset::{self, Beginning};
use rdkafka::consumer::{
    BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance, RebalanceProtocol,
};
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Message, TopicPartitionList};

use super::world::*;

const COOPERATIVE: (&str, &str) = ("partition.assignment.strategy", "cooperative-sticky");

on_both!(
    an_eager_member_gives_up_everything_and_commits_first,
    a_cooperative_member_gives_up_only_what_moves,
    a_member_without_partitions_hears_of_each_rebalance,
    unsubscribing_revokes_at_the_next_poll,
    a_callback_can_set_starts_and_commit,
    an_overridden_rebalance_can_take_a_part,
    a_member_can_read_and_commit_a_partition_that_it_was_not_given,
);

fn an_eager_member_gives_up_everything_and_commits_first(new: NewWorld) {
    let world = new(&[2, 3]);
    let first = world.member(&[]);
    assert!(matches!(
        first.rebalance_protocol(),
        RebalanceProtocol::None | RebalanceProtocol::Eager
    ));
    assert_eq!(read(&first, 5), ranges([(0, 0..2), (1, 0..3)]));
    let second = world.member(&[]);
    poll_until(&[&first, &second], || (count(&first), count(&second)) == (1, 1));
    let commit = "commit Ok(()) [Offset(2), Offset(3)]";
    let expected = ["assign 2 with 0", "revoke 2 with 2", commit, "assign 1 with 0"];
    assert_eq!(first.context().take(), expected);
    assert_quiet(&second);
    let refused = first.incremental_assign(&TopicPartitionList::new());
    assert_eq!(refused, Err(KafkaError::Subscription("_STATE".into())));

    let diary = second.context().clone();
    drop(second);
    assert_eq!(diary.take(), ["assign 1 with 0", "revoke 1 with 1"]);
    assert!(diary.threads.lock().unwrap().iter().all(|id| *id == thread::current().id()));
    poll_until(&[&first], || count(&first) == 2);
}

fn a_cooperative_member_gives_up_only_what_moves(new: NewWorld) {
    let world = new(&[2, 2]);
    let first = world.member(&[COOPERATIVE]);
    read(&first, 4);
    let second = world.member(&[COOPERATIVE]);
    let mut lines = Vec::new();
    poll_until(&[&first, &second], || {
        lines.extend(first.context().take());
        count(&second) == 1 && lines.len() >= 5
    });
    // The commit's result and the empty assignment of the same rebalance race.
    lines[2..].sort();
    let (empty, commit) = ("assign 0 with 1", "commit Ok(()) [Offset(2)]");
    assert_eq!(lines, ["assign 2 with 0", "revoke 1 with 2", empty, empty, commit]);
    assert_eq!(second.context().take(), ["assign 0 with 0", "assign 1 with 0"]);
    assert_quiet(&second);
    assert_eq!(first.unassign(), Err(KafkaError::Subscription("Local: Erroneous state".into())));
}

fn a_member_without_partitions_hears_of_each_rebalance(new: NewWorld) {
    let world = new(&[0]);
    // The range assignor prefers the member whose id comes first.
    let busy = world.member(&[("client.id", "a")]);
    poll_until(&[&busy], || count(&busy) == 1);
    let idle = world.member(&[("client.id", "b")]);
    poll_until(&[&busy, &idle], || idle.context().has("assign") && count(&busy) == 1);
    drop(busy);
    poll_until(&[&idle], || count(&idle) == 1);
    assert_eq!(idle.context().take(), ["assign 0 with 0", "revoke 0 with 0", "assign 1 with 0"]);
}

fn unsubscribing_revokes_at_the_next_poll(new: NewWorld) {
    let world = new(&[5]);
    let consumer = world.member(&[]);
    read(&consumer, 2);
    consumer.unsubscribe();
    assert_eq!((count(&consumer), consumer.subscription().unwrap().count()), (1, 0));
    poll_until(&[&consumer], || consumer.context().has("commit"));
    let expected = ["assign 1 with 0", "revoke 1 with 1", "commit Ok(()) [Offset(2)]"];
    assert_eq!(consumer.context().take(), expected);
    consumer.subscribe(&[&world.topic]).unwrap();
    assert_eq!(read(&consumer, 3), ranges([(0, 2..5)]));
}

fn a_callback_can_set_starts_and_commit(new: NewWorld) {
    struct Checkpoints;
    impl ClientContext for Checkpoints {}
    impl ConsumerContext for Checkpoints {
        fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
            match rebalance {
                Rebalance::Assign(list) => {
                    list.elements()[0].set_offset(Offset::Offset(7)).unwrap();
                }
                _ => consumer.commit_consumer_state(CommitMode::Sync).unwrap(),
            }
        }
    }
    let world = new(&[9]);
    let config = world.config(&[("enable.auto.commit", "false")]);
    let consumer: BaseConsumer<_> = config.create_with_context(Checkpoints).unwrap();
    consumer.subscribe(&[&world.topic]).unwrap();
    assert_eq!(read(&consumer, 2), ranges([(0, 7..9)]));
    drop(consumer);
    assert_eq!(world.committed(0), Offset::Offset(9));
}

fn an_overridden_rebalance_can_take_a_part(new: NewWorld) {
    struct OnlyTheSecond;
    impl ClientContext for OnlyTheSecond {}
    impl ConsumerContext for OnlyTheSecond {
        fn rebalance(
            &self,
            it: &BaseConsumer<Self>,
            step: RDKafkaRespErr,
            all: &mut TopicPartitionList,
        ) {
            let mut part = TopicPartitionList::new();
            if step == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS {
                part.add_partition_offset(all.elements()[0].topic(), 1, Offset::Offset(1)).unwrap();
                it.assign(&part).unwrap();
            } else {
                it.unassign().unwrap();
            }
        }
    }
    let world = new(&[3, 3]);
    let consumer: BaseConsumer<_> = world.config(&[]).create_with_context(OnlyTheSecond).unwrap();
    consumer.subscribe(&[&world.topic]).unwrap();
    assert_eq!(read(&consumer, 2), ranges([(1, 1..3)]));
    assert_quiet(&consumer);
}

fn a_member_can_read_and_commit_a_partition_that_it_was_not_given(new: NewWorld) {
    let world = new(&[0, 0]);
    let first = world.member(&[("client.id", "a"), ("enable.auto.commit", "false")]);
    let second = world.member(&[("client.id", "b"), ("enable.auto.commit", "false")]);
    poll_until(&[&first, &second], || (count(&first), count(&second)) == (1, 1));
    world.fill(1, 2);
    first.assign(&world.list(&[(1, Beginning)])).unwrap();
    assert_eq!(read(&first, 2), ranges([(1, 0..2)]));
    first.commit_consumer_state(CommitMode::Sync).unwrap();
    assert_eq!(world.committed(1), Offset::Offset(2));
}

#[test]
fn the_group_waits_for_a_callback_to_change_the_assignment() {
    struct Later(Diary);
    impl ClientContext for Later {}
    impl ConsumerContext for Later {
        fn rebalance(
            &self,
            _: &BaseConsumer<Self>,
            step: RDKafkaRespErr,
            _: &mut TopicPartitionList,
        ) {
            self.0.write(format!("{step:?}"));
        }
    }
    let world = World::embedded(&[0, 0]);
    let config = world.config(&[]);
    let slow: BaseConsumer<_> = config.create_with_context(Later(Diary::default())).unwrap();
    let await_step = |other: &[&Watched]| {
        poll_until(&[&slow], || {
            other.iter().for_each(|other| assert!(other.poll(MOMENT).is_none()));
            !slow.context().0.take().is_empty()
        });
    };
    slow.subscribe(&["orders"]).unwrap();
    await_step(&[]);
    slow.assign(&world.list(&[(0, Beginning), (1, Beginning)])).unwrap();
    let other = world.member(&[]);
    await_step(&[&other]);
    assert_quiet(&other);
    assert_eq!(count(&other), 0);
    slow.unsubscribe();
    slow.unassign().unwrap();
    poll_until(&[&other], || count(&other) == 2);
}

#[test]
fn closing_by_polls_revokes_commits_and_leaves() {
    let world = World::embedded(&[1]);
    let consumer = world.member(&[]);
    read(&consumer, 1);
    consumer.close_queue().unwrap();
    poll_until(&[&consumer], || consumer.closed());
    assert!(consumer.context().has("revoke 1 with 1"));
    assert_eq!(world.committed(0), Offset::Offset(1));
    assert_eq!(world.broker().members("billing").len(), 0);
}

#[test]
fn a_pattern_matches_the_start_of_a_name_and_mixes_with_names() {
    let world = World::embedded(&[0]);
    ["log.a", "log.b", "xlog.c", "a.b", "aXb"]
        .iter()
        .for_each(|it| world.broker().create_topic(it, 1));
    let consumer = world.consumer(&[]);
    consumer.subscribe(&["^log", "a.b"]).unwrap();
    poll_until(&[&consumer], || count(&consumer) > 0);
    let assignment = consumer.assignment().unwrap();
    let topics = Vec::from_iter(assignment.elements().iter().map(|it| it.topic().to_owned()));
    assert_eq!(topics, ["a.b", "log.a", "log.b"]);
}

#[test]
fn an_eager_member_that_subscribes_again_starts_afresh() {
    let world = World::embedded(&[5]);
    world.broker().create_topic("other", 1);
    world.broker().append("other", 0, ["a"]);
    let consumer = world.member(&[("enable.auto.commit", "false")]);
    for (topic, next_topic) in [("orders", "orders"), ("orders", "^oth"), ("other", "orders")] {
        let message = consumer.iter().next().unwrap().unwrap();
        assert_eq!((message.topic(), message.offset()), (topic, 0));
        consumer.subscribe(&[next_topic]).unwrap();
    }
    assert_eq!(read(&consumer, 5), ranges([(0, 0..5)]));
}

#[test]
fn a_cooperative_member_goes_from_names_to_a_pattern() {
    let world = World::embedded(&[0]);
    world.broker().create_topic("other", 2);
    let consumer = world.member(&[COOPERATIVE]);
    poll_until(&[&consumer], || count(&consumer) == 1);
    consumer.subscribe(&["^oth"]).unwrap();
    poll_until(&[&consumer], || count(&consumer) == 2);
}
