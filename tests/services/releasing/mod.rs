//! Releasing records from streams, and the acknowledgements that a commit lists.

mod lists;

use gracchus::{Consumer, ConsumerBuilder, PendingRecord, RecordStream};
use test_support::embedded::*;

async fn member(world: &World, seed: u64) -> ConsumerBuilder {
    let client = world.client().replayable(seed).connect().await.unwrap();
    client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest)
}

async fn streaming(world: &World) -> (Consumer, RecordStream) {
    let mut consumer = member(world, 1).await.assign([(TOPIC, 0)]).unwrap();
    let stream = consumer.stream().unwrap();
    (consumer, stream)
}

async fn take(stream: &mut RecordStream, count: usize) -> Vec<PendingRecord> {
    let mut records = Vec::new();
    while records.len() < count {
        records.push(stream.recv().await.unwrap().unwrap());
    }
    records
}

/// Acknowledges all that comes until the stream falls silent, and gives the offsets.
async fn drain(stream: &mut RecordStream) -> Vec<i64> {
    let mut offsets = Vec::new();
    while let Ok(record) = timeout(seconds(5), stream.recv()).await {
        let record = record.unwrap().unwrap();
        offsets.push(record.offset());
        record.ack();
    }
    offsets
}

/// Acknowledges the records but for those at `released`, which it releases.
fn settle(records: Vec<PendingRecord>, released: &[i64]) {
    for record in records {
        if released.contains(&record.offset()) { record.release() } else { assert!(record.ack()) }
    }
}

#[test]
fn a_released_record_comes_again_before_any_new_one_and_holds_commits_back() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (consumer, mut stream) = streaming(&world).await;
        let mut records = take(&mut stream, 6).await;
        records.reverse();
        settle(records, &[2, 4]);
        consumer.commit().await.unwrap();
        assert_eq!(world.commits(0), [2]);

        consumer.pause([(TOPIC, 0)]).unwrap();
        assert!(drain(&mut stream).await.is_empty());
        consumer.resume([(TOPIC, 0)]).unwrap();
        assert_eq!(drain(&mut stream).await, [2, 4, 6, 7, 8, 9]);
        consumer.close().await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(10));
    });
}

#[test]
fn a_release_wakes_a_partition_stream_that_waits() {
    simulate(async || {
        let world = World::new(1, 1, 1);
        let mut consumer = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = offers.recv().await.unwrap().unwrap();
        let record = stream.recv().await.unwrap().unwrap();
        let again = tokio::spawn(async move { stream.recv().await.unwrap().unwrap().ack() });
        sleep(millis(10)).await;
        record.release();
        assert!(timeout(millis(1), again).await.unwrap().unwrap());
    });
}

#[test]
fn a_seek_revokes_what_is_in_flight_and_forgets_what_was_released() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (consumer, mut stream) = streaming(&world).await;
        let mut records = take(&mut stream, 3).await;
        let (held, mut revocations) = (records.remove(0), consumer.revocations());
        settle(records, &[1]);
        assert!(!held.is_revoked() && timeout(seconds(1), revocations.next()).await.is_err());

        let revoked = tokio::spawn(held.revoked());
        sleep(millis(1)).await;
        consumer.seek((TOPIC, 0), 8).unwrap();
        revocations.next().await;
        revoked.await.unwrap();
        assert!(timeout(seconds(1), held.revocation().expired()).await.is_err());
        held.release();
        let next = take(&mut stream, 1).await.remove(0);
        assert_eq!((next.offset(), next.is_revoked()), (8, false));
    });
}

#[test]
fn queued_records_see_the_revocation_and_the_handover_is_prompt_and_in_order() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let cluster = Cluster::builder().consumer_heartbeat_interval(seconds(1)).in_memory();
        let world = World::on(cluster, 2, 100);
        let join = async |seed| {
            let member = protocol.choose(member(&world, seed).await, seconds(1));
            let mut consumer = member.subscribe([TOPIC]).unwrap();
            (consumer.stream().unwrap(), consumer)
        };
        let (mut stream, _first) = join(1).await;
        for record in take(&mut stream, 200).await {
            tokio::spawn(async move {
                if record.offset() % 3 == 1 {
                    record.revoked().await;
                    return record.release();
                }
                record.ack();
            });
        }
        let (mut newcomer, _second) = join(2).await;
        let first = timeout(seconds(5), take(&mut newcomer, 1)).await.unwrap().remove(0);
        assert_eq!(first.offset(), 1);
        assert_eq!(drain(&mut newcomer).await, Vec::from_iter((4..100).step_by(3)));
    });
}

#[test]
fn close_revokes_the_records_in_flight_and_waits_for_no_released_one() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (consumer, mut stream) = streaming(&world).await;
        let record = take(&mut stream, 1).await.remove(0);
        let revocation = record.revocation();
        tokio::spawn(async {
            record.revoked().await;
            record.release();
        });
        timeout(seconds(1), consumer.close()).await.unwrap().unwrap();
        timeout(millis(1), revocation.expired()).await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(0));
    });
}

#[test]
fn a_record_released_from_a_deleted_topic_does_not_come_again() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (consumer, mut stream) = streaming(&world).await;
        let records = take(&mut stream, 10).await;
        world.recreate(3);
        assert_eq!(drain(&mut stream).await, [0, 1, 2]);
        settle(records, &[5]);
        assert!(drain(&mut stream).await.is_empty());
        consumer.close().await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(3));
    });
}

#[test]
fn a_record_that_is_released_for_ever_is_stuck_and_holds_up_only_its_partition() {
    simulate(async || {
        let world = World::new(1, 3, 20);
        let consumer = member(&world, 1).await.stuck_after(seconds(20));
        let mut consumer = consumer.assign(world.partitions()).unwrap();
        let (mut stream, mut acknowledged) = (consumer.stream().unwrap(), [0; 3]);
        for _ in 0..200 {
            let record = take(&mut stream, 1).await.remove(0);
            match (record.partition(), record.offset()) {
                (0 | 1, 5) => record.release(),
                (partition, _) => acknowledged[partition as usize] += i32::from(record.ack()),
            }
            sleep(seconds(1)).await;
        }
        assert_eq!(acknowledged, [5, 5, 20]);
        let stuck = consumer.health().problems().to_vec().into_iter().map(|it| it.offset());
        assert_eq!(Vec::from_iter(stuck), [Some(5); 2]);
        consumer.pause(world.partitions()).unwrap();
        assert!(consumer.health().is_ready());
    });
}

#[test]
fn a_partition_that_has_reached_its_stop_is_offered_again_for_a_released_record() {
    simulate(async || {
        let world = World::new(1, 1, 1);
        let consumer = member(&world, 1).await.stop(gracchus::Stop::Latest);
        let mut consumer = consumer.assign([(TOPIC, 0)]).unwrap();
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = offers.recv().await.unwrap().unwrap();
        let record = stream.recv().await.unwrap().unwrap();
        assert!(stream.recv().await.unwrap().is_none());
        record.release();
        let mut stream = offers.recv().await.unwrap().unwrap();
        assert!(stream.recv().await.unwrap().unwrap().ack());
        assert!(offers.recv().await.unwrap().is_none());
    });
}
