use std::collections::BTreeSet;

use gracchus::{ErrorKind, SubscriptionType};
use test_support::kafka::*;
use test_support::team::on_backend::*;

under_each_protocol!(
    subscribing_again_swaps_topics_and_keeps_the_place_in_each,
    unsubscribing_hands_over_after_the_queued_commits,
    a_former_member_can_assign_and_commit_at_once,
    a_former_member_can_subscribe_anew,
    a_pattern_matches_whole_names_now_and_later,
    a_topic_that_appears_after_an_empty_assignment_is_read,
    partitions_added_to_a_topic_of_the_second_member_are_assigned,
);
scenarios!(a_broker_pattern_matches_whole_names_and_can_be_replaced);

async fn subscribing_again_swaps_topics_and_keeps_the_place_in_each(team: Team) {
    let (first, second) = (team.short_backlog(1).await, team.short_backlog(2).await);
    let mut member = team.join(&first);
    team.read_to(&mut [&mut member], &first, 1).await;
    let left_at = team.progress(&first);

    member.subscribe([&second.name]).unwrap();
    team.read_to(&mut [&mut member], &second, SHORT_BACKLOG).await;
    assert_eq!((member.assignment(), &member.revoked), (second.partitions(), &first.partitions()));
    assert_eq!(team.progress(&first), left_at);

    member.subscribe([&first.name, &second.name]).unwrap();
    team.read_to(&mut [&mut member], &first, SHORT_BACKLOG).await;
}

async fn unsubscribing_hands_over_after_the_queued_commits(team: Team) {
    let topic = team.short_backlog(2).await;
    let mut leaver = team.join(&topic);
    team.read_to(&mut [&mut leaver], &topic, 1).await;

    let commit = leaver.commit();
    leaver.unsubscribe();
    assert_eq!(leaver.assignment(), []);
    assert_eq!(leaver.state().subscription_type(), SubscriptionType::None);
    assert_eq!(leaver.consumer.poll().await.unwrap_err().kind(), ErrorKind::Usage);
    team.read_to(&mut [&mut team.join(&topic)], &topic, SHORT_BACKLOG).await;
    commit.await.unwrap();
    assert_eq!(leaver.group_member(), None);
}

async fn a_former_member_can_assign_and_commit_at_once(team: Team) {
    let topic = team.short_backlog(1).await;
    let mut consumer = team.builder().subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..10).await;

    consumer.unsubscribe();
    consumer.assign(topic.partitions()).unwrap();
    consumer.commit_offsets([(topic.partition(0), 7)]).await.unwrap();
    consumer.seek(topic.partition(0), 7).unwrap();
    assert_reads_all(&mut consumer, &topic, 7..SHORT_BACKLOG).await;
}

async fn a_former_member_can_subscribe_anew(team: Team) {
    let topic = team.short_backlog(1).await;
    let mut consumer = team.builder().subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..10).await;
    drop(consumer.commit());
    assert_reads_all(&mut consumer, &topic, 10..20).await;

    consumer.unsubscribe();
    consumer.subscribe_pattern(&topic.name).unwrap();
    assert_reads_all(&mut consumer, &topic, 10..SHORT_BACKLOG).await;
}

async fn filled(team: &Team, stem: &str, ending: &str) -> Topic {
    let topic = Topic { name: format!("{stem}-{ending}"), partition_count: 1 };
    team.create_topic(&topic).await;
    team.produce_sequence(&topic, 0..SHORT_BACKLOG).await;
    topic
}

async fn a_pattern_matches_whole_names_now_and_later(team: Team) {
    let stem = team.unique_topic(1).name;
    let early = filled(&team, &stem, "1").await;
    filled(&team, &stem, "1-retries").await;
    let pattern = format!("{stem}-[0-9]|__consumer_offsets");
    let mut member = team.enrol(team.builder().subscribe_pattern(pattern).unwrap());
    team.read_to(&mut [&mut member], &early, 1).await;

    let late = filled(&team, &stem, "2").await;
    team.read_to(&mut [&mut member], &late, SHORT_BACKLOG).await;
    team.read_to(&mut [&mut member], &early, SHORT_BACKLOG).await;
    assert_eq!(member.assignment(), [early.partition(0), late.partition(0)]);
}

async fn a_broker_pattern_matches_whole_names_and_can_be_replaced(kafka: Backend) {
    let (stem, team) = (kafka.unique_topic(1).name, Team::on(kafka, Protocol::Kip848));
    let team = team.await;
    let (short, long) = (filled(&team, &stem, "1").await, filled(&team, &stem, "1-retries").await);
    let consumer = team.builder().subscribe_broker_pattern(format!("{stem}-[0-9]"));
    let mut member = team.enrol(consumer.unwrap());
    team.read_to(&mut [&mut member], &short, SHORT_BACKLOG).await;
    assert_eq!(member.assignment(), short.partitions());

    member.subscribe_broker_pattern(format!("{stem}-.*-retries")).unwrap();
    team.read_to(&mut [&mut member], &long, SHORT_BACKLOG).await;
    settle(&mut [&mut member], &[1]).await;
    assert_eq!(member.owned, BTreeSet::from([long.partition(0)]));
}

async fn a_topic_that_appears_after_an_empty_assignment_is_read(team: Team) {
    let topic = team.unique_topic(2);
    // With the default metadata age, only a search for the missing topic finds it in time.
    let team = team.with_default_metadata_age().await;
    let mut member = team.join(&topic);
    eventually("an empty assignment", async || member.group_member().is_some()).await;

    team.create_topic(&topic).await;
    team.produce_sequence(&topic, 0..SHORT_BACKLOG).await;
    team.read_to(&mut [&mut member], &topic, SHORT_BACKLOG).await;
}

async fn partitions_added_to_a_topic_of_the_second_member_are_assigned(team: Team) {
    let (steady, mut growing) = (team.empty_topic(1).await, team.empty_topic(1).await);
    let mut leader = team.join(&steady);
    settle(&mut [&mut leader], &[1]).await;
    let mut follower = team.join(&growing);
    settle(&mut [&mut leader, &mut follower], &[1, 1]).await;

    team.add_partitions(&mut growing, 2).await;
    settle(&mut [&mut leader, &mut follower], &[1, 3]).await;
}
