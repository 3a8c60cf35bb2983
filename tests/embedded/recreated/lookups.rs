//! A committed offset that is looked up while its topic is replaced.

use super::*;

with_and_without_ids_in_commits!(
    a_late_answer_is_not_used_in_the_new_topic,
    an_answer_that_new_metadata_has_overtaken_is_not_used,
    an_answer_that_came_before_any_metadata_is_not_used,
);

/// Recreates the topic while `slow` holds up the consumer's start.
async fn assert_reads_the_new_topic_whole(world: World, client: ClientBuilder, slow: Fault) {
    world.set_committed(GROUP, TOPIC, 0, OLD);
    let consumer = in_group(client).await.auto_commit_interval(seconds(1));
    let slow = world.inject(slow);
    let mut reader = Reader::new(consumer.assign(world.partitions()).unwrap());
    // Well within the second after which a missing topic is reported.
    sleep(millis(500)).await;
    assert!(slow.hits() > 0);
    slow.remove();
    world.recreate(NEW);

    reader.take(1).await;
    sleep(seconds(5)).await;
    assert_nothing_is_passed(&world);
    reader.take(NEW as usize - 1).await;
}

fn late_answer() -> Fault {
    Fault::on(Api::OffsetFetch).delay_reply(seconds(5))
}

async fn a_late_answer_is_not_used_in_the_new_topic(world: World, client: ClientBuilder) {
    assert_reads_the_new_topic_whole(world, client, late_answer()).await;
}

async fn an_answer_that_new_metadata_has_overtaken_is_not_used(
    world: World,
    client: ClientBuilder,
) {
    let client = client.metadata_max_age(seconds(1));
    assert_reads_the_new_topic_whole(world, client, late_answer()).await;
}

/// The topic is missing from the first answers, as on a broker that lags behind the coordinator.
async fn an_answer_that_came_before_any_metadata_is_not_used(world: World, client: ClientBuilder) {
    let lagging = Fault::on(Api::Metadata).topic(TOPIC).error(codes::UNKNOWN_TOPIC_OR_PARTITION);
    assert_reads_the_new_topic_whole(world, client, lagging).await;
}
