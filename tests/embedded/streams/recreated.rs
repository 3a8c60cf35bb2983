//! Records in flight from a topic that has since been deleted and created again.

use super::*;

const OLD: usize = 30;
const NEW: usize = 80;

#[test]
fn records_of_the_old_topic_hold_no_offset_back_in_the_new_one() {
    simulate(async || {
        let world = World::new(1, 1, OLD as i64);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        let _old = take(&mut stream, OLD).await;
        world.recreate(NEW as i64);

        let new = take(&mut stream, NEW).await;
        assert_eq!(offsets_of(&new), Vec::from_iter(0..NEW as i64));
        ack_all(new);
        consumer.commit().await.unwrap();
        assert_eq!(world.commits(0), [NEW as i64]);
        assert_eq!(checkpointed(&consumer), [Some(NEW as i64)]);
    });
}

#[test]
fn acknowledging_records_of_the_old_topic_finishes_none_of_the_new_one() {
    simulate(async || {
        let world = World::new(1, 1, OLD as i64);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        let old = take(&mut stream, OLD).await;
        world.recreate(NEW as i64);
        let _new = take(&mut stream, NEW).await;

        old.into_iter().for_each(|record| _ = record.ack());
        consumer.commit().await.unwrap();
        assert_eq!(world.commits(0), [0]);
        assert_eq!(checkpointed(&consumer), [Some(0)]);
    });
}

#[test]
fn records_that_are_finished_while_close_drains_are_not_committed_to_the_new_topic() {
    simulate(async || {
        let world = World::new(1, 1, OLD as i64);
        let mut consumer = assigned(&world, |c| c).await;
        let old = take(&mut consumer.stream().unwrap(), OLD).await;
        consumer.pause([(TOPIC, 0)]).unwrap();
        let closing = tokio::spawn(consumer.close());
        sleep(seconds(2)).await;
        world.recreate(NEW as i64);

        old.into_iter().for_each(|record| _ = record.ack());
        let closed = closing.await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0).unwrap_or(0), 0, "close gave {closed:?}");
    });
}

#[test]
fn a_dropped_record_of_the_old_topic_is_not_reported_in_the_new_one() {
    simulate(async || {
        let world = World::new(1, 1, OLD as i64);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        drop(take(&mut stream, OLD).await);
        world.recreate(NEW as i64);
        sleep(seconds(5)).await;
        ack_all(take(&mut stream, NEW).await);
        consumer.close().await.unwrap();
    });
}

#[test]
fn a_chosen_offset_of_the_old_topic_is_refused_although_a_stream_shows_no_reset() {
    simulate(async || {
        let world = World::new(1, 1, OLD as i64);
        let mut consumer = assigned(&world, |c| c.auto_commit(false)).await;
        let mut stream = consumer.stream().unwrap();
        let _old = take(&mut stream, OLD).await;
        world.recreate(NEW as i64);
        ack_all(take(&mut stream, 5).await);

        let error = consumer.commit_offsets([((TOPIC, 0), OLD as i64)]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TopicRecreated);
        consumer.commit_offsets([((TOPIC, 0), 5)]).await.unwrap();
        assert_eq!(world.commits(0), [5]);
    });
}
