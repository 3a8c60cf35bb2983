//! Where our consumers are safer than the real ones, and a seeded hunt for a lost record.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::Offset::{self, Beginning, Stored};
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientContext, Message};

use crate::consumer::world::*;
use crate::support::*;

/// The real consumer polls while it closes, and so commits records that nobody has seen.
#[test]
fn dropping_never_commits_what_was_only_fetched() {
    let world = World::embedded(&[10]);
    read(&world.reader(&[(0, Stored)], &[]), 3);
    assert_eq!(world.committed(0), Offset::Offset(3));
    assert_eq!(read(&world.member(&[]), 2), ranges([(0, 3..5)]));
    assert_eq!(world.committed(0), Offset::Offset(5));
}

#[test]
fn a_damaged_batch_is_reported_until_a_seek_passes_it() {
    let world = World::embedded(&[2]);
    world.fill(0, 2);
    world.broker().corrupt_batch("orders", 0, 0);
    let consumer = world.reader(&[(0, Beginning)], &[]);
    assert_eq!([(); 2].map(|()| next(&consumer).map_err(code)), [Err(Code::BadMessage); 2]);
    consumer.seek("orders", 0, Offset::Offset(2), PATIENCE).unwrap();
    assert_eq!(read(&consumer, 2), ranges([(0, 2..4)]));
}

#[test]
fn a_topic_that_is_created_again_is_read_and_committed_from_its_start() {
    let world = World::embedded(&[5]);
    let consumer = world.reader(&[(0, Beginning)], &[("enable.auto.commit", "false")]);
    read(&consumer, 5);
    consumer.commit_consumer_state(CommitMode::Sync).unwrap();
    world.broker().delete_topic("orders");
    world.broker().create_topic("orders", 1);
    world.fill(0, 9);
    wait_until(|| next(&consumer) == Ok((0, 0)));
    consumer.commit_consumer_state(CommitMode::Sync).unwrap();
    assert_eq!(world.committed(0), Offset::Offset(1));
}

#[test]
fn a_partition_that_cannot_exist_is_reported_and_the_others_are_read() {
    let world = World::embedded(&[1]);
    let mut list = world.list(&[(0, Beginning), (-1, Beginning)]);
    list.add_partition("no such topic", 0);
    let consumer = world.consumer(&[]);
    consumer.assign(&list).unwrap();
    let results = [(); 3].map(|()| next(&consumer).map_err(code));
    assert_eq!(results, [Err(Code::UnknownPartition), Err(Code::InvalidTopic), Ok((0, 0))]);
}

#[test]
fn a_partition_whose_queue_was_dropped_returns_to_the_consumer_when_it_is_assigned() {
    let world = World::embedded(&[1]);
    let consumer = Arc::new(world.consumer(&[]));
    drop(consumer.split_partition_queue("orders", 0));
    consumer.assign(&world.list(&[(0, Beginning)])).unwrap();
    assert_eq!(next(&consumer), Ok((0, 0)));
}

#[test]
fn a_consumer_whose_callback_has_panicked_still_closes() {
    struct Panics;
    impl ClientContext for Panics {}
    impl ConsumerContext for Panics {
        fn pre_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
            assert!(!matches!(rebalance, Rebalance::Assign(_)), "as planned");
        }
    }
    let world = World::embedded(&[1]);
    let consumer: BaseConsumer<_> = world.config(&[]).create_with_context(Panics).unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| next(&consumer))).is_err());
    drop(consumer);
    wait_until(|| {
        world.broker().members("billing").is_empty() && world.broker().open_connections() == 0
    });
}

const PARTITIONS: i32 = 4;

/// The next offset of each partition that the member has read since it was assigned.
#[derive(Default)]
struct Expected(Mutex<BTreeMap<i32, i64>>);

impl ClientContext for Expected {}

impl ConsumerContext for Expected {
    fn pre_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        if let Rebalance::Assign(list) = rebalance {
            self.0.lock().unwrap().retain(|partition, _| !numbers(list).contains(partition));
        }
    }
}

struct Member {
    consumer: Arc<BaseConsumer<Expected>>,
    queue: PartitionQueue<Expected>,
}

/// Members come, go, pause and seek back while records arrive and brokers restart. Each reads in
/// order and without a gap, no commit passes a record that nobody has seen, and all are seen.
fn shake(seed: u64, protocol: (&str, &str)) {
    let (world, mut rng) =
        (World::embedded(&[0; PARTITIONS as usize]), fastrand::Rng::with_seed(seed));
    let settings =
        [protocol, ("auto.commit.interval.ms", "5"), ("reconnect.backoff.max.ms", "100")];
    let join = || {
        let config = world.config(&settings);
        let consumer: Arc<BaseConsumer<_>> =
            Arc::new(config.create_with_context(Expected::default()).unwrap());
        consumer.subscribe(&["orders"]).unwrap();
        Member { queue: consumer.split_partition_queue("orders", 0).unwrap(), consumer }
    };
    let mut seen = vec![BTreeSet::new(); PARTITIONS as usize];
    // Polls once, checks what can be checked, and tells whether everything has been seen.
    let mut poll = |Member { consumer, queue }: &Member| {
        let polled = [consumer.poll(Duration::from_millis(1)), queue.poll(Duration::ZERO)];
        for message in polled.into_iter().flatten().flatten() {
            check_order(consumer.context(), &message, seed);
            seen[message.partition() as usize].insert(message.offset());
        }
        let unseen = (0..PARTITIONS).zip(&seen).map(|(partition, seen)| {
            let first_unseen = (0..).find(|offset| !seen.contains(offset)).unwrap();
            let committed = world.broker().committed("billing", "orders", partition);
            assert!(committed <= Some(first_unseen), "seed {seed}: {committed:?} > {first_unseen}");
            world.broker().end_offset("orders", partition) - first_unseen
        });
        unseen.sum::<i64>() == 0
    };

    let mut members = vec![join()];
    for _ in 0..1000 {
        let (index, partition) = (rng.usize(..members.len()), rng.i32(0..PARTITIONS));
        let (consumer, list) = (&members[index].consumer, world.list(&[(partition, Stored)]));
        match rng.u32(..500) {
            0..3 if members.len() < 3 => members.push(join()),
            3..5 => members[index] = join(),
            5 => world.broker().restart_broker(1),
            6 => {
                let member = world.broker().members("billing").pop();
                member.inspect(|member| world.broker().expel_member("billing", member.id()));
            }
            7..15 => consumer.pause(&list).unwrap(),
            15..40 => consumer.resume(&list).unwrap(),
            40..50 => {
                if let Some(next) = consumer.context().0.lock().unwrap().get_mut(&partition) {
                    let back = (*next - rng.i64(0..3)).max(0);
                    let sought = consumer.seek("orders", partition, Offset::Offset(back), PATIENCE);
                    *next = sought.map_or(*next, |()| back);
                }
            }
            50..100 => world.fill(partition, rng.usize(1..8)),
            _ => _ = poll(&members[index]),
        }
    }
    let all = world.list(&Vec::from_iter((0..PARTITIONS).map(|partition| (partition, Stored))));
    members.iter().for_each(|member| member.consumer.resume(&all).unwrap());
    wait_until(|| members.iter().any(&mut poll));
}

fn check_order(expected: &Expected, message: &BorrowedMessage<'_>, seed: u64) {
    let next = expected.0.lock().unwrap().insert(message.partition(), message.offset() + 1);
    assert!(next.is_none_or(|next| next == message.offset()), "seed {seed}: {next:?}, {message:?}");
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("GRACCHUS_FACADE_SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn an_eager_group_that_is_shaken_loses_nothing() {
    seeds().for_each(|seed| shake(seed, ("partition.assignment.strategy", "range")));
}

#[test]
fn a_cooperative_group_that_is_shaken_loses_nothing() {
    seeds().for_each(|seed| shake(seed, ("partition.assignment.strategy", "cooperative-sticky")));
}
