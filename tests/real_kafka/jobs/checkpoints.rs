//! Taking checkpoints and going on from them.

use gracchus::{Checkpoint, Consumer, ErrorKind, ResetCause, Start, Stop};
use test_support::kafka::*;

use super::{BACKLOG, read_to_end, short_backlog};

scenarios!(
    a_job_restored_from_3_shards_into_5_reads_each_record_once,
    a_start_at_the_end_is_pinned_without_a_poll,
    a_checkpoint_beats_the_start_mode_and_the_group_and_reads_unknown_partitions_whole,
    a_recreated_topic_is_reported,
    stop_offsets_are_kept_only_for_the_same_stop,
    a_late_checkpoint_never_rewinds_the_group,
);

/// By way of its stored form, which must lose nothing.
fn stored_checkpoint(consumer: &Consumer) -> Checkpoint {
    Checkpoint::from_bytes(&consumer.checkpoint().to_bytes()).unwrap()
}

async fn a_job_restored_from_3_shards_into_5_reads_each_record_once(kafka: Backend) {
    let (topic, client) = (short_backlog(&kafka, 8).await, kafka.client().await);
    let job = |index, count| client.consumer().stop(Stop::Latest).shard(index, count);
    let (mut delivered, mut checkpoints) = (Delivered::default(), Vec::new());
    for index in 0..3 {
        let mut shard = job(index, 3).assign_topics([&topic.name]).unwrap();
        for _ in 0..5 {
            delivered.add(&next_batch(&mut shard, 70).await);
        }
        checkpoints.push(stored_checkpoint(&shard));
    }

    let unmerged = job(0, 5).restore(checkpoints[0].clone()).assign_topics([&topic.name]);
    assert_eq!(unmerged.unwrap_err().kind(), ErrorKind::Config);
    let merged = Checkpoint::merge(checkpoints).unwrap();
    for index in 0..5 {
        let mut shard = job(index, 5).restore(merged.clone()).assign_topics([&topic.name]).unwrap();
        while let Some(batch) = patiently("the end", shard.next_batch()).await.unwrap() {
            delivered.add(&batch);
        }
    }
    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..BACKLOG));
}

async fn a_start_at_the_end_is_pinned_without_a_poll(kafka: Backend) {
    let (topic, client) = (short_backlog(&kafka, 2).await, kafka.client().await);
    let mut pinned = Vec::new();
    for start in [Start::Latest, Start::Timestamp(i64::MAX)] {
        let consumer = client.consumer().start(start.clone()).assign_topics([&topic.name]).unwrap();
        let resolved = || consumer.checkpoint().offsets().filter_map(|(_, at)| at).count();
        eventually("the start to be pinned", async || resolved() == 2).await;
        pinned.push((start, stored_checkpoint(&consumer)));
    }
    kafka.produce_sequence(&topic, BACKLOG..2 * BACKLOG).await;
    for (start, checkpoint) in pinned {
        let builder = client.consumer().start(start).restore(checkpoint);
        let mut consumer = builder.assign_topics([&topic.name]).unwrap();
        assert_reads_all(&mut consumer, &topic, BACKLOG..2 * BACKLOG).await;
    }
}

async fn a_checkpoint_beats_the_start_mode_and_the_group_and_reads_unknown_partitions_whole(
    kafka: Backend,
) {
    let (topic, client) = (short_backlog(&kafka, 2).await, kafka.client().await);
    let (known, unknown, group) = (topic.partition(0), topic.partition(1), kafka.unique_group());
    let mut first = client.consumer().group(&group).restore(None).assign([&known]).unwrap();
    read(&mut first, 120).await;
    let checkpoint = stored_checkpoint(&first);
    first.commit_offsets([(&known, 250), (&unknown, 250)]).await.unwrap();
    drop(first);

    let expected = Delivered::of([(known.clone(), 120..BACKLOG), (unknown.clone(), 0..BACKLOG)]);
    let given = Start::offsets([(&known, 7), (&unknown, 7)]);
    for start in [Start::Committed, Start::Earliest, Start::Latest, Start::Timestamp(0), given] {
        let job = || {
            let builder = client.consumer().group(&group).auto_commit(false).start(start.clone());
            builder.stop(Stop::Latest).restore(checkpoint.clone())
        };
        let ways = [
            job().assign(topic.partitions()),
            job().assign_topics([&topic.name]),
            job().assign_pattern(&topic.name),
        ];
        for consumer in ways {
            assert_eq!(read_to_end(&mut consumer.unwrap()).await, expected, "{start:?}");
        }
    }
}

async fn a_recreated_topic_is_reported(kafka: Backend) {
    let topic = short_backlog(&kafka, 1).await;
    let mut first = kafka.consumer().await.restore(None).assign_topics([&topic.name]).unwrap();
    read(&mut first, 120).await;
    let checkpoint = stored_checkpoint(&first);
    drop(first);
    kafka.delete_topic(&topic).await;
    eventually("the deletion", async || !kafka.topic_exists(&topic).await).await;
    kafka.create_topic(&topic).await;
    kafka.produce_sequence(&topic, 0..BACKLOG).await;

    let builder = kafka.consumer().await.restore(checkpoint);
    let mut second = builder.assign_topics([&topic.name]).unwrap();
    let reset = next_reset(&mut second).await;
    assert_eq!(
        (reset.cause(), reset.old_offset(), reset.new_offset()),
        (ResetCause::TopicRecreated, 120, 0)
    );
    assert_reads_all(&mut second, &topic, 0..BACKLOG).await;
}

async fn stop_offsets_are_kept_only_for_the_same_stop(kafka: Backend) {
    let (topic, client) = (short_backlog(&kafka, 1).await, kafka.client().await);
    let mut first = client.consumer().stop(Stop::Latest).assign_topics([&topic.name]).unwrap();
    read(&mut first, 120).await;
    let checkpoint = stored_checkpoint(&first);
    assert_eq!(checkpoint.stop_offset(topic.partition(0)), Some(BACKLOG));
    kafka.produce_sequence(&topic, BACKLOG..2 * BACKLOG).await;

    let restored = || client.consumer().restore(checkpoint.clone());
    let given = Stop::offsets([(topic.partition(0), 450)]);
    for (stop, end) in [(Stop::Latest, 300), (Stop::Timestamp(i64::MAX), 600), (given, 450)] {
        let mut consumer = restored().stop(stop).assign_topics([&topic.name]).unwrap();
        let expected = Delivered::in_each_partition(&topic, 120..end);
        assert_eq!(read_to_end(&mut consumer).await, expected);
    }
    let mut endless = restored().assign_topics([&topic.name]).unwrap();
    assert_reads_all(&mut endless, &topic, 120..2 * BACKLOG).await;
    assert_eq!(
        (endless.progress(), endless.checkpoint().stop_offset(topic.partition(0))),
        (None, None)
    );
}

async fn a_late_checkpoint_never_rewinds_the_group(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 1).await, kafka.unique_group());
    let client = kafka.client().await;
    let job = |checkpoint: Option<Checkpoint>| {
        let builder = client.consumer().group(&group).auto_commit(false).restore(checkpoint);
        builder.assign_topics([&topic.name]).unwrap()
    };
    let mut first = job(None);
    let mut checkpoints = Vec::new();
    for _ in 0..3 {
        read(&mut first, 50).await;
        checkpoints.push(stored_checkpoint(&first));
    }
    for (index, expected) in [(1, 100), (0, 100), (2, 150), (1, 150)] {
        first.commit_checkpoint(&checkpoints[index]).await.unwrap();
        assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(expected)]);
    }

    let mut second = job(Some(checkpoints[2].clone()));
    second.commit_checkpoint(&checkpoints[0]).await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(150)]);
    read(&mut second, 50).await;
    second.commit_checkpoint(&second.checkpoint()).await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(200)]);
}
