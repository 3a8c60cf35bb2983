use gracchus::{Consumer, Start};
use test_support::kafka::*;

scenarios!(
    seek_discards_what_was_prefetched,
    the_last_of_many_seeks_wins,
    seek_to_beginning_and_end_take_some_partitions_or_all,
    a_paused_partition_is_silent_and_resumes_where_it_stopped,
    a_seek_survives_pause_and_resume,
    the_start_survives_a_pause_before_the_first_record,
    resuming_what_is_not_paused_changes_nothing,
    the_position_moves_on_delivery_and_not_on_receipt,
);

async fn from_earliest(kafka: &Backend, topic: &Topic) -> Consumer {
    kafka.consumer().await.start(Start::Earliest).assign(topic.partitions()).unwrap()
}

async fn seek_discards_what_was_prefetched(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let mut consumer = from_earliest(&kafka, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..10).await;

    for offset in [11_111, 5, 0, 6_001, DEPTH - 10] {
        consumer.seek(topic.partition(0), offset).unwrap();
        assert_eq!(positions(&consumer).await, [offset]);
        assert_reads_all(&mut consumer, &topic, offset..offset + 10).await;
    }
}

async fn the_last_of_many_seeks_wins(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let partition = topic.partition(0);
    let mut consumer = from_earliest(&kafka, &topic).await;

    for offset in (0..50).map(|round| round * 100) {
        consumer.seek_to_end([&partition]).unwrap();
        tokio::task::yield_now().await;
        consumer.seek(&partition, offset).unwrap();
        tokio::task::yield_now().await;
    }

    assert_reads_all(&mut consumer, &topic, 4_900..DEPTH).await;
}

async fn seek_to_beginning_and_end_take_some_partitions_or_all(kafka: Backend) {
    let topic = kafka.backlog(2).await;
    kafka.delete_records(&topic.partition(1), 300).await;
    let mut consumer = from_earliest(&kafka, &topic).await;

    consumer.seek_to_end([topic.partition(0)]).unwrap();
    assert_eq!(positions(&consumer).await, [DEPTH, 300]);
    consumer.seek_all_to_end().unwrap();
    assert_eq!(positions(&consumer).await, [DEPTH, DEPTH]);
    consumer.seek_to_beginning([topic.partition(1)]).unwrap();
    assert_reads(&mut consumer, [(topic.partition(1), 300..DEPTH)]).await;
    consumer.seek_all_to_beginning().unwrap();
    assert_eq!(positions(&consumer).await, [0, 300]);
}

async fn a_paused_partition_is_silent_and_resumes_where_it_stopped(kafka: Backend) {
    let topic = kafka.backlog(2).await;
    let mut consumer = from_earliest(&kafka, &topic).await;
    let batch = next_batch(&mut consumer, 10).await;
    let (paused, other) =
        (topic.partition(batch.partition()), topic.partition(1 - batch.partition()));

    consumer.pause([&paused]).unwrap();
    assert_eq!(consumer.paused(), [topic.partition(batch.partition())]);
    assert_reads(&mut consumer, [(other, 0..DEPTH)]).await;
    assert_no_records(&mut consumer).await;

    consumer.resume([&paused]).unwrap();
    assert_eq!(consumer.paused(), []);
    assert_reads(&mut consumer, [(paused, batch.next_offset()..DEPTH)]).await;
}

async fn a_seek_survives_pause_and_resume(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let partition = topic.partition(0);
    let mut consumer = from_earliest(&kafka, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..1).await;

    consumer.seek(&partition, 0).unwrap();
    consumer.pause([&partition]).unwrap();
    consumer.resume([&partition]).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..100).await;

    consumer.pause([&partition]).unwrap();
    consumer.seek(&partition, 50).unwrap();
    assert_no_records(&mut consumer).await;
    consumer.resume([&partition]).unwrap();
    assert_reads_all(&mut consumer, &topic, 50..DEPTH).await;
}

async fn the_start_survives_a_pause_before_the_first_record(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let start = Start::offsets([(topic.partition(0), 42)]);
    let mut consumer = kafka.consumer().await.start(start).assign(topic.partitions()).unwrap();

    consumer.pause(topic.partitions()).unwrap();
    assert_no_records(&mut consumer).await;
    consumer.resume(topic.partitions()).unwrap();

    assert_reads_all(&mut consumer, &topic, 42..DEPTH).await;
}

async fn resuming_what_is_not_paused_changes_nothing(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let mut consumer = from_earliest(&kafka, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..10).await;

    consumer.resume(topic.partitions()).unwrap();

    assert_reads_all(&mut consumer, &topic, 10..DEPTH).await;
}

async fn the_position_moves_on_delivery_and_not_on_receipt(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let mut consumer = from_earliest(&kafka, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..7).await;

    let whole_backlog = DEPTH as u64 * RECORD_BYTES as u64;
    eventually("the backlog to be prefetched", async || {
        consumer.metrics().fetched_bytes() >= whole_backlog
    })
    .await;

    assert_eq!(positions(&consumer).await, [7]);
}
