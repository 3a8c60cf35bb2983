use gracchus::{CommittedOffset, TopicPartition};
use serde_json::json;
use test_support::kafka::RealKafka;

use super::*;

real_only!(java_reads_on_from_a_commit_that_lists_as_much_as_kafka_takes);

async fn java_reads_on_from_a_commit_that_lists_as_much_as_kafka_takes(kafka: RealKafka) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let start = async || {
        let consumer = kafka.consumer().await.group(&group).reset(OffsetResetStrategy::Earliest);
        let mut consumer =
            consumer.max_in_flight_per_partition(9999).assign(topic.partitions()).unwrap();
        (consumer.stream().unwrap(), consumer)
    };
    let (mut stream, consumer) = start().await;
    let odd = Vec::from_iter((1..6000).step_by(2));
    settle(take(&mut stream, 6000).await, &odd);
    consumer.close().await.unwrap();
    let commit = kafka.commits(&group, &topic).await.remove(0).unwrap();
    assert!(commit.offset() == 1 && commit.metadata().len() > 4090, "{commit:?}");

    let java = kafka.java_consumer(json!({"group.id": group, "enable.auto.commit": false})).await;
    java.assign(&topic.partitions()).await;
    assert_eq!(java.position(&topic.partition(0)).await, 1);

    // The records beyond the end of the list come again, all of them and in order.
    let (mut stream, _consumer) = start().await;
    let offsets = Vec::from_iter(take(&mut stream, 3000).await.iter().map(|it| it.offset()));
    let listed = offsets.windows(2).take_while(|pair| pair[1] - pair[0] == 2).count();
    assert!(listed > 2000 && offsets[..=listed] == odd[..=listed]);
    assert!(offsets[listed..].windows(2).all(|pair| pair[1] - pair[0] == 1));
}

/// The group then has offset 2, and a list of 3, 4, 6, 7, 8 and 9.
async fn leave_2_and_5(world: &World) -> CommittedOffset {
    let (consumer, mut stream) = streaming(world).await;
    settle(take(&mut stream, 10).await, &[2, 5]);
    consumer.close().await.unwrap();
    committed(world).await
}

async fn committed(world: &World) -> CommittedOffset {
    let consumer = member(world, 9).await.build().unwrap();
    let mut found = consumer.committed([(TOPIC, 0)]).await.unwrap();
    found.remove(&TopicPartition::new(TOPIC, 0)).unwrap()
}

async fn next_owner_reads(world: &World) -> Vec<i64> {
    let (_consumer, mut stream) = streaming(world).await;
    drain(&mut stream).await
}

#[test]
fn a_stream_lists_nothing_unless_it_has_released_or_was_asked_to() {
    simulate_each([false, true].into_iter(), async |keeps_acks| {
        let world = World::new(1, 1, 5);
        let (mut consumer, mut stream) = streaming(&world).await;
        if keeps_acks {
            consumer.keep_acks();
        }
        let mut records = take(&mut stream, 5).await;
        let _held = records.remove(1);
        settle(records, &[]);
        sleep(seconds(6)).await;
        drop(consumer);
        assert_eq!(committed(&world).await.metadata().is_empty(), !keeps_acks);
        assert_eq!(
            next_owner_reads(&world).await,
            if keeps_acks { vec![1] } else { vec![1, 2, 3, 4] }
        );
    });
}

#[test]
fn a_list_passes_through_owners_that_finish_little_or_nothing() {
    simulate(async || {
        let world = World::new(1, 1, 12);
        leave_2_and_5(&world).await;
        let (idle, _) = streaming(&world).await;
        idle.position((TOPIC, 0)).await.unwrap();
        idle.commit().await.unwrap();
        drop(idle);

        let (consumer, mut stream) = streaming(&world).await;
        settle(take(&mut stream, 1).await, &[]);
        consumer.close().await.unwrap();
        assert_eq!(next_owner_reads(&world).await, [5, 10, 11]);
    });
}

#[test]
fn auto_commit_sends_a_list_only_when_it_has_changed() {
    simulate(async || {
        let world = World::new(1, 1, 5);
        let (mut consumer, mut stream) = streaming(&world).await;
        consumer.keep_acks();
        let mut records = take(&mut stream, 5).await;
        for commits in 1..=3 {
            records.pop().unwrap().ack();
            sleep(seconds(30)).await;
            assert_eq!(world.commits(0), vec![0; commits]);
        }
    });
}

#[test]
fn a_poll_or_a_seek_reads_every_record_whatever_is_listed() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        leave_2_and_5(&world).await;
        let mut polled = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        assert_eq!(polled.next_batch().await.unwrap().unwrap().len(), 8);
        drop(polled);

        let (consumer, _stream) = streaming(&world).await;
        consumer.position((TOPIC, 0)).await.unwrap();
        consumer.seek((TOPIC, 0), 2).unwrap();
        consumer.close().await.unwrap();
        assert_eq!(next_owner_reads(&world).await, Vec::from_iter(2..10));
    });
}

#[test]
fn a_list_that_was_copied_to_another_offset_or_topic_skips_nothing() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let listed = leave_2_and_5(&world).await;
        for offset in [1, 2] {
            let copier = member(&world, 3).await.build().unwrap();
            let copy = CommittedOffset::new(offset).with_metadata(listed.metadata());
            copier.commit_offsets([((TOPIC, 0), copy)]).await.unwrap();
            assert_eq!(next_owner_reads(&world).await, Vec::from_iter(offset..10));
            world.recreate(10);
        }
    });
}

#[test]
fn records_that_a_new_leader_has_put_at_listed_offsets_are_delivered() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        (0..10).for_each(|_| world.fill(0, 1));
        leave_2_and_5(&world).await;
        world.truncate(TOPIC, 0, 7);
        world.fill(0, 3);
        assert_eq!(next_owner_reads(&world).await, [2, 5, 7, 8, 9]);
    });
}

#[test]
fn a_dropped_record_is_never_listed_as_acknowledged() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (consumer, mut stream) = streaming(&world).await;
        let mut records = take(&mut stream, 10).await;
        records.retain(|record| ![4, 7].contains(&record.offset()));
        settle(records, &[1]);
        assert_eq!(consumer.close().await.unwrap_err().kind(), ErrorKind::Unacknowledged);
        assert_eq!(next_owner_reads(&world).await, [1, 4, 5, 6, 7, 8, 9]);
    });
}

#[test]
fn a_list_that_the_broker_finds_too_long_is_shortened_and_the_commit_is_stored() {
    let refusals = [codes::OFFSET_METADATA_TOO_LARGE, codes::INVALID_COMMIT_OFFSET_SIZE];
    simulate_each(refusals.into_iter(), async |refusal| {
        let world = World::new(1, 1, 400);
        let (consumer, mut stream) = streaming(&world).await;
        settle(take(&mut stream, 400).await, &Vec::from_iter((1..400).step_by(2)));
        world.inject(Fault::on(Api::OffsetCommit).error(refusal).times(2));
        consumer.close().await.unwrap();
        let commit = committed(&world).await;
        assert!(commit.offset() == 1 && (90..110).contains(&commit.metadata().len()), "{commit:?}");
        let again = next_owner_reads(&world).await;
        assert!(again.starts_with(&[1, 3, 5]) && again.ends_with(&[397, 398, 399]));
    });
}

#[test]
fn what_a_poll_has_begun_to_repeat_is_repeated_to_the_end() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        leave_2_and_5(&world).await;
        let mut polled = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        polled.next_batch_up_to(2).await.unwrap();
        polled.close().await.unwrap();
        assert_eq!(next_owner_reads(&world).await, Vec::from_iter(4..10));
    });
}
