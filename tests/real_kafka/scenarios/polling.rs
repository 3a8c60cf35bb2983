use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use gracchus::{Event, Start};
use test_support::kafka::*;

scenarios!(
    cancelled_polls_lose_nothing,
    partitions_take_turns_when_fetches_are_tiny,
    batches_respect_both_limits_on_their_length,
    recv_hands_out_one_owned_record_at_a_time,
    a_waiting_poll_wakes_for_new_records_in_another_task,
    a_replayable_client_reads_like_any_other,
);

async fn cancelled_polls_lose_nothing(kafka: Backend) {
    let topic = kafka.empty_topic(3).await;
    // Compressed, so that polls are also cancelled while their records are being decoded.
    kafka.produce_compressed_sequence(&topic, "gzip", 0..DEPTH).await;
    let builder = kafka.consumer().await.start(Start::Earliest).max_partition_fetch_bytes(10_000);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let mut delivered = Delivered::default();
    let mut cancellations = 0;
    while delivered.count() < 3 * DEPTH {
        let outcome = pin!(consumer.poll()).poll(&mut Context::from_waker(Waker::noop()));
        match outcome.map(Result::unwrap) {
            Poll::Ready(Event::Records(batch)) => delivered.add(&batch),
            Poll::Ready(_) => {}
            Poll::Pending => {
                cancellations += 1;
                tokio::time::sleep(Duration::ZERO).await;
            }
        }
    }

    assert!(cancellations > 0);
    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..DEPTH));
}

async fn partitions_take_turns_when_fetches_are_tiny(kafka: Backend) {
    // More partitions than brokers, so that some compete for the one batch that a fetch may bring.
    let topic = kafka.backlog(6).await;
    let builder = kafka.consumer().await.start(Start::Earliest);
    let builder = builder.fetch_max_bytes(1).max_partition_fetch_bytes(1);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let leaders = kafka.client().await.partitions_for(&topic.name).await.unwrap();
    positions(&consumer).await;

    let mut reached = [0; 6];
    while reached.iter().any(|&offset| offset < DEPTH) {
        let batch = next_batch(&mut consumer, usize::MAX).await;
        let index = batch.partition() as usize;
        assert_eq!(batch.get(0).unwrap().offset(), reached[index]);
        reached[index] = batch.next_offset();

        // Brokers run at their own pace, so only partitions of one broker are compared.
        for rival in (0..6).filter(|&rival| leaders[rival].leader() == leaders[index].leader()) {
            assert!(reached[index] - reached[rival] < DEPTH / 2, "one is starved: {reached:?}");
        }
    }
}

async fn batches_respect_both_limits_on_their_length(kafka: Backend) {
    let topic = kafka.backlog(2).await;
    let builder = kafka.consumer().await.start(Start::Earliest).max_poll_records(50);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let mut delivered = Delivered::default();
    let mut limits = [1, 7, 50, 1_000].into_iter().cycle();
    while delivered.count() < 2 * DEPTH {
        let limit = limits.next().unwrap();
        let batch = next_batch(&mut consumer, limit).await;
        assert!((1..=limit.min(50)).contains(&batch.len()), "{} for {limit}", batch.len());
        assert_eq!(consumer.position(batch.topic_partition()).await.unwrap(), batch.next_offset());
        delivered.add(&batch);
    }

    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..DEPTH));
    assert_eq!(consumer.metrics().records(), 2 * DEPTH as u64);
}

async fn recv_hands_out_one_owned_record_at_a_time(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let builder = kafka.consumer().await.start(Start::Earliest).memory_budget(128 * 1024);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let mut records = Vec::new();
    for offset in 0..DEPTH {
        records.push(consumer.recv().await.unwrap().unwrap());
        assert_eq!(consumer.position(topic.partition(0)).await.unwrap(), offset + 1);
    }
    drop(consumer);

    // Checked last, as a buffer reused too early would have overwritten them by now.
    for (offset, record) in (0..).zip(records) {
        assert_eq!(record.offset(), offset);
        assert_eq!(record.value_bytes().unwrap(), format!("{offset:0RECORD_BYTES$}"));
    }
}

async fn a_waiting_poll_wakes_for_new_records_in_another_task(kafka: Backend) {
    let topic = kafka.empty_topic(1).await;
    let mut consumer = kafka.consumer().await.assign(topic.partitions()).unwrap();
    assert_eq!(positions(&consumer).await, [0]);
    let waiting = tokio::spawn(async move { consumer.next_batch().await });

    kafka.produce(&topic.partition(0), &[NewRecord::of("wake up")]).await;

    let batch = patiently("the record", waiting).await.unwrap().unwrap().unwrap();
    assert_eq!(batch.get(0).unwrap().value(), Some(&b"wake up"[..]));
}

async fn a_replayable_client_reads_like_any_other(kafka: Backend) {
    let topic = kafka.empty_topic(2).await;
    kafka.produce_compressed_sequence(&topic, "zstd", 0..DEPTH).await;
    let client = kafka.client_builder().replayable(7).connect().await.unwrap();

    let mut consumer = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();

    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;
}
