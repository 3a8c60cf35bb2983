//! Share groups on the embedded broker: old brokers, lost answers, refusals and slow news.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gracchus::OffsetResetStrategy::Earliest;
use gracchus::admin::{Admin, OffsetSpec};
use kafka_protocol::messages::{
    ApiKey, DescribeConfigsResponse, DescribeShareGroupOffsetsResponse,
};
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

use super::{assert_refused, progress};
use crate::groups::admin_of;

async fn set_offsets(admin: &Admin, group: &str, world: &World, offset: i64) {
    let offsets = world.partitions().map(|at| (at, offset));
    admin.alter_share_group_offsets(group, offsets).await.unwrap().all().unwrap();
}

#[test]
fn a_cluster_without_share_groups_says_how_to_turn_them_on() {
    simulate_each([Versions::Kafka21, Versions::Latest].into_iter(), async |versions| {
        let world = World::speaking(versions, 1, 1, 0);
        if versions == Versions::Latest {
            world.set_share_version(0);
        }
        let admin = admin_of(&world).await;
        let errors = [
            admin.describe_share_groups([GROUP]).await.all().err(),
            admin.share_group_offsets(GROUP).await.err(),
            admin.alter_share_group_offsets(GROUP, [((TOPIC, 0), 0)]).await.err(),
            admin.delete_share_group_offsets(GROUP, [TOPIC]).await.err(),
            admin.plan_share_group_reset(GROUP, [((TOPIC, 0), OffsetSpec::Latest)]).await.err(),
            admin.set_share_group_start(GROUP, Earliest).await.err(),
        ];
        for error in errors {
            let advice = "brokers features upgrade share.version=1";
            assert_refused(error.map_or(Ok(()), Err), ErrorKind::Unsupported, advice);
        }
        let missing = admin.describe_groups([GROUP]).await.all();
        assert_refused(missing, ErrorKind::UnknownGroup, "there is no group");
    });
}

#[test]
fn kafka_4_1_gives_start_offsets_and_no_lag() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka41, 1, 1, 10);
        let admin = admin_of(&world).await;
        set_offsets(&admin, GROUP, &world, 4).await;
        assert_eq!(progress(&admin, GROUP).await, [(Some(4), None)]);
    });
}

#[test]
fn many_groups_take_one_request_to_each_coordinator() {
    simulate(async || {
        let world = World::new(3, 2, 100);
        let (admin, groups) =
            (admin_of(&world).await, Vec::from_iter((10..70).map(|n| format!("g{n}"))));
        for (offset, group) in (10..).zip(&groups) {
            set_offsets(&admin, group, &world, offset).await;
        }
        world.move_coordinator("g10", world.coordinator("g10") % 3 + 1);
        assert_eq!(admin.describe_share_groups(&groups).await.all().unwrap().len(), 60);
        world.clear_requests();
        let offsets = admin.offsets_of_share_groups(&groups).await.all().unwrap();
        assert_eq!(
            (world.sent(Api::DescribeShareGroupOffsets).len(), world.requests().len()),
            (3, 3)
        );
        let lags = offsets.values().flat_map(|it| it.values().flatten().flat_map(|it| it.lag()));
        assert!(lags.eq((10..70).flat_map(|offset| [100 - offset; 2])));
    });
}

/// So many more answers give an error for partition 1.
#[derive(Clone, Default)]
struct Leaderless(Arc<AtomicUsize>);

impl GoBetween for Leaderless {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        let count = |left: usize| left.checked_sub(1);
        if api_key == ApiKey::DescribeShareGroupOffsets as i16
            && self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count).is_ok()
        {
            edit(answer, version, |it: &mut DescribeShareGroupOffsetsResponse| {
                let last = it.groups[0].topics[0].partitions.last_mut().unwrap();
                (last.error_code, last.start_offset) = (codes::LEADER_NOT_AVAILABLE, 0);
            });
        }
    }
}

#[test]
fn a_partition_with_an_error_is_asked_for_again_and_fails_alone() {
    simulate(async || {
        // This release answers in the version that `kafka-protocol` can edit.
        let (world, errors) = (World::speaking(Versions::Kafka41, 1, 2, 10), Leaderless::default());
        let admin = relayed(&world, errors.clone()).connect().await.unwrap().admin();
        set_offsets(&admin, GROUP, &world, 4).await;
        errors.0.store(3, Ordering::Relaxed);
        assert_eq!(progress(&admin, GROUP).await, [(Some(4), None); 2]);
        assert_eq!(world.sent(Api::DescribeShareGroupOffsets).len(), 4);

        errors.0.store(usize::MAX, Ordering::Relaxed);
        let offsets = admin.share_group_offsets(GROUP).await.unwrap();
        let kinds = offsets.values().map(|it| it.as_ref().err().map(gracchus::Error::kind));
        assert_eq!(Vec::from_iter(kinds), [None, Some(ErrorKind::Timeout)]);
        let plan = admin.plan_share_group_shift(GROUP, [((TOPIC, 0), 1)]).await.unwrap();
        assert_eq!(plan.changes()[&(TOPIC, 0).into()].new_offset(), 5);
    });
}

#[test]
fn a_change_whose_answer_is_lost_is_made_once_and_succeeds() {
    simulate(async || {
        let world = World::new(3, 1, 100);
        let admin = admin_of(&world).await;
        set_offsets(&admin, GROUP, &world, 50).await;
        let apis = [
            Api::AlterShareGroupOffsets,
            Api::DeleteShareGroupOffsets,
            Api::IncrementalAlterConfigs,
        ];
        let faults = apis.map(|api| world.inject(Fault::on(api).times(1).lose_reply()));

        let plan = admin.plan_share_group_shift(GROUP, [((TOPIC, 0), -10)]).await.unwrap();
        admin.execute_reset(&plan).await.unwrap().all().unwrap();
        assert_eq!(world.share_start_offset(GROUP, TOPIC, 0), Some(40));
        admin.delete_share_group_offsets(GROUP, [TOPIC]).await.unwrap().all().unwrap();
        assert_eq!(world.share_start_offset(GROUP, TOPIC, 0), None);
        admin.set_share_group_start(GROUP, Earliest).await.unwrap();
        assert_eq!(faults.map(|fault| fault.hits()), [1; 3]);

        let again = admin.delete_share_group_offsets(GROUP, [TOPIC]).await.unwrap().all();
        assert_refused(again, ErrorKind::UnknownTopic, "no offsets");
    });
}

#[test]
fn a_start_is_set_without_the_right_to_describe_the_group() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = admin_of(&world).await;
        world.inject(Fault::on(Api::ShareGroupDescribe).error(codes::GROUP_AUTHORIZATION_FAILED));
        let described = admin.describe_share_groups([GROUP]).await.all();
        assert_refused(described, ErrorKind::Authorization, "ACLs");
        admin.set_share_group_start(GROUP, Earliest).await.unwrap();
        assert_eq!(world.sent(Api::IncrementalAlterConfigs).len(), 1);
    });
}

/// Until this time, every third answer is that of a broker that has not learnt of any config.
#[derive(Clone)]
struct OneBrokerBehind(Instant, Arc<AtomicUsize>);

impl GoBetween for OneBrokerBehind {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == ApiKey::DescribeConfigs as i16
            && Instant::now() < self.0
            && self.1.fetch_add(1, Ordering::Relaxed) % 3 == 2
        {
            edit(answer, version, |it: &mut DescribeConfigsResponse| it.results[0].configs.clear());
        }
    }
}

#[test]
fn setting_the_start_waits_for_the_last_broker_and_gives_up_in_doubt() {
    simulate(async || {
        let (world, caught_up) = (World::new(3, 1, 0), Instant::now() + seconds(20));
        let relayed = relayed(&world, OneBrokerBehind(caught_up, Default::default()));
        let admin = relayed.connect().await.unwrap().admin();
        admin.validate_only().set_share_group_start(GROUP, Earliest).await.unwrap();
        assert!(world.sent(Api::DescribeConfigs).is_empty());

        let error =
            admin.timeout(seconds(5)).set_share_group_start(GROUP, Earliest).await.unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Timeout, true), "{error}");
        admin.without_retries().set_share_group_start(GROUP, Earliest).await.unwrap();
        assert!(Instant::now() >= caught_up);
    });
}
