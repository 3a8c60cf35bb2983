//! Administration while the cluster changes or loses answers.

use gracchus::admin::{Admin, NewTopic, OffsetSpec};
use test_support::embedded::*;

async fn admin(world: &World) -> Admin {
    world.client().connect().await.unwrap().admin()
}

#[test]
fn a_creation_whose_reply_was_lost_says_that_it_may_have_worked() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        world.inject(Fault::on(Api::CreateTopics).times(1).lose_reply());
        let results = admin.create_topics([NewTopic::new("fresh").partitions(2)]).await;
        assert!(results.all().unwrap_err().may_be_written());
        assert!(world.topics().iter().any(|name| name == "fresh"));

        let results = admin.create_topics([NewTopic::new("fresh").partitions(2)]).await;
        assert!(!results.all().unwrap_err().may_be_written());
    });
}

#[test]
fn calls_follow_a_controller_a_leader_and_a_coordinator_that_have_moved() {
    simulate(async || {
        let world = World::new(3, 1, 100);
        let admin = admin(&world).await;
        let faults = [
            (Api::CreateTopics, codes::NOT_CONTROLLER),
            (Api::DeleteRecords, codes::NOT_LEADER_OR_FOLLOWER),
            (Api::OffsetCommit, codes::NOT_COORDINATOR),
        ]
        .map(|(api, code)| world.inject(Fault::on(api).times(2).error(code)));
        world.stop_broker(1);

        assert!(admin.create_topics([NewTopic::new("fresh").partitions(1)]).await["fresh"].is_ok());
        let starts = admin.delete_records([((TOPIC, 0), 40)]).await;
        assert_eq!(starts.all().unwrap().into_values().collect::<Vec<_>>(), [40]);
        let plan = admin.plan_reset(GROUP, [((TOPIC, 0), OffsetSpec::Earliest)]).await.unwrap();
        assert!(admin.execute_reset(&plan).await.unwrap().values().all(Result::is_ok));
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(40));
        assert_eq!(faults.map(|fault| fault.hits()), [2; 3]);
    });
}

#[test]
fn a_long_list_goes_on_while_it_succeeds_and_gives_up_once_when_it_does_not() {
    simulate(async || {
        let (world, limit) = (World::new(1, 1, 0), seconds(10));
        let admin = world.client().api_timeout(limit).connect().await.unwrap().admin();
        let names = || (0..12_000).map(|number| format!("topic-{number}"));

        world.inject(Fault::on(Api::CreateTopics).delay(limit / 2));
        let started = Instant::now();
        let created = admin.create_topics(names().map(NewTopic::new)).await;
        assert_eq!(created.all().unwrap().len(), 12_000);
        assert!(started.elapsed() > 5 * limit);

        world.inject(Fault::on(Api::DeleteTopics).hang());
        let started = Instant::now();
        let results = admin.delete_topics(names()).await;
        assert!(
            results
                .values()
                .all(|result| result.as_ref().is_err_and(gracchus::Error::is_retriable))
        );
        assert_eq!(started.elapsed(), limit);
    });
}

#[test]
fn a_live_group_is_refused_with_a_kind_of_its_own() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let client = world.client().connect().await.unwrap();
        let mut member = client.consumer().group(GROUP).subscribe([TOPIC]).unwrap();
        assert!(matches!(member.poll().await.unwrap(), Event::Assigned(_)));
        let altered = client.admin().alter_group_offsets(GROUP, [((TOPIC, 0), 3)]).await;
        assert_eq!(altered.unwrap_err().kind(), ErrorKind::GroupInUse);
        let deleted = client.admin().delete_groups([GROUP]).await;
        assert_eq!(deleted.all().unwrap_err().kind(), ErrorKind::GroupInUse);
    });
}

#[test]
fn offsets_of_many_partitions_take_few_requests_and_fail_one_by_one() {
    simulate(async || {
        let world = World::new(3, 90, 10);
        let admin = admin(&world).await;
        world.remove_leader(TOPIC, 7);
        let mut places = Vec::from_iter(world.partitions().map(|at| (at, OffsetSpec::Offset(99))));
        places.extend([((TOPIC, 90), OffsetSpec::Latest), (("not legal", 0), OffsetSpec::Latest)]);
        let offsets = admin.list_offsets(places).await;
        let failures = offsets.values().filter_map(|offset| Some(offset.as_ref().err()?.kind()));
        assert_eq!(
            Vec::from_iter(failures),
            [ErrorKind::Usage, ErrorKind::Timeout, ErrorKind::UnknownPartition]
        );
        assert_eq!(offsets.values().filter(|offset| matches!(offset, Ok(10))).count(), 89);
        assert_eq!(world.sent(Api::ListOffsets).len(), 2 * 3);

        world.clear_requests();
        admin.delete_records(world.partitions().skip(8).map(|at| (at, 1))).await.all().unwrap();
        assert_eq!(world.sent(Api::Metadata).len(), 1);
    });
}
