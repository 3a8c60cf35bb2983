//! Checkpoints that were taken in the old topic.

use gracchus::Checkpoint;

use super::*;

with_and_without_ids_in_commits!(
    committing_one_fails_before_the_consumer_has_noticed,
    committing_one_stores_nothing_after_the_reset,
    committing_a_restored_one_stores_nothing,
    a_commit_after_restoring_one_stores_nothing,
    close_after_restoring_one_stores_nothing,
    one_that_is_taken_with_an_old_batch_in_hand_passes_no_new_record,
);

/// Gives a checkpoint at the end of the old topic, and creates the new one.
async fn outlived_checkpoint(world: &World) -> Checkpoint {
    let mut reader = world.reader().await;
    reader.catch_up(world).await;
    let checkpoint = reader.checkpoint();
    drop(reader);
    world.recreate(NEW);
    checkpoint
}

async fn restored(world: &World, client: ClientBuilder, checkpoint: &Checkpoint) -> Reader {
    let consumer = in_group(client).await.restore(checkpoint.clone());
    Reader::new(consumer.assign(world.partitions()).unwrap())
}

async fn committing_one_fails_before_the_consumer_has_noticed(world: World, client: ClientBuilder) {
    let reader = paused_reader(&world, in_group(client).await).await;
    let checkpoint = reader.checkpoint();
    world.recreate(NEW);
    let outcome = reader.commit_checkpoint(&checkpoint).await;
    assert_nothing_is_passed(&world);
    assert_refused_as_outdated(&outcome.unwrap_err());
}

async fn committing_one_stores_nothing_after_the_reset(world: World, client: ClientBuilder) {
    let mut reader = paused_reader(&world, in_group(client).await).await;
    let checkpoint = reader.checkpoint();
    world.recreate(NEW);
    reader.resume(world.partitions()).unwrap();
    assert_resets_to_the_beginning(&mut reader).await;
    reader.catch_up(&world).await;
    let _ = reader.commit_checkpoint(&checkpoint).await;
    assert_nothing_is_passed(&world);

    reader.commit_checkpoint(&reader.checkpoint()).await.unwrap();
    assert_eq!(world.committed(GROUP, TOPIC, 0), Some(NEW));
}

async fn committing_a_restored_one_stores_nothing(world: World, client: ClientBuilder) {
    let checkpoint = outlived_checkpoint(&world).await;
    let mut reader = restored(&world, client, &checkpoint).await;
    let _ = reader.commit_checkpoint(&checkpoint).await;
    assert_nothing_is_passed(&world);
    assert_resets_to_the_beginning(&mut reader).await;
}

async fn a_commit_after_restoring_one_stores_nothing(world: World, client: ClientBuilder) {
    let checkpoint = outlived_checkpoint(&world).await;
    let mut reader = restored(&world, client, &checkpoint).await;
    let _ = reader.commit().await;
    assert_nothing_is_passed(&world);
    assert_resets_to_the_beginning(&mut reader).await;
}

async fn close_after_restoring_one_stores_nothing(world: World, client: ClientBuilder) {
    let checkpoint = outlived_checkpoint(&world).await;
    let _ = restored(&world, client, &checkpoint).await.close().await;
    assert_nothing_is_passed(&world);
}

async fn one_that_is_taken_with_an_old_batch_in_hand_passes_no_new_record(
    world: World,
    client: ClientBuilder,
) {
    let mut reader = Reader::new(in_group(client).await.assign(world.partitions()).unwrap());
    reader.take(10).await;
    let _batch = reader.hold_batch().await;
    world.recreate(NEW);
    sleep(seconds(10)).await;

    let mut heir = restored(&world, world.client(), &reader.checkpoint()).await;
    heir.take(NEW as usize).await;
}
