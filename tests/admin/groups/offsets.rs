//! The offsets and the lag of many groups, and shifting offsets.

use std::collections::BTreeMap;

use gracchus::admin::{GroupOffsetsQuery, ResetPlan};
use gracchus::{CommittedOffset, TopicPartition};
use test_support::embedded::*;
use test_support::kafka::{Backend, assert_mentions, next_batch};

use super::{admin_of, joined};

scenarios!(
    chosen_partitions_are_read_and_bad_queries_fail_alone,
    a_shift_stops_at_the_ends_of_the_log
);

fn numbers(commits: &BTreeMap<TopicPartition, CommittedOffset>) -> Vec<(i32, i64)> {
    commits.iter().map(|(at, commit)| (at.partition(), commit.offset())).collect()
}

async fn chosen_partitions_are_read_and_bad_queries_fail_alone(kafka: Backend) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(4).await);
    let groups = Vec::from_iter((0..5).map(|_| kafka.unique_group()));
    for group in &groups {
        let offsets = [0, 1, 2].map(|at| (topic.partition(at), i64::from(at) + 10));
        admin.alter_group_offsets(group, offsets).await.unwrap().all().unwrap();
    }
    let query = |group: usize, partitions: &[i32]| {
        GroupOffsetsQuery::new(&groups[group])
            .partitions(partitions.iter().map(|at| topic.partition(*at)))
    };
    let absent = kafka.unique_group();
    let queries = [
        query(0, &[1, 3]),
        query(1, &[0]),
        query(1, &[2]),
        query(2, &[0]),
        (&groups[2]).into(),
        query(3, &[]),
        query(4, &[-1]),
        (&absent).into(),
        "".into(),
    ];
    let read = admin.offsets_of_groups(queries).await;
    let of = |group: &str| read[group].as_ref().map(numbers).map_err(|error| error.kind());
    assert_eq!(of(&groups[0]), Ok(vec![(1, 11)]));
    assert_eq!(of(&groups[1]), Ok(vec![(0, 10), (2, 12)]));
    assert_eq!(of(&groups[2]), Ok(vec![(0, 10), (1, 11), (2, 12)]));
    assert_eq!([of(&groups[3]), of(&absent)], [Ok(vec![]), Ok(vec![])]);
    assert_eq!([of(&groups[4]), of("")], [Err(ErrorKind::Usage), Err(ErrorKind::Usage)]);
}

async fn a_shift_stops_at_the_ends_of_the_log(kafka: Backend) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let topic = kafka.empty_topic(2).await;
    let at = topic.partition(0);
    kafka.produce_sequence(&topic, 0..20).await;
    kafka.delete_records(&at, 4).await;
    kafka.commit(&group, &at, 10).await;
    let new = |plan: &ResetPlan| plan.changes()[&at].new_offset();
    for (distance, expected) in [(-7, 4), (i64::MIN, 4), (i64::MAX, 20), (3, 13)] {
        assert_eq!(new(&admin.plan_shift(&group, [(&at, distance)]).await.unwrap()), expected);
    }
    let refused = admin.plan_shift(&group, [(topic.partition(1), 1)]).await.unwrap_err();
    assert_mentions(&refused, "no committed offset to shift");
    let plan = admin.plan_shift(&group, [(&at, -2)]).await.unwrap();
    admin.execute_reset(&plan).await.unwrap().all().unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(8), None]);
}

/// Each group has committed its own number in every partition.
fn many_groups(world: &World, count: i64) -> Vec<String> {
    let group = |number| {
        let group = format!("group-{number:03}");
        world.partitions().for_each(|(topic, at)| world.set_committed(&group, topic, at, number));
        group
    };
    (0..count).map(group).collect()
}

async fn assert_lags(admin: gracchus::admin::Admin, groups: Vec<String>) {
    let count = groups.len();
    // Spawning shows that the call is `Send`.
    let lags = tokio::spawn(async move { admin.lag_of_groups(&groups).await }).await.unwrap();
    assert_eq!(lags.len(), count);
    for (number, lags) in (0..).zip(lags.all().unwrap().into_values()) {
        assert!(lags.all().unwrap().values().map(|lag| lag.lag()).eq([400 - number; 6]));
    }
}

#[test]
fn the_lag_of_300_groups_takes_requests_by_the_broker() {
    simulate(async || {
        let world = World::new(3, 6, 400);
        let (groups, admin) = (many_groups(&world, 300), admin_of(&world).await);
        world.clear_requests();
        assert_lags(admin, groups).await;
        let apis = [Api::FindCoordinator, Api::OffsetFetch, Api::Metadata, Api::ListOffsets];
        assert_eq!(apis.map(|api| world.sent(api).len()), [1, 3, 1, 3]);
        // The two brokers that are new to the client are asked for their versions and their cluster.
        assert_eq!(world.requests().len(), 8 + 2 * 2);
        let ends = world.sent(Api::ListOffsets).into_iter().map(|it| it.partitions().len());
        assert_eq!(ends.sum::<usize>(), 6);
    });
}

#[test]
fn an_old_broker_is_asked_for_one_group_at_a_time_and_never_for_stable_offsets() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 3, 6, 400);
        let (groups, admin) = (many_groups(&world, 300), admin_of(&world).await);
        assert_lags(admin.clone(), groups.clone()).await;
        assert_eq!([Api::OffsetFetch, Api::ListOffsets].map(|api| world.sent(api).len()), [300, 3]);
        let stable = groups[..9].iter().map(|group| GroupOffsetsQuery::new(group).require_stable());
        for (_, refused) in admin.offsets_of_groups(stable).await {
            assert_eq!(refused.as_ref().unwrap_err().kind(), ErrorKind::Unsupported);
            assert_mentions(&refused.unwrap_err(), "Kafka 2.5");
        }
    });
}

#[test]
fn a_moved_coordinator_is_followed_and_a_partition_without_a_leader_fails_alone() {
    simulate(async || {
        let world = World::new(3, 6, 400);
        let (groups, admin) = (many_groups(&world, 30), admin_of(&world).await);
        assert_lags(admin.clone(), groups.clone()).await;
        world.move_coordinator(&groups[0], world.coordinator(&groups[0]) % 3 + 1);
        world.remove_leader(TOPIC, 2);
        for lags in admin.lag_of_groups(&groups).await.all().unwrap().values() {
            assert!(lags.values().map(Result::is_ok).eq([true, true, false, true, true, true]));
        }

        let denial = Fault::on(Api::OffsetFetch).broker(1);
        world.inject(denial.top_level_error(codes::GROUP_AUTHORIZATION_FAILED));
        for (group, offsets) in admin.offsets_of_groups(&groups).await {
            let expected = (world.coordinator(&group) == 1).then_some(ErrorKind::Authorization);
            assert_eq!(offsets.err().map(|error| error.kind()), expected);
        }
    });
}

#[test]
fn only_a_query_for_stable_offsets_waits_for_a_transaction() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let client = world.client().connect().await.unwrap();
        ["idle", "other", GROUP].iter().for_each(|group| world.set_committed(group, TOPIC, 0, 1));
        let mut member = joined(client.consumer().group(GROUP).auto_commit(false), TOPIC).await;
        next_batch(&mut member, 5).await;
        let producer = client.producer().build_transactional("copier").await.unwrap();
        producer.begin_transaction().unwrap();
        producer.send_offsets(&member.consumed().unwrap()).await.unwrap();

        let admin = client.admin().timeout(seconds(2));
        let stable = |group| GroupOffsetsQuery::new(group).require_stable();
        let plain = admin.offsets_of_groups([GROUP.into(), "other".into(), stable("idle")]).await;
        assert_eq!(numbers(&plain.all().unwrap()[GROUP]), [(0, 1)]);
        for queries in [vec![stable(GROUP)], vec![stable(GROUP), stable("idle")]] {
            let read = admin.offsets_of_groups(queries).await;
            assert!(read.iter().all(|(group, offsets)| offsets.is_ok() == (group != GROUP)));
            assert_eq!(read.all().unwrap_err().code(), Some(codes::UNSTABLE_OFFSET_COMMIT));
        }
    });
}
