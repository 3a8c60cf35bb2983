//! What an operator does with a share group, on both kinds of broker.

use gracchus::ErrorKind::*;
use gracchus::OffsetResetStrategy;
use gracchus::admin::{ConfigResource, OffsetSpec};
use test_support::kafka::*;

use super::{assert_refused, member, progress, work_off};

scenarios!(
    a_new_group_starts_where_it_was_told_to,
    a_reset_has_finished_records_delivered_again,
    a_group_with_members_is_described_and_not_changed,
    each_bad_item_fails_alone,
    a_call_for_the_wrong_type_of_group_names_the_right_one,
);

async fn a_new_group_starts_where_it_was_told_to(kafka: Backend) {
    let (client, timeline) = (kafka.client().await, kafka.timeline(1).await);
    let (admin, topic) = (client.admin(), &timeline.topic.name);
    let by_age = OffsetResetStrategy::ByDuration(timeline.age_of(3));
    for (start, first) in [(OffsetResetStrategy::Earliest, 0), (by_age, 3)] {
        let group = kafka.unique_group();
        admin.set_share_group_start(&group, start).await.unwrap();
        assert_eq!(work_off(&client, &group, topic, 1).await, [first]);
    }

    let group = kafka.unique_group();
    let resource = ConfigResource::Group(group.clone());
    let longest = OffsetResetStrategy::ByDuration(std::time::Duration::MAX);
    for (start, value) in
        [(longest, "by_duration:PT1576800000S"), (OffsetResetStrategy::Latest, "latest")]
    {
        admin.set_share_group_start(&group, start).await.unwrap();
        for broker in admin.describe_cluster().await.unwrap().brokers() {
            let configs =
                admin.through_broker(broker.id()).describe_configs([resource.clone()]).await;
            let entry = &configs.all().unwrap()[&resource]["share.auto.offset.reset"];
            assert_eq!((entry.value(), entry.is_overridden()), (Some(value), true));
        }
    }
    let nowhere = admin.set_share_group_start(&group, OffsetResetStrategy::None).await;
    assert_refused(nowhere, Usage, "Earliest");
}

async fn a_reset_has_finished_records_delivered_again(kafka: Backend) {
    let (client, group, topic) =
        (kafka.client().await, kafka.unique_group(), kafka.empty_topic(1).await);
    kafka.produce_sequence(&topic, 0..10).await;
    let (admin, at) = (client.admin(), topic.partition(0));
    let plan = admin.plan_share_group_reset(&group, [(&at, OffsetSpec::Offset(6))]).await.unwrap();
    assert_eq!((plan.changes()[&at].old_offset(), plan.changes()[&at].new_offset()), (None, 6));
    assert_refused(admin.share_group_offsets(&group).await, UnknownGroup, "no share group");
    admin.execute_reset(&plan).await.unwrap().all().unwrap();
    assert_eq!(progress(&admin, &group).await, [(Some(6), Some(4))]);

    let plan = admin.plan_share_group_shift(&group, [(&at, 1)]).await.unwrap();
    assert_eq!(plan.changes()[&at].old_offset(), Some(6));
    admin.execute_reset(&plan).await.unwrap().all().unwrap();
    assert_eq!(work_off(&client, &group, &topic.name, 3).await, [7, 8, 9]);
    eventually("no lag", async || progress(&admin, &group).await[0].1 == Some(0)).await;

    admin.alter_share_group_offsets(&group, [(&at, 8)]).await.unwrap().all().unwrap();
    assert_eq!(work_off(&client, &group, &topic.name, 2).await, [8, 9]);

    admin.delete_share_group_offsets(&group, [&topic.name]).await.unwrap().all().unwrap();
    assert_eq!(progress(&admin, &group).await, []);
    assert_refused(
        admin.plan_share_group_shift(&group, [(&at, 1)]).await,
        NoOffset,
        "start offset",
    );
    admin.delete_groups([&group]).await.all().unwrap();
    assert_refused(
        admin.describe_share_groups([&group]).await.all(),
        UnknownGroup,
        "no share group",
    );
}

async fn a_group_with_members_is_described_and_not_changed(kafka: Backend) {
    let (client, group, topic) =
        (kafka.client().await, kafka.unique_group(), kafka.empty_topic(1).await);
    let (admin, at) = (client.admin(), topic.partition(0));
    let members =
        [member(&client, &group, &topic.name).await, member(&client, &group, &topic.name).await];
    let mut ids = members.each_ref().map(|it| it.handle().member_id().to_owned());
    ids.sort();

    let described =
        admin.describe_share_groups([&group]).await.all().unwrap().remove(&group).unwrap();
    assert_eq!((described.state(), described.assignor()), ("Stable", Some("simple")));
    assert!(described.members().iter().map(|it| it.id()).eq(&ids), "{described:?}");
    for member in described.members() {
        assert_eq!(
            (member.subscription(), member.rack()),
            (&[topic.name.clone()][..], Some("west"))
        );
        assert_eq!(member.assignment(), topic.partitions());
    }
    // Nothing has been fetched.
    assert_eq!(progress(&admin, &group).await, [(None, None)]);

    let live = "live members";
    assert_refused(admin.alter_share_group_offsets(&group, [(&at, 0)]).await, GroupInUse, live);
    assert_refused(admin.delete_share_group_offsets(&group, [&topic.name]).await, GroupInUse, live);
    let plan = admin.plan_share_group_reset(&group, [(&at, OffsetSpec::Latest)]).await;
    assert_refused(plan, GroupInUse, live);
    assert_refused(admin.delete_groups([&group]).await.all(), GroupInUse, "NonEmptyGroup");
    for member in members {
        member.close().await.unwrap();
    }
}

async fn each_bad_item_fails_alone(kafka: Backend) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let (topic, unread) = (kafka.empty_topic(2).await, kafka.empty_topic(1).await);
    let offsets = [(topic.partition(0), 0), (topic.partition(1), -1), (topic.partition(9), 0)];
    let unsent = admin.validate_only().alter_share_group_offsets(&group, offsets.clone()).await;
    assert_refused(unsent.unwrap().all(), Usage, "cannot be validated");
    let altered = admin.alter_share_group_offsets(&group, offsets).await.unwrap();
    let kinds = altered.values().map(|it| it.as_ref().err().map(gracchus::Error::kind));
    assert_eq!(Vec::from_iter(kinds), [None, Some(Usage), Some(UnknownTopic)]);

    let many = admin.offsets_of_share_groups([&group, "", &kafka.unique_group()]).await;
    assert_eq!(many.values().flatten().map(|it| it.len()).collect::<Vec<_>>(), [1]);

    let deleted =
        admin.delete_share_group_offsets(&group, [&topic.name, &unread.name, "a b"]).await.unwrap();
    assert!(deleted[&topic.name].is_ok(), "{deleted:?}");
    assert_refused(deleted[&unread.name].clone(), UnknownTopic, "offset");
    assert_refused(deleted["a b"].clone(), Usage, "a b");
}

async fn a_call_for_the_wrong_type_of_group_names_the_right_one(kafka: Backend) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(1).await);
    let (sharing, consuming, at) =
        (&kafka.unique_group(), &kafka.unique_group(), &topic.partition(0));
    admin.alter_share_group_offsets(sharing, [(at, 0)]).await.unwrap().all().unwrap();
    admin.alter_group_offsets(consuming, [(at, 0)]).await.unwrap().all().unwrap();
    let (places, start) = ([(at, OffsetSpec::Latest)], OffsetResetStrategy::Earliest);

    let refusals = [
        (admin.describe_groups([sharing]).await.all().err(), "use describe_share_groups"),
        (
            admin.alter_group_offsets(sharing, [(at, 0)]).await.err(),
            "use alter_share_group_offsets",
        ),
        (admin.delete_group_offsets(sharing, [at]).await.err(), "use delete_share_group_offsets"),
        (admin.plan_reset(sharing, places).await.err(), "use plan_share_group_reset"),
        (admin.plan_shift(sharing, [(at, 1)]).await.err(), "use plan_share_group_shift"),
        (admin.remove_all_group_members(sharing).await.err(), "cannot remove its members"),
        (admin.describe_share_groups([consuming]).await.all().err(), "use describe_groups"),
        (admin.share_group_offsets(consuming).await.err(), "use group_offsets or lag"),
        (
            admin.alter_share_group_offsets(consuming, [(at, 0)]).await.err(),
            "use alter_group_offsets",
        ),
        (
            admin.delete_share_group_offsets(consuming, [&topic.name]).await.err(),
            "use delete_group_offsets",
        ),
        (admin.plan_share_group_reset(consuming, places).await.err(), "use plan_reset"),
        (admin.plan_share_group_shift(consuming, [(at, 1)]).await.err(), "use plan_shift"),
        (admin.set_share_group_start(consuming, start).await.err(), "is not a share group"),
    ];
    for (error, advice) in refusals {
        assert_refused(error.map_or(Ok(()), Err), UnknownGroup, advice);
    }
    // Programs ask this of every group in a listing.
    assert!(admin.lag(sharing).await.unwrap().is_empty());
}
