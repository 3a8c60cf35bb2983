//! Managing a cluster that loses answers, is too old, or is asked for nonsense.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gracchus::admin::ElectionType::{Preferred, Unclean};
use gracchus::admin::ReplicationFactorChange::{Allow, Forbid};
use gracchus::admin::{Admin, ElectionOutcome, FeatureUpdate};
use kafka_protocol::messages::ApiVersionsResponse;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

const FIRST: (&str, i32) = (TOPIC, 0);
const FEATURE: &str = "transaction.version";

async fn admin(world: &World) -> Admin {
    world.client().connect().await.unwrap().admin()
}

#[test]
fn changes_whose_replies_were_lost_succeed() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        let lose = |api| world.inject(Fault::on(api).times(1).lose_reply());
        admin.reassign_partitions([(FIRST, [1, 2])], Allow).await.all().unwrap();
        world.move_leader(TOPIC, 0, 2);
        world.stop_broker(3);

        lose(Api::ElectLeaders);
        let elected = admin.elect_leaders(Preferred, [FIRST]).await.all().unwrap();
        assert_eq!(elected[&FIRST.into()], ElectionOutcome::NotNeeded);
        assert_eq!(world.leader(TOPIC, 0), Some(1));

        lose(Api::AlterPartitionReassignments);
        admin.reassign_partitions([(FIRST, [1, 3])], Forbid).await.all().unwrap();
        assert_eq!(admin.list_reassignments().await.unwrap()[&FIRST.into()].adding_replicas(), [3]);

        lose(Api::AlterPartitionReassignments);
        admin.cancel_reassignments([FIRST]).await.all().unwrap();
        assert!(admin.list_reassignments().await.unwrap().is_empty());
        assert!(!admin.cancel_reassignments([FIRST]).await.all().unwrap_err().may_be_written());

        lose(Api::UpdateFeatures);
        admin.update_features([FeatureUpdate::safe_downgrade(FEATURE, 1)]).await.all().unwrap();
        assert_eq!(admin.describe_features().await.unwrap().finalized()[FEATURE], 1);
        assert_eq!(world.sent(Api::UpdateFeatures).len(), 2);
    });
}

/// Serves UnregisterBroker: the first request times out, and later ones find no such broker.
#[derive(Clone, Default)]
struct SlowToForget(Arc<AtomicUsize>);

const UNREGISTER_BROKER: i16 = 64;

impl GoBetween for SlowToForget {
    fn answer(&mut self, api_key: i16) -> Option<Vec<u8>> {
        (api_key == UNREGISTER_BROKER).then(|| {
            let (timed_out, not_registered) = (7, 102);
            let is_first = self.0.fetch_add(1, Ordering::Relaxed) == 0;
            // Around the code are empty tags, no throttle and no message.
            vec![0, 0, 0, 0, 0, 0, if is_first { timed_out } else { not_registered }, 0, 0]
        })
    }

    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == wire::API_VERSIONS {
            edit(answer, version, |served: &mut ApiVersionsResponse| {
                served.api_keys.push(ApiVersion::default().with_api_key(UNREGISTER_BROKER));
            });
        }
    }
}

#[test]
fn a_broker_that_is_unknown_after_a_timeout_has_been_unregistered() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = relayed(&world, SlowToForget::default()).connect().await.unwrap().admin();
        admin.unregister_brokers([4]).await.all().unwrap();
        assert_eq!(admin.unregister_brokers([4]).await.all().unwrap_err().code(), Some(102));
    });
}

#[test]
fn an_old_cluster_names_the_release_that_is_needed() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 1, 1, 10);
        let admin = admin(&world).await;
        let update = async |admin: &Admin, it| admin.update_features([it]).await.all().unwrap_err();
        for (error, release) in [
            (admin.describe_cluster_with_fenced_brokers().await.unwrap_err(), "4.0"),
            (admin.elect_leaders(Preferred, [FIRST]).await.all().unwrap_err(), "2.2"),
            (admin.elect_all_leaders(Unclean).await.unwrap_err(), "2.4"),
            (admin.reassign_partitions([(FIRST, [1])], Allow).await.all().unwrap_err(), "2.4"),
            (admin.reassign_partitions([(FIRST, [1])], Forbid).await.all().unwrap_err(), "4.1"),
            (admin.list_reassignments().await.unwrap_err(), "2.4"),
            (admin.describe_features().await.unwrap_err(), "2.7"),
            (update(&admin, FeatureUpdate::safe_downgrade(FEATURE, 1)).await, "2.7"),
            (update(&admin, FeatureUpdate::unsafe_downgrade(FEATURE, 1)).await, "3.3"),
            (update(&admin.validate_only(), FeatureUpdate::upgrade(FEATURE, 1)).await, "3.3"),
            (admin.describe_metadata_quorum().await.unwrap_err(), "3.3"),
            (admin.unregister_brokers([4]).await.all().unwrap_err(), "3.3"),
        ] {
            assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Unsupported, false));
            assert!(error.to_string().contains(&format!("Kafka {release}")), "{error}");
        }
        let dirs = admin.describe_log_dirs([1]).await.all().unwrap();
        assert_eq!((dirs[&1][0].replicas().len(), dirs[&1][0].total_bytes()), (1, None));
    });
}

#[test]
fn nonsense_and_changes_that_cannot_be_validated_are_not_sent() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = admin(&world).await;
        let checker = admin.validate_only();
        world.clear_requests();
        let moves =
            [vec![], vec![1, 1], vec![-1]].into_iter().zip(0..).map(|(to, n)| ((TOPIC, n), to));
        let updates =
            [("a", 0), ("b", -1), ("", 1)].map(|(name, n)| FeatureUpdate::upgrade(name, n));
        let mut errors = vec![
            admin.elect_leaders(Preferred, [(TOPIC, -1)]).await.all().unwrap_err(),
            admin.describe_log_dirs([-1]).await.all().unwrap_err(),
            admin.alter_replica_log_dirs([((TOPIC, 0, 1), "")]).await.all().unwrap_err(),
            admin.unregister_brokers([-1]).await.all().unwrap_err(),
            checker.elect_all_leaders(Unclean).await.unwrap_err(),
            checker.reassign_partitions([(FIRST, [1])], Allow).await.all().unwrap_err(),
            checker.cancel_reassignments([FIRST]).await.all().unwrap_err(),
            checker.alter_replica_log_dirs([((TOPIC, 0, 1), "/a")]).await.all().unwrap_err(),
            checker.unregister_brokers([4]).await.all().unwrap_err(),
        ];
        let moved = admin.reassign_partitions(moves, Allow).await.into_map().into_values();
        let updated = admin.update_features(updates).await.into_map().into_values();
        errors.extend(moved.chain(updated).map(Result::unwrap_err));
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::Usage), "{errors:?}");
        assert!(world.requests().is_empty());
    });
}

#[test]
fn many_partitions_take_a_request_for_each_broker_and_any_thread_can_ask() {
    simulate(async || {
        let world = World::new(3, 900, 0);
        let (admin, all) = (admin(&world).await, Vec::from_iter(world.partitions()));
        let calls = tokio::spawn(async move {
            let moves = Vec::from_iter(all.iter().map(|at| (*at, [3, 2, 1])));
            admin.reassign_partitions(moves, Allow).await.all().unwrap();
            admin.describe_reassignments(all.clone()).await.all().unwrap();
            admin.elect_leaders(Preferred, all.clone()).await.all().unwrap();
            let replicas = Vec::from_iter((0..2700).map(|n| (TOPIC, n / 3, n % 3 + 1)));
            let logs = admin.describe_replica_log_dirs(replicas).await.all().unwrap();
            assert_eq!(logs.values().filter(|logs| logs.current().is_some()).count(), 2700);
        });
        calls.await.unwrap();
        let sent = [
            Api::AlterPartitionReassignments,
            Api::ListPartitionReassignments,
            Api::ElectLeaders,
            Api::DescribeLogDirs,
        ];
        assert_eq!(sent.map(|api| world.sent(api).len()), [1, 1, 1, 3]);
    });
}

#[test]
fn an_offline_directory_is_listed_with_its_error() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        world.inject(Fault::on(Api::DescribeLogDirs).broker(2).error(codes::KAFKA_STORAGE_ERROR));
        let dirs = admin(&world).await.describe_log_dirs([1, 2]).await.all().unwrap();
        let errors = [1, 2].map(|id| dirs[&id][0].error().and_then(gracchus::Error::code));
        assert_eq!(errors, [None, Some(codes::KAFKA_STORAGE_ERROR)]);
    });
}

/// It fails to compile if a call's future cannot move between threads.
#[test]
fn the_other_calls_can_be_spawned_too() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = admin(&world).await;
        let calls = tokio::spawn(async move {
            let _ = admin.alter_replica_log_dirs([((TOPIC, 0, 1), "/a")]).await;
            let _ = admin.cancel_reassignments([FIRST]).await;
            let _ = admin.update_features([FeatureUpdate::upgrade(FEATURE, 2)]).await;
            let _ = admin.unregister_brokers([4]).await;
            let _ = admin.describe_log_dirs([1]).await;
            let _ = (admin.elect_all_leaders(Preferred).await, admin.list_reassignments().await);
            let _ = admin.describe_features().await;
            let _ = admin.describe_cluster_with_fenced_brokers().await;
            admin.describe_metadata_quorum().await.unwrap().leader()
        });
        assert_eq!(calls.await.unwrap(), Some(1));
    });
}
