//! Clusters that lack share groups, or have only their first version. The embedded broker plays them.

use gracchus::share::{ShareConsumer, Verdict};
use test_support::embedded::*;
use test_support::kafka::assert_mentions;
use test_support::share::*;

use super::{assert_lock_lost, settle};

#[test]
fn a_cluster_without_share_groups_says_how_to_turn_them_on() {
    simulate(async || {
        let (too_old, turned_off) = (
            World::speaking(Versions::Kafka21, 1, 1, 1),
            World::speaking(Versions::Kafka41, 1, 1, 1),
        );
        turned_off.set_share_version(0);
        for world in [too_old, turned_off] {
            let mut member = member_of(&world).await;
            let error = next_share_error(&mut member).await;
            assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::Unsupported, true), "{error}");
            for advice in ["share groups", "Kafka 4.1", "features upgrade share.version=1"] {
                assert_mentions(&error, advice);
            }
            assert!(!member.health().is_alive());
            member.close().await.unwrap();
        }
    });
}

#[test]
fn kafka_4_1_gives_whole_batches_and_renews_nothing() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka41, 1, 1, 3);
        world.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
        let mut member = member_of(&world).await;
        let first = next_job(&mut member).await;
        assert_eq!(member.metrics().locked(), 3);
        settle(first, Verdict::Accept).await.unwrap();

        let second = next_job(&mut member).await;
        assert_lock_lost(&second.lock().lost().await);
        assert_eq!((member.metrics().renewals(), member.metrics().errors()), (0, 0));
        let again = next_jobs(&mut member, 2).await;
        assert_eq!(Vec::from_iter(again.iter().map(delivery)), [(1, 2), (2, 2)]);
    });
}

async fn member_of(world: &World) -> ShareConsumer {
    world.client().connect().await.unwrap().share_consumer(GROUP).subscribe([TOPIC]).unwrap()
}
