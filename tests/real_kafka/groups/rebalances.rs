use std::time::Duration;

use gracchus::assignor::{Assignment, Assignor, Group, Standing};
use gracchus::{ErrorKind, Event};
use test_support::kafka::*;
use test_support::team::on_backend::*;

under_each_protocol!(
    members_come_and_go_with_no_repeat_and_no_gap,
    members_that_ignore_events_see_no_repeat_and_no_gap,
    a_commit_during_revoking_is_where_the_next_owner_starts,
    a_seek_on_assigned_decides_the_first_record,
    only_an_eager_member_gives_up_what_it_gets_back,
    metrics_count_rebalances_commits_and_lag,
);
scenarios!(an_assignor_of_the_application_decides_with_the_members_data);

async fn come_and_go(team: Team, ignores_events: bool) {
    let topic = team.backlog(6).await;
    let join = || {
        let mut member = team.join(&topic);
        member.ignores_events = ignores_events;
        member
    };
    let mut first = join();
    team.read_to(&mut [&mut first], &topic, 1).await;
    let mut second = join();
    settle(&mut [&mut first, &mut second], &[3, 3]).await;
    let mut third = join();
    settle(&mut [&mut first, &mut second, &mut third], &[2, 2, 2]).await;
    poll_for(&mut [&mut first, &mut second, &mut third], Duration::from_millis(100)).await;

    first.close().await.unwrap();
    settle(&mut [&mut second, &mut third], &[3, 3]).await;
    third.close().await.unwrap();
    team.read_to(&mut [&mut second], &topic, DEPTH).await;
    second.close().await.unwrap();
    team.assert_progress_is_committed(&topic).await;
}

async fn members_come_and_go_with_no_repeat_and_no_gap(team: Team) {
    come_and_go(team, false).await;
}

async fn members_that_ignore_events_see_no_repeat_and_no_gap(team: Team) {
    come_and_go(team, true).await;
}

async fn a_commit_during_revoking_is_where_the_next_owner_starts(team: Team) {
    let topic = team.backlog(2).await;
    let mut first = team.enrol(team.builder().auto_commit(false).subscribe([&topic.name]).unwrap());
    first.commits_on_revoking = true;
    team.read_to(&mut [&mut first], &topic, 1).await;

    let mut second = team.join(&topic);
    settle(&mut [&mut first, &mut second], &[1, 1]).await;
    let too_late = first.commit_offsets([(second.owned.first().unwrap(), 0)]).await;
    assert_eq!(too_late.unwrap_err().kind(), ErrorKind::NotOwner);
    team.read_to(&mut [&mut first, &mut second], &topic, DEPTH).await;
}

async fn a_seek_on_assigned_decides_the_first_record(team: Team) {
    let topic = team.short_backlog(2).await;
    let mut consumer = team.builder().subscribe([&topic.name]).unwrap();
    eventually("records to be fetched", async || consumer.metrics().fetched_bytes() > 0).await;

    let assigned = poll_until(&mut consumer, "an assignment", |outcome| match outcome {
        Ok(Event::Assigned(partitions)) => Some(partitions.clone()),
        _ => None,
    });
    for partition in assigned.await {
        consumer.seek(partition, 123).unwrap();
    }
    assert_reads_all(&mut consumer, &topic, 123..SHORT_BACKLOG).await;
}

async fn only_an_eager_member_gives_up_what_it_gets_back(team: Team) {
    let topic = team.empty_topic(4).await;
    let mut first = team.join(&topic);
    settle(&mut [&mut first], &[4]).await;
    first.pause(topic.partitions()).unwrap();

    let mut second = team.join(&topic);
    settle(&mut [&mut first, &mut second], &[2, 2]).await;
    if team.protocol == Protocol::Eager {
        assert_eq!((first.paused(), first.revoked), (vec![], topic.partitions()));
    } else {
        assert_eq!((first.assignment(), second.assignment()), (first.paused(), first.revoked));
    }
}

async fn metrics_count_rebalances_commits_and_lag(team: Team) {
    let topic = team.short_backlog(1).await;
    let mut consumer = team.builder().subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..100).await;
    consumer.commit().await.unwrap();
    consumer.commit_offsets([(topic.partition(1), 5)]).await.unwrap_err();

    let metrics = consumer.metrics();
    assert_eq!((metrics.records(), metrics.commits(), metrics.commit_failures()), (100, 1, 1));
    assert_eq!(metrics.lag(), &[(topic.partition(0), SHORT_BACKLOG - 100)].into());
    assert_eq!(metrics.rebalances(), 1);
}

/// Gives everything to the member that bids most.
struct Auction {
    bid: u8,
}

impl Assignor for Auction {
    fn name(&self) -> &str {
        "auction"
    }

    fn user_data(&self, _: &Standing) -> Option<Vec<u8>> {
        Some(vec![self.bid])
    }

    fn assign(&self, group: &Group) -> Assignment {
        let winner = group.members().iter().max_by_key(|member| member.user_data()).unwrap();
        let mut assignment = Assignment::new();
        for (topic, count) in group.partition_counts() {
            assignment.give(winner.id(), (0..count).map(|partition| (topic, partition)));
        }
        assignment
    }
}

async fn an_assignor_of_the_application_decides_with_the_members_data(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Eager).await;
    let topic = team.short_backlog(3).await;
    let bidding = |bid| {
        team.enrol(team.bare_builder().assignor(Auction { bid }).subscribe([&topic.name]).unwrap())
    };
    let mut low = bidding(1);
    settle(&mut [&mut low], &[3]).await;
    let mut high = bidding(2);
    settle(&mut [&mut low, &mut high], &[0, 3]).await;
    team.read_to(&mut [&mut low, &mut high], &topic, SHORT_BACKLOG).await;
}
