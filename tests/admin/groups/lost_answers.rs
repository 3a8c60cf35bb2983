//! What each change to a group comes to when its answer is lost, or it is refused.

use gracchus::GroupProtocol;
use gracchus::admin::Admin;
use test_support::embedded::*;
use test_support::kafka::assert_mentions;

use super::{admin_of, joined};

/// It leaves time for others to act between a lost answer and the next attempt.
async fn slow_to_retry(world: &World) -> Admin {
    world.client().retry_backoff(seconds(20), seconds(20)).connect().await.unwrap().admin()
}

#[test]
fn a_group_that_an_unanswered_attempt_deleted_counts_as_deleted() {
    simulate(async || {
        let world = World::new(3, 1, 10);
        world.set_committed(GROUP, TOPIC, 0, 5);
        let admin = admin_of(&world).await;
        world.inject(Fault::on(Api::DeleteGroups).times(1).lose_reply());
        admin.delete_groups([GROUP]).await.all().unwrap();
        assert_eq!(
            (world.sent(Api::DeleteGroups).len(), world.committed(GROUP, TOPIC, 0)),
            (2, None)
        );

        let again = admin.delete_groups([GROUP]).await.all().unwrap_err();
        assert_eq!((again.kind(), again.may_be_written()), (ErrorKind::UnknownGroup, false));
    });
}

#[test]
fn offsets_count_as_deleted_even_if_their_group_has_gone_with_them() {
    simulate(async || {
        let world = World::new(3, 1, 10);
        world.set_committed(GROUP, TOPIC, 0, 5);
        let admin = slow_to_retry(&world).await;
        world.inject(Fault::on(Api::OffsetDelete).times(1).lose_reply());
        let (deleted, ()) = tokio::join!(admin.delete_group_offsets(GROUP, [(TOPIC, 0)]), async {
            sleep(seconds(1)).await;
            assert_eq!(world.committed(GROUP, TOPIC, 0), None);
            // Kafka forgets an empty group without offsets at a time of its own.
            admin_of(&world).await.delete_groups([GROUP]).await.all().unwrap();
        });
        deleted.unwrap().all().unwrap();
        assert_eq!(world.sent(Api::OffsetDelete).len(), 2);

        let again = admin.delete_group_offsets(GROUP, [(TOPIC, 0)]).await.unwrap().all();
        assert_eq!(again.unwrap_err().kind(), ErrorKind::UnknownGroup);
    });
}

#[test]
fn a_shift_is_applied_once_however_often_it_is_sent() {
    simulate(async || {
        let world = World::new(3, 1, 100);
        world.set_committed(GROUP, TOPIC, 0, 50);
        let admin = admin_of(&world).await;
        let plan = admin.plan_shift(GROUP, [((TOPIC, 0), -10)]).await.unwrap();
        world.inject(Fault::on(Api::OffsetCommit).times(1).lose_reply());
        for _ in 0..2 {
            admin.execute_reset(&plan).await.unwrap().all().unwrap();
        }
        assert_eq!(world.sent(Api::OffsetCommit).len(), 3);
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(40));
    });
}

#[test]
fn a_member_that_joins_after_an_unanswered_commit_keeps_its_own_offsets() {
    simulate(async || {
        let world = World::new(3, 1, 100);
        let admin = slow_to_retry(&world).await;
        world.inject(Fault::on(Api::OffsetCommit).times(1).lose_reply());
        let (altered, _member) =
            tokio::join!(admin.alter_group_offsets(GROUP, [((TOPIC, 0), 7)]), async {
                sleep(seconds(1)).await;
                assert_eq!(world.committed(GROUP, TOPIC, 0), Some(7));
                let builder = world.client().connect().await.unwrap().consumer().auto_commit(false);
                let member = joined(builder.group(GROUP), TOPIC).await;
                member.commit_offsets([((TOPIC, 0), 30)]).await.unwrap();
                member
            });
        assert!(altered.unwrap().all().unwrap_err().may_be_written());
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(30));
    });
}

#[test]
fn a_repeated_removal_spares_the_process_that_has_taken_over_the_instance_id() {
    simulate_each(
        [GroupProtocol::Classic, GroupProtocol::Consumer].into_iter(),
        async |protocol| {
            let world = World::new(3, 1, 0);
            let client = world.client().connect().await.unwrap();
            let builder =
                || client.consumer().group(GROUP).group_protocol(protocol).instance_id("one");
            joined(builder(), TOPIC).await.close().await.unwrap();
            let slow = world.client().retry_backoff(seconds(20), seconds(20));
            let admin = slow.connect().await.unwrap().admin();
            world.inject(Fault::on(Api::LeaveGroup).times(1).lose_reply());
            let (removed, _successor) =
                tokio::join!(admin.remove_group_members(GROUP, ["one"]), async {
                    sleep(seconds(1)).await;
                    assert!(world.members(GROUP).is_empty());
                    joined(builder(), TOPIC).await
                });
            removed.unwrap().all().unwrap();
            assert_eq!((world.sent(Api::LeaveGroup).len(), world.members(GROUP).len()), (2, 1));
        },
    );
}

#[test]
fn a_removal_that_is_not_allowed_or_too_new_for_the_broker_says_so() {
    let cases = [
        (Versions::Latest, ErrorKind::Authorization, "ACLs"),
        (Versions::Kafka21, ErrorKind::Unsupported, "Kafka 2.4"),
    ];
    simulate_each(cases.into_iter(), async |(versions, kind, phrase)| {
        let world = World::speaking(versions, 1, 1, 0);
        let client = world.client().connect().await.unwrap();
        let _member = joined(client.consumer().group(GROUP), TOPIC).await;
        world.inject(Fault::on(Api::LeaveGroup).error(codes::GROUP_AUTHORIZATION_FAILED));
        let refused =
            client.admin().remove_all_group_members(GROUP).await.unwrap().all().unwrap_err();
        assert_eq!((refused.kind(), refused.may_be_written()), (kind, false));
        assert_mentions(&refused, phrase);
    });
}
