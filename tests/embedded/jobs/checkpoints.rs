//! Checkpoints taken at awkward moments, and restored into logs that have changed.

use gracchus::Checkpoint;
use test_support::embedded::*;

use super::{consumer, stored_checkpoint, whole_topic};

async fn checkpoint_at(world: &World, offset: usize) -> Checkpoint {
    let mut reader = world.reader().await;
    reader.take(offset).await;
    stored_checkpoint(&reader)
}

#[test]
fn an_unresolved_start_is_resolved_after_the_restore() {
    simulate(async || {
        let starts = [(Start::Latest, 100), (Start::Timestamp(0), 0), (Start::Committed, 30)];
        for (start, expected) in starts {
            let world = World::new(1, 1, 100);
            world.set_committed(GROUP, TOPIC, 0, 30);
            world.inject(Fault::on(Api::ListOffsets).hang());
            world.inject(Fault::on(Api::OffsetFetch).hang());
            let job = async || {
                consumer(&world).await.group(GROUP).auto_commit(false).start(start.clone())
            };
            let first = whole_topic(job().await);
            let before_metadata = stored_checkpoint(&first);
            sleep(seconds(1)).await;
            let before_offsets = stored_checkpoint(&first);
            assert_eq!(before_offsets.offsets().map(|(_, at)| at).collect::<Vec<_>>(), [None]);
            world.clear_faults();
            for checkpoint in [before_metadata, before_offsets] {
                let second = whole_topic(job().await.restore(checkpoint));
                assert_eq!(second.position((TOPIC, 0)).await.unwrap(), expected, "{start:?}");
            }
        }
    });
}

#[test]
fn a_checkpoint_taken_straight_after_a_restore_loses_nothing() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut checkpoint = checkpoint_at(&world, 500).await;
        world.grow_topic_to(TOPIC, 2);
        world.fill(1, 100);
        let job = async |from| consumer(&world).await.start(Start::Latest).restore(from);
        checkpoint = job(checkpoint).await.build().unwrap().checkpoint();
        checkpoint = job(checkpoint).await.assign_pattern(TOPIC).unwrap().checkpoint();
        checkpoint = job(checkpoint).await.assign_topics([TOPIC]).unwrap().checkpoint();
        let mut reader = whole_topic(job(checkpoint).await);
        reader.expect(0, 500);
        reader.read_to(1, 100).await;
        reader.catch_up(&world).await;
    });
}

#[test]
fn truncation_since_the_checkpoint_is_reported_although_the_log_has_grown_back() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let checkpoint = checkpoint_at(&world, 500).await;
        world.truncate(TOPIC, 0, 200);
        world.fill(0, BACKLOG);
        let restored = async || consumer(&world).await.restore(checkpoint.clone());
        let mut reader = whole_topic(restored().await);
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, 500, 200));
        reader.catch_up(&world).await;
        let mut strict = whole_topic(restored().await.reset(OffsetResetStrategy::None));
        assert_eq!(strict.next_error().await.kind(), ErrorKind::LogTruncated);
    });
}

#[test]
fn without_a_reset_strategy_a_recreated_topic_stays_an_error_across_restores() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut checkpoint = checkpoint_at(&world, 500).await;
        world.delete_topic(TOPIC);
        world.create_topic(TOPIC, 1);
        world.fill(0, BACKLOG);
        for _ in 0..2 {
            let builder = consumer(&world).await.reset(OffsetResetStrategy::None);
            let mut reader = whole_topic(builder.restore(checkpoint));
            assert_eq!(reader.next_error().await.kind(), ErrorKind::TopicRecreated);
            checkpoint = stored_checkpoint(&reader);
        }
    });
}

#[test]
fn a_late_checkpoint_does_not_undo_other_commits() {
    simulate(async || {
        for auto_commit in [true, false] {
            let world = World::new(1, 1, BACKLOG);
            let mut reader = world.reader_with(|c| c.group(GROUP).auto_commit(auto_commit)).await;
            reader.take(500).await;
            let late = reader.checkpoint();
            reader.run_for(seconds(6)).await;
            if !auto_commit {
                drop(reader.commit());
            }
            reader.commit_checkpoint(&late).await.unwrap();
            assert_eq!(world.commits(0), [BACKLOG]);

            reader.seek(0, 7);
            reader.commit_checkpoint(&reader.checkpoint()).await.unwrap();
            assert_eq!(world.commits(0), [BACKLOG, 7], "a newer checkpoint may go back");
        }
    });
}

#[test]
fn a_merged_checkpoint_does_not_shut_out_a_shards_later_ones() {
    simulate(async || {
        let world = World::new(1, 2, 100);
        let shard = async |index| {
            whole_topic(consumer(&world).await.group(GROUP).restore(None).shard(index, 2))
        };
        let (mut calm, busy) = (shard(0).await, shard(1).await);
        calm.take(10).await;
        (0..5).for_each(|_| drop(busy.checkpoint()));
        let merged = Checkpoint::merge([calm.checkpoint(), busy.checkpoint()]).unwrap();
        calm.commit_checkpoint(&merged).await.unwrap();
        calm.take(10).await;
        calm.commit_checkpoint(&calm.checkpoint()).await.unwrap();
        assert_eq!(world.commits(calm.assignment()[0].partition()), [10, 20]);
    });
}

#[test]
fn a_retried_checkpoint_commit_does_not_overtake_the_next() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::OffsetCommit).times(2).lose_reply());
        let mut reader = world.group_reader().await;
        for _ in 0..3 {
            reader.take(100).await;
            drop(reader.commit_checkpoint(&reader.checkpoint()));
        }
        reader.close().await.unwrap();
        assert!(world.commits(0).is_sorted() && world.commits(0).ends_with(&[300]));
    });
}

#[test]
fn a_checkpoint_of_other_topics_altogether_is_refused() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        world.create_topic("other", 1);
        let checkpoint = checkpoint_at(&world, 40).await;
        let job = async || consumer(&world).await.restore(checkpoint.clone());

        for refused in [job().await.assign_topics(["other"]), job().await.assign([("other", 0)])] {
            let error = refused.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::BadCheckpoint);
            assert!(error.to_string().contains(TOPIC), "{error}");
        }
        let widened = job().await.assign_topics(["other", TOPIC]).unwrap();
        assert_eq!(widened.position((TOPIC, 0)).await.unwrap(), 40);
    });
}
