//! Half a million records through a group whose members keep changing.

use std::collections::VecDeque;
use std::ops::Range;

use test_support::kafka::{RealKafka, eventually};

use super::group::Group;
use super::members::{Ending, Kind, example_binary};
use super::protocol::Protocol;

real_only!(
    clean_changes_repeat_nothing_in_a_cooperative_group,
    clean_changes_repeat_nothing_in_an_eager_group,
    clean_changes_repeat_nothing_under_kip_848,
    killed_members_lose_nothing_in_a_classic_group,
    killed_members_lose_nothing_under_kip_848,
);

const RECORDS: i64 = 500_000;
const PARTITIONS: i32 = 10;
/// How long a killed member of a classic group holds up its partitions.
const SESSION_TIMEOUT_MILLIS: u64 = 3_000;

async fn clean_changes_repeat_nothing_in_an_eager_group(kafka: RealKafka) {
    join_and_leave(&kafka, Protocol::Range).await;
}

async fn clean_changes_repeat_nothing_in_a_cooperative_group(kafka: RealKafka) {
    join_and_leave(&kafka, Protocol::CooperativeSticky).await;
}

async fn clean_changes_repeat_nothing_under_kip_848(kafka: RealKafka) {
    join_and_leave(&kafka, Protocol::Kip848).await;
}

async fn killed_members_lose_nothing_in_a_classic_group(kafka: RealKafka) {
    kill_and_replace(&kafka, Protocol::CooperativeSticky).await;
}

async fn killed_members_lose_nothing_under_kip_848(kafka: RealKafka) {
    kill_and_replace(&kafka, Protocol::Kip848).await;
}

/// Each change follows a wave of records, which the members take a while to work off.
async fn join_and_leave(kafka: &RealKafka, protocol: Protocol) {
    // How many join and how many leave. Doing both has members leave in mid-rebalance.
    let changes = [(1, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (2, 1), (0, 1), (1, 1), (0, 1)];
    let topic = kafka.empty_topic(PARTITIONS).await;
    let mut group = Group::new(kafka, &topic, protocol);
    let mut members = VecDeque::from([group.join(Kind::OursIgnoringEvents)]);
    for (offsets, (joining, leaving)) in waves(changes.len()).zip(changes) {
        kafka.produce_sequence(&topic, offsets).await;
        members.extend((0..joining).map(|_| group.join(Kind::OursIgnoringEvents)));
        for oldest in members.drain(..leaving) {
            group.end(oldest, Ending::Leave).await;
        }
        group.settled().await;
    }
    assert_eq!(group.finish().await, RECORDS);
}

/// Each victim dies in the middle of a wave of records.
async fn kill_and_replace(kafka: &RealKafka, protocol: Protocol) {
    example_binary().await;
    let topic = kafka.empty_topic(PARTITIONS).await;
    let mut group = Group::with_session_timeout(kafka, &topic, protocol, SESSION_TIMEOUT_MILLIS);
    let victims = [Kind::ExampleWithAutoCommit, Kind::Example].map(|kind| (group.join(kind), kind));
    group.join(Kind::ExampleWithAutoCommit);
    for (offsets, (victim, kind)) in waves(victims.len()).zip(victims) {
        group.settled().await;
        let fifth_of_wave = (offsets.end - offsets.start) * i64::from(PARTITIONS) / 5;
        let under_way = offsets.start * i64::from(PARTITIONS) + fifth_of_wave;
        let killing = async {
            eventually("a wave to be under way", async || group.consumed() >= under_way).await;
            group.end(victim, Ending::Kill).await;
            group.join(kind);
        };
        tokio::join!(kafka.produce_sequence(&topic, offsets), killing);
    }
    group.settled().await;
    assert_eq!(group.finish().await, RECORDS);
}

/// Splits the offsets that each partition is to have.
fn waves(count: usize) -> impl Iterator<Item = Range<i64>> {
    let size = RECORDS / i64::from(PARTITIONS) / count as i64;
    (0..count as i64).map(move |wave| wave * size..(wave + 1) * size)
}
