//! 2,000 members and 100,000 partitions, whose replicas are scattered over racks.

use divan::Bencher;
use gracchus::assignor::{Assignor, CooperativeSticky, Group, Member, Range};

use super::{Equal, Halves, Nested, Subscriptions, TOPICS, topic_name};

const MEMBERS: u32 = 2_000;
const PARTITIONS_PER_TOPIC: i32 = 1_000;

/// The subscriptions, the number of racks, and the number of replicas.
type Shape = (Subscriptions, u32, usize);

const SHAPES: [Shape; 6] =
    [(Equal, 3, 3), (Equal, 3, 2), (Equal, 6, 3), (Equal, 40, 3), (Halves, 6, 3), (Nested, 6, 3)];

/// Racks get unequal numbers of members, so that not every partition can be near its member.
fn members((subscriptions, racks, _): Shape) -> impl Iterator<Item = Member> {
    let mut rng = fastrand::Rng::with_seed(1);
    let rack = move || format!("rack-{}", rng.u32(..racks).min(rng.u32(..racks)));
    let racks = std::iter::repeat_with(rack);
    subscriptions.members(MEMBERS).zip(racks).map(|(member, rack)| member.with_rack(rack))
}

fn group((_, racks, replicas): Shape, members: impl Iterator<Item = Member>) -> Group {
    let topics = Vec::from_iter((0..TOPICS).map(topic_name));
    let mut group = Group::new(topics.iter().map(|topic| (topic, PARTITIONS_PER_TOPIC)), members);
    let mut rng = fastrand::Rng::with_seed(2);
    for topic in &topics {
        for number in 0..PARTITIONS_PER_TOPIC {
            let racks = rng.choose_multiple(0..racks, replicas).into_iter();
            let racks = racks.map(|rack| format!("rack-{rack}"));
            group = group.with_replica_racks((topic.as_str(), number), racks);
        }
    }
    group
}

#[divan::bench(args = SHAPES, sample_count = 5)]
fn range(bencher: Bencher<'_, '_>, shape: Shape) {
    let group = group(shape, members(shape));
    bencher.bench(|| Range.assign(&group));
}

#[divan::bench(args = SHAPES, sample_count = 5)]
fn fresh(bencher: Bencher<'_, '_>, shape: Shape) {
    let group = group(shape, members(shape));
    bencher.bench(|| CooperativeSticky.assign(&group));
}

#[divan::bench(args = SHAPES, sample_count = 5)]
fn one_leaves(bencher: Bencher<'_, '_>, shape: Shape) {
    after(&CooperativeSticky, 1, bencher, shape);
}

/// The members hold what an assignor that ignores racks has given them.
#[divan::bench(args = SHAPES, sample_count = 5)]
fn racks_are_new(bencher: Bencher<'_, '_>, shape: Shape) {
    after(&gracchus::assignor::RoundRobin, 0, bencher, shape);
}

fn after(earlier: &dyn Assignor, leavers: usize, bencher: Bencher<'_, '_>, shape: Shape) {
    let before = earlier.assign(&group(shape, members(shape)));
    let staying = members(shape).skip(leavers).map(|member| {
        let owned = before.partitions(member.id());
        member.with_owned(owned).with_generation(1)
    });
    let group = group(shape, staying);
    bencher.bench(|| CooperativeSticky.assign(&group));
}
