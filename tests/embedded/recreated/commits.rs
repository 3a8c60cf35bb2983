//! Each kind of commit that a consumer with assigned partitions makes.

use super::*;

with_and_without_ids_in_commits!(
    close_stores_nothing_on_the_new_topic,
    auto_commit_stores_nothing_on_the_new_topic,
    auto_commit_does_not_renew_an_old_commit_on_the_new_topic,
    giving_up_the_partition_stores_nothing_on_the_new_topic,
    a_commit_fails_and_the_new_topic_is_read_from_its_beginning,
    a_commit_fails_only_for_the_recreated_topic,
    a_commit_is_not_retried_onto_the_new_topic,
    a_commit_that_waits_in_the_queue_does_not_land_on_the_new_topic,
    a_commit_for_a_topic_that_is_gone_fails,
    chosen_offsets_are_refused_before_the_consumer_has_noticed,
    chosen_offsets_are_refused_until_the_application_has_seen_the_reset,
    chosen_offsets_cannot_pass_the_position_if_recv_has_hidden_the_reset,
    chosen_offsets_of_an_unassigned_partition_are_stored,
    without_a_reset_strategy_nothing_is_stored_until_a_seek,
    a_batch_of_the_old_topic_cannot_be_given_back_to_the_new_one,
);

async fn close_stores_nothing_on_the_new_topic(world: World, client: ClientBuilder) {
    let reader = paused_reader(&world, in_group(client).await).await;
    world.recreate(NEW);
    let closed = reader.close().await;
    assert_nothing_is_passed(&world);
    closed.err().iter().for_each(assert_refused_as_outdated);
}

async fn auto_commit_stores_nothing_on_the_new_topic(world: World, client: ClientBuilder) {
    let consumer = in_group(client).await.auto_commit_interval(seconds(10));
    let mut reader = paused_reader(&world, consumer).await;
    world.recreate(NEW);
    sleep(seconds(30)).await;
    assert_nothing_is_passed(&world);

    reader.resume(world.partitions()).unwrap();
    assert_resets_to_the_beginning(&mut reader).await;
    reader.run_for(seconds(30)).await;
    assert_eq!((reader.next(0), world.committed(GROUP, TOPIC, 0)), (NEW, Some(NEW)));
}

/// An idle consumer commits again now and then, so that the broker does not forget its offsets.
async fn auto_commit_does_not_renew_an_old_commit_on_the_new_topic(
    world: World,
    client: ClientBuilder,
) {
    let consumer = in_group(client.metadata_max_age(seconds(3600))).await;
    let _reader = paused_reader(&world, consumer.auto_commit_interval(seconds(10))).await;
    world.wait_for_commit(GROUP, TOPIC, 0, OLD).await;
    sleep(seconds(1)).await;
    world.recreate(NEW);
    sleep(seconds(15 * 60)).await;
    assert_nothing_is_passed(&world);
}

async fn giving_up_the_partition_stores_nothing_on_the_new_topic(
    world: World,
    client: ClientBuilder,
) {
    world.create_topic("refunds", 1);
    let reader = paused_reader(&world, in_group(client).await).await;
    world.recreate(NEW);
    reader.assign([("refunds", 0)]).unwrap();
    sleep(seconds(30)).await;
    assert_nothing_is_passed(&world);
}

async fn a_commit_fails_and_the_new_topic_is_read_from_its_beginning(
    world: World,
    client: ClientBuilder,
) {
    let mut reader = paused_reader(&world, in_group(client).await).await;
    world.recreate(NEW);
    let outcome = reader.commit().await;
    assert_nothing_is_passed(&world);
    assert_refused_as_outdated(&outcome.unwrap_err());

    reader.resume(world.partitions()).unwrap();
    assert_resets_to_the_beginning(&mut reader).await;
    reader.catch_up(&world).await;
    reader.close().await.unwrap();
    assert_eq!(world.committed(GROUP, TOPIC, 0), Some(NEW));
}

async fn a_commit_fails_only_for_the_recreated_topic(world: World, client: ClientBuilder) {
    world.create_topic("refunds", 1);
    world.append("refunds", 0, ["a", "b", "c"]);
    let both = [(TOPIC, 0), ("refunds", 0)];
    let mut consumer = in_group(client).await.assign(both).unwrap();
    for _ in 0..OLD + 3 {
        consumer.recv().await.unwrap();
    }
    consumer.pause(both).unwrap();
    sleep(seconds(2)).await;
    world.recreate(NEW);

    let outcome = consumer.commit().await;
    assert_nothing_is_passed(&world);
    assert_refused_as_outdated(&outcome.unwrap_err());
    assert_eq!(world.committed(GROUP, "refunds", 0), Some(3));
}

async fn a_commit_is_not_retried_onto_the_new_topic(world: World, client: ClientBuilder) {
    let reader = paused_reader(&world, in_group(client).await).await;
    let loading = Fault::on(Api::OffsetCommit).error(codes::COORDINATOR_LOAD_IN_PROGRESS);
    let loading = world.inject(loading.times(1).delay_reply(seconds(2)));
    let commit = reader.commit();
    sleep(seconds(1)).await;
    assert_eq!(loading.hits(), 1);
    world.recreate(NEW);

    let outcome = commit.await;
    assert_nothing_is_passed(&world);
    assert_refused_as_outdated(&outcome.unwrap_err());
}

async fn a_commit_that_waits_in_the_queue_does_not_land_on_the_new_topic(
    world: World,
    client: ClientBuilder,
) {
    let reader = paused_reader(&world, in_group(client).await).await;
    world.inject(Fault::on(Api::OffsetCommit).times(1).delay_reply(seconds(2)));
    let first = reader.commit_offsets([((TOPIC, 0), 10)]);
    world.wait_for_commit(GROUP, TOPIC, 0, 10).await;
    let second = reader.commit();
    sleep(seconds(1)).await;
    world.recreate(NEW);

    first.await.unwrap();
    let outcome = second.await;
    assert_nothing_is_passed(&world);
    assert_refused_as_outdated(&outcome.unwrap_err());
}

async fn a_commit_for_a_topic_that_is_gone_fails(world: World, client: ClientBuilder) {
    let reader = paused_reader(&world, in_group(client).await).await;
    world.delete_topic(TOPIC);
    assert_refused_as_outdated(&reader.commit().await.unwrap_err());
    assert!(world.topics().iter().all(|topic| topic != TOPIC));
}

async fn chosen_offsets_are_refused_before_the_consumer_has_noticed(
    world: World,
    client: ClientBuilder,
) {
    let reader = paused_reader(&world, in_group(client).await).await;
    world.recreate(NEW);
    let outcome = reader.commit_offsets([((TOPIC, 0), OLD)]).await;
    assert_nothing_is_passed(&world);
    assert_refused_as_outdated(&outcome.unwrap_err());
}

async fn chosen_offsets_are_refused_until_the_application_has_seen_the_reset(
    world: World,
    client: ClientBuilder,
) {
    let mut reader = Reader::new(in_group(client).await.assign(world.partitions()).unwrap());
    let batch = reader.hold_batch().await;
    world.recreate(NEW);
    sleep(seconds(10)).await;
    let outcome = reader.commit_offsets([((TOPIC, 0), batch.next_offset())]).await;
    assert_nothing_is_passed(&world);
    let kind = outcome.unwrap_err().kind();
    assert!([ErrorKind::TopicRecreated, ErrorKind::UnknownPartition].contains(&kind), "{kind:?}");

    assert_resets_to_the_beginning(&mut reader).await;
    reader.commit_offsets([((TOPIC, 0), 7)]).await.unwrap();
    assert_eq!(world.committed(GROUP, TOPIC, 0), Some(7));
}

async fn chosen_offsets_cannot_pass_the_position_if_recv_has_hidden_the_reset(
    world: World,
    client: ClientBuilder,
) {
    let mut consumer = in_group(client).await.assign(world.partitions()).unwrap();
    for _ in 0..OLD {
        consumer.recv().await.unwrap();
    }
    world.recreate(NEW);
    assert_eq!(consumer.recv().await.unwrap().unwrap().offset(), 0);
    assert_refused_as_outdated(&consumer.commit_offsets([((TOPIC, 0), OLD)]).await.unwrap_err());
    consumer.commit_offsets([((TOPIC, 0), 1)]).await.unwrap();

    consumer.seek((TOPIC, 0), 1).unwrap();
    consumer.commit_offsets([((TOPIC, 0), 9)]).await.unwrap();
    assert_eq!(world.commits(0), [1, 9]);
}

async fn chosen_offsets_of_an_unassigned_partition_are_stored(world: World, client: ClientBuilder) {
    let consumer = in_group(client).await.build().unwrap();
    consumer.commit_offsets([((TOPIC, 0), 5)]).await.unwrap();
    world.recreate(NEW);
    consumer.commit_offsets([((TOPIC, 0), 7)]).await.unwrap();
    assert_eq!(world.commits(0), [7]);
}

async fn without_a_reset_strategy_nothing_is_stored_until_a_seek(
    world: World,
    client: ClientBuilder,
) {
    let consumer = in_group(client).await.start(Start::Earliest).reset(OffsetResetStrategy::None);
    let mut reader = paused_reader(&world, consumer.auto_commit_interval(seconds(10))).await;
    world.recreate(NEW);
    reader.resume(world.partitions()).unwrap();
    assert_eq!(reader.next_error().await.kind(), ErrorKind::TopicRecreated);
    sleep(seconds(30)).await;
    let _ = reader.commit().await;
    assert_nothing_is_passed(&world);

    reader.seek(0, 20);
    reader.take(5).await;
    reader.commit().await.unwrap();
    assert_eq!(world.committed(GROUP, TOPIC, 0), Some(25));
}

async fn a_batch_of_the_old_topic_cannot_be_given_back_to_the_new_one(
    world: World,
    client: ClientBuilder,
) {
    let mut reader = Reader::new(in_group(client).await.assign(world.partitions()).unwrap());
    let old = reader.hold_batch().await;
    world.recreate(NEW);
    sleep(seconds(10)).await;
    reader.give_back(&old, 10);
    assert_resets_to_the_beginning(&mut reader).await;
    reader.catch_up(&world).await;

    reader.give_back(&old, 10);
    reader.close().await.unwrap();
    assert_eq!(world.committed(GROUP, TOPIC, 0), Some(NEW));
}

/// Only the id in the request can stop this one, since any check came before the recreation.
#[test]
fn a_commit_that_the_broker_reads_late_does_not_land_on_the_new_topic() {
    simulate(async || {
        let world = old_world();
        let reader = paused_reader(&world, in_group(by_id(&world)).await).await;
        let slow = world.inject(Fault::on(Api::OffsetCommit).times(1).delay(seconds(2)));
        let commit = reader.commit();
        sleep(seconds(1)).await;
        assert_eq!(slow.hits(), 1);
        world.recreate(NEW);

        let outcome = commit.await;
        assert_nothing_is_passed(&world);
        assert_refused_as_outdated(&outcome.unwrap_err());
    });
}

#[test]
fn offsets_travel_with_topic_ids_where_the_broker_takes_them() {
    let ways: [(Connecting, i16); 2] = [(by_name, LAST_VERSION_BY_NAME), (by_id, 10)];
    simulate_each(ways.into_iter(), async |(client, version)| {
        let world = old_world();
        let reader = paused_reader(&world, in_group(client(&world)).await).await;
        reader.close().await.unwrap();
        assert_eq!(world.commits(0), [OLD]);
        for api in [Api::OffsetFetch, Api::OffsetCommit] {
            assert_eq!(world.sent(api).last().unwrap().version(), version, "{api:?}");
        }
    });
}
