//! Times `cooperative-sticky` on the groups that `AssignorBenchmark.java` gives to Java's, and
//! then both assignors that heed racks on a larger group.

mod racks;

use divan::Bencher;
use gracchus::assignor::{Assignor, CooperativeSticky, Group, Member};

const MEMBERS: u32 = 500;
const TOPICS: u32 = 100;
const PARTITIONS_PER_TOPIC: i32 = 100;

#[derive(Debug, Clone, Copy)]
enum Subscriptions {
    Equal,
    /// Each member has a scattered half of the topics.
    Halves,
    /// Members have the first topic, the first two, and so on.
    Nested,
}

use Subscriptions::{Equal, Halves, Nested};

impl Subscriptions {
    fn include(self, member: u32, topic: u32) -> bool {
        match self {
            Equal => true,
            Halves => ((member + 1) * (topic + 1)).wrapping_mul(0x9e37_79b1) >> 31 == 0,
            Nested => topic <= member % TOPICS,
        }
    }

    fn members(self, count: u32) -> impl Iterator<Item = Member> {
        (0..count).map(move |member| {
            let topics = (0..TOPICS).filter(|&topic| self.include(member, topic));
            Member::new(format!("member-{member}"), topics.map(topic_name))
        })
    }
}

fn topic_name(topic: u32) -> String {
    format!("topic-{topic}")
}

fn group(members: impl Iterator<Item = Member>) -> Group {
    Group::new((0..TOPICS).map(|topic| (topic_name(topic), PARTITIONS_PER_TOPIC)), members)
}

#[divan::bench(args = [Equal, Halves, Nested])]
fn fresh(bencher: Bencher<'_, '_>, subscriptions: Subscriptions) {
    let group = group(subscriptions.members(MEMBERS));
    bencher.bench(|| CooperativeSticky.assign(&group));
}

#[divan::bench(args = [Equal, Halves, Nested])]
fn one_leaves(bencher: Bencher<'_, '_>, subscriptions: Subscriptions) {
    let before = CooperativeSticky.assign(&group(subscriptions.members(MEMBERS)));
    let group = group(subscriptions.members(MEMBERS).skip(1).map(|member| {
        let owned = before.partitions(member.id());
        member.with_owned(owned).with_generation(1)
    }));
    bencher.bench(|| CooperativeSticky.assign(&group));
}

fn main() {
    divan::main();
}
