use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gracchus::assignor::{Assignment, Assignor, Group, Standing};
use test_support::kafka::*;
use test_support::team::on_backend::*;

under_protocol!(eager, Eager: any_member_can_have_the_group_rebalance_and_nothing_repeats, an_assignor_acts_on_new_data);
under_protocol!(cooperative, Cooperative: any_member_can_have_the_group_rebalance_and_nothing_repeats, an_assignor_acts_on_new_data);
under_protocol!(kip_848, Kip848: nothing_happens_but_a_warning);

fn generation(member: &Member) -> i32 {
    member.group_member().unwrap().generation()
}

async fn any_member_can_have_the_group_rebalance_and_nothing_repeats(team: Team) {
    let topic = team.backlog(2).await;
    let mut leader = team.join(&topic);
    settle(&mut [&mut leader], &[2]).await;
    let mut follower = team.join(&topic);
    let mut members = [&mut leader, &mut follower];
    settle(&mut members, &[1, 1]).await;

    // A coordinator ignores a follower's join if that is the same as its last, so it asks twice.
    for asker in [0, 1, 1] {
        let before = generation(members[asker]);
        members[asker].enforce_rebalance("the test says so").unwrap();
        patiently("the next generation", async {
            while members.iter().any(|member| generation(member) <= before) {
                poll_for(&mut members, Duration::from_millis(10)).await;
            }
        })
        .await;
        settle(&mut members, &[1, 1]).await;
    }
    team.read_to(&mut members, &topic, DEPTH).await;
    assert_eq!(team.repeats(), 0);
}

/// Gives everything to the member with the highest bid.
struct Auction {
    bid: Arc<AtomicU8>,
    is_cooperative: bool,
}

impl Assignor for Auction {
    fn name(&self) -> &str {
        "auction"
    }

    fn is_cooperative(&self) -> bool {
        self.is_cooperative
    }

    fn user_data(&self, _: &Standing) -> Option<Vec<u8>> {
        Some(vec![self.bid.load(Relaxed)])
    }

    fn assign(&self, group: &Group) -> Assignment {
        let winner = group.members().iter().max_by_key(|member| member.user_data()).unwrap();
        let mut assignment = Assignment::new();
        for (topic, count) in group.partition_counts() {
            assignment.give(winner.id(), (0..count).map(|number| (topic, number)));
        }
        assignment
    }
}

async fn an_assignor_acts_on_new_data(team: Team) {
    let topic = team.empty_topic(2).await;
    let bids = [2, 1].map(|bid| Arc::new(AtomicU8::new(bid)));
    let [mut first, mut second] = bids.clone().map(|bid| {
        let auction = Auction { bid, is_cooperative: team.protocol == Protocol::Cooperative };
        team.enrol(team.bare_builder().assignor(auction).subscribe([&topic.name]).unwrap())
    });
    patiently("both to join", async {
        while first.group_member().is_none() || second.group_member().is_none() {
            poll_for(&mut [&mut first, &mut second], Duration::from_millis(10)).await;
        }
    })
    .await;
    settle(&mut [&mut first, &mut second], &[2, 0]).await;

    bids[1].store(3, Relaxed);
    second.consumer.handle().enforce_rebalance("a higher bid").unwrap();
    settle(&mut [&mut first, &mut second], &[0, 2]).await;
}

async fn nothing_happens_but_a_warning(team: Team) {
    let topic = team.empty_topic(1).await;
    let mut member = team.join(&topic);
    settle(&mut [&mut member], &[1]).await;

    member.enforce_rebalance("in vain").unwrap();
    poll_for(&mut [&mut member], Duration::from_millis(300)).await;
    assert_eq!((member.assignment(), &member.revoked[..]), (topic.partitions(), &[][..]));
    assert!(!logged_lines_with("enforce_rebalance does nothing").is_empty());
}
