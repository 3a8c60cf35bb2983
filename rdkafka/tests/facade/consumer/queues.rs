//! The queues of single partitions, and being told that a queue has something.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rdkafka::Message;
use rdkafka::Offset::{self, Beginning};
use rdkafka::consumer::Consumer;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::{KafkaError, KafkaResult};

use super::world::*;
use crate::support::*;

on_both!(a_split_queue_has_its_own_records_ends_and_offsets);

fn take(queue: &PartitionQueue<Diary>) -> KafkaResult<i64> {
    queue.poll(PATIENCE).unwrap().map(|message| message.offset())
}

fn a_split_queue_has_its_own_records_ends_and_offsets(new: NewWorld) {
    let world = new(&[1, 2]);
    let consumer = Arc::new(world.consumer(&[("enable.partition.eof", "true")]));
    let queue = consumer.split_partition_queue(&world.topic, 1).unwrap();
    consumer.assign(&world.list(&[(0, Beginning), (1, Beginning)])).unwrap();
    assert_eq!([(); 3].map(|()| take(&queue)), [Ok(0), Ok(1), Err(KafkaError::PartitionEOF(1))]);
    assert_eq!([(); 2].map(|()| next(&consumer)), [Ok((0, 0)), Err(KafkaError::PartitionEOF(0))]);
    consumer.seek(&world.topic, 1, Beginning, PATIENCE).unwrap();
    assert_eq!(take(&queue), Ok(0));
    assert_quiet(&consumer);
    drop((consumer, queue));
    assert_eq!(world.committed(1), Offset::Offset(1));
}

#[test]
fn a_queue_that_nobody_reads_holds_back_no_other_and_loses_nothing() {
    const BATCHES: i64 = 60;
    let world = World::embedded(&[0, 0, 0]);
    for partition in (0..3).cycle().take(3 * BATCHES as usize) {
        world.broker().append("orders", partition, vec![vec![7; 10_000]; 10]);
    }
    let consumer = Arc::new(world.consumer(&[]));
    let queues = [1, 2].map(|number| consumer.split_partition_queue("orders", number).unwrap());
    consumer.assign(&world.list(&[(0, Beginning), (1, Beginning), (2, Beginning)])).unwrap();
    for queue in &queues {
        (0..10 * BATCHES).for_each(|offset| assert_eq!(take(queue), Ok(offset)));
    }
    assert_eq!(read(&consumer, 10 * BATCHES as usize), ranges([(0, 0..10 * BATCHES)]));
}

#[test]
fn a_revocation_empties_a_split_queue() {
    let world = World::embedded(&[5]);
    let consumer = Arc::new(world.consumer(&[]));
    let queue = consumer.split_partition_queue("orders", 0).unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    poll_until(&[&consumer], || count(&consumer) == 1);
    assert_eq!(take(&queue), Ok(0));
    consumer.unsubscribe();
    poll_until(&[&consumer], || count(&consumer) == 0);
    assert!(queue.poll(WHILE).is_none());
}

#[test]
fn the_nonempty_callback_is_enough_to_drive_a_member() {
    let world = World::embedded(&[3]);
    let (mut consumer, calls) = (world.consumer(&[]), Arc::new(AtomicUsize::new(0)));
    let counted = calls.clone();
    consumer.set_nonempty_callback(move || _ = counted.fetch_add(1, Ordering::SeqCst));
    consumer.subscribe(&["orders"]).unwrap();
    let mut offsets = Vec::new();
    while offsets.len() < 3 {
        wait_until(|| calls.swap(0, Ordering::SeqCst) > 0);
        // A poll that serves a callback gives nothing, even though more may wait.
        let polled = (0..10).filter_map(|_| consumer.poll(Duration::ZERO));
        offsets.extend(polled.map(|message| message.unwrap().offset()));
    }
    assert_eq!(offsets, [0, 1, 2]);
}
