//! Our members and another client's in one group, coming and going while records flow.

use test_support::kafka::RealKafka;

use super::feed::Feed;
use super::group::{Group, MemberId, Shares};
use super::members::{Ending, Kind, example_binary};
use super::protocol::Protocol;

real_only!(
    java_under_cooperative_sticky,
    java_under_kip_848,
    java_under_range,
    java_under_round_robin,
    java_under_sticky,
    librdkafka_under_cooperative_sticky,
    librdkafka_under_range,
    the_example_beside_kafkas_tool_in_a_classic_group,
    the_example_beside_kafkas_tool_under_kip_848,
);

/// Divides evenly among up to four members, so that a balanced group has one shape.
const PARTITIONS: i32 = 12;

async fn java_under_range(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::Range, Kind::Java).await;
}

async fn java_under_round_robin(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::RoundRobin, Kind::Java).await;
}

async fn java_under_sticky(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::Sticky, Kind::Java).await;
}

async fn java_under_cooperative_sticky(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::CooperativeSticky, Kind::Java).await;
}

async fn java_under_kip_848(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::Kip848, Kind::Java).await;
}

async fn librdkafka_under_range(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::Range, Kind::Kcat).await;
}

async fn librdkafka_under_cooperative_sticky(kafka: RealKafka) {
    take_turns_to_lead(&kafka, Protocol::CooperativeSticky, Kind::Kcat).await;
}

async fn the_example_beside_kafkas_tool_in_a_classic_group(kafka: RealKafka) {
    replace_the_tool_with_the_example(&kafka, Protocol::Range).await;
}

async fn the_example_beside_kafkas_tool_under_kip_848(kafka: RealKafka) {
    replace_the_tool_with_the_example(&kafka, Protocol::Kip848).await;
}

/// Kafka keeps a leader for as long as it stays. So each side leads while members of both sides
/// join and leave, and then leaves the group to the one member that remains of the other.
async fn take_turns_to_lead(kafka: &RealKafka, protocol: Protocol, theirs: Kind) {
    let mut run = Run::start(kafka, protocol).await;
    let mut leader = run.join(theirs).await;
    for (leading, following) in [(theirs, Kind::Ours), (Kind::Ours, theirs)] {
        run.expect_us_to_lead = protocol.is_classic().then_some(leading == Kind::Ours);
        let follower = run.join(following).await;
        let ally = run.join(leading).await;
        let heir = run.join(following).await;
        run.leave(follower, following).await;
        run.leave(ally, leading).await;

        run.expect_us_to_lead = run.expect_us_to_lead.map(|we_led| !we_led);
        run.leave(leader, leading).await;
        leader = heir;
    }
    run.finish().await;
}

async fn replace_the_tool_with_the_example(kafka: &RealKafka, protocol: Protocol) {
    example_binary().await;
    let mut run = Run::start(kafka, protocol).await;
    let java = run.join(Kind::JavaTool).await;
    let ours = run.join(Kind::ExampleWithAutoCommit).await;
    run.leave(ours, Kind::ExampleWithAutoCommit).await;
    run.join(Kind::Example).await;
    run.leave(java, Kind::JavaTool).await;
    run.finish().await;
}

struct Run {
    group: Group,
    feed: Feed,
    protocol: Protocol,
    shares: Shares,
    expect_us_to_lead: Option<bool>,
}

impl Run {
    async fn start(kafka: &RealKafka, protocol: Protocol) -> Self {
        let topic = kafka.empty_topic(PARTITIONS).await;
        let feed = Feed::start(kafka, &topic, 0..PARTITIONS).await;
        let group = Group::new(kafka, &topic, protocol);
        Self { group, feed, protocol, shares: Shares::new(), expect_us_to_lead: None }
    }

    async fn join(&mut self, kind: Kind) -> MemberId {
        let member = self.group.join(kind);
        self.check_rebalance().await;
        member
    }

    async fn leave(&mut self, member: MemberId, kind: Kind) {
        let mut pause = None;
        if kind == Kind::Kcat {
            // What kcat does with a record that arrives after its signal is not ours to judge.
            pause = Some(self.feed.pause().await);
            self.group.caught_up().await;
        }
        self.group.end(member, Ending::Leave).await;
        drop(pause);
        self.check_rebalance().await;
    }

    async fn check_rebalance(&mut self) {
        let before = std::mem::replace(&mut self.shares, self.group.settled().await);
        if self.protocol.is_sticky() {
            assert_fewest_moves(&before, &self.shares);
        }
        self.group.all_consume_more().await;
        let we_led = self.group.take_our_assignments() > 0;
        assert!(self.expect_us_to_lead.is_none_or(|expected| expected == we_led), "wrong leader");
    }

    async fn finish(self) {
        self.feed.stop().await;
        self.group.finish().await;
    }
}

/// A member that both gains and loses has traded partitions for nothing.
fn assert_fewest_moves(before: &Shares, after: &Shares) {
    for (member, now) in after {
        let Some(earlier) = before.get(member) else { continue };
        assert!(now.is_subset(earlier) || now.is_superset(earlier), "{before:?} became {after:?}");
    }
}
