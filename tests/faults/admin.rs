//! Administration while the cluster changes or loses answers.

use gracchus::admin::{Admin, NewTopic, OffsetSpec};

use crate::support::*;

async fn admin(world: &World) -> Admin {
    world.client().connect().await.unwrap().admin()
}

#[test]
fn a_creation_whose_reply_was_lost_says_that_it_may_have_worked() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        world.inject(Fault::on(Api::CreateTopics).times(1).lose_reply());
        let mut results = admin.create_topics([NewTopic::new("fresh").partitions(2)]).await;
        assert!(results.remove("fresh").unwrap().unwrap_err().may_be_written());
        assert!(world.topics().iter().any(|name| name == "fresh"));

        let mut results = admin.create_topics([NewTopic::new("fresh").partitions(2)]).await;
        assert!(!results.remove("fresh").unwrap().unwrap_err().may_be_written());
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
        assert_eq!(starts.into_values().map(Result::unwrap).collect::<Vec<_>>(), [40]);
        let plan = admin.plan_reset(GROUP, [((TOPIC, 0), OffsetSpec::Earliest)]).await.unwrap();
        assert!(admin.execute_reset(&plan).await.unwrap().values().all(Result::is_ok));
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(40));
        assert_eq!(faults.map(|fault| fault.hits()), [2; 3]);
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
        let mut deleted = client.admin().delete_groups([GROUP]).await;
        assert_eq!(deleted.remove(GROUP).unwrap().unwrap_err().kind(), ErrorKind::GroupInUse);
    });
}
