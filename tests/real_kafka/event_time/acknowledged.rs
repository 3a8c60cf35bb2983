//! With acknowledgements, only finished records count.

use gracchus::{ErrorKind, PendingRecord, RecordStream, Stop};

use super::*;

scenarios!(only_the_acknowledged_prefix_counts, handlers_reach_the_final_watermark);

async fn take<const N: usize>(stream: &mut RecordStream) -> [PendingRecord; N] {
    let mut records = Vec::new();
    for _ in 0..N {
        records.push(patiently("a record", stream.recv()).await.unwrap().unwrap());
    }
    records.try_into().unwrap()
}

async fn only_the_acknowledged_prefix_counts(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[1000, 2000, 3000, 4000]]).await;
    let builder = kafka.consumer().await.stop(Stop::Latest).start(Start::Earliest);
    let mut consumer = builder.watermarks(usual()).assign_topics([&topic.name]).unwrap();
    let (handle, mut stream) = (consumer.handle(), consumer.stream().unwrap());
    let reaches = |time| {
        let handle = handle.clone();
        tokio::spawn(async move { handle.watermark_reaches(time).await.unwrap() })
    };
    let (early, last) = (reaches(1000), reaches(i64::MAX));
    let [first, second, third, fourth] = take(&mut stream).await;
    third.ack();
    assert_eq!(handle.watermark(), None);
    first.ack();
    second.release();
    assert_eq!((handle.watermark(), consumer.checkpoint().watermark()), (Some(990), Some(990)));
    assert!(
        str::from_utf8(&consumer.checkpoint().to_bytes()).unwrap().contains("event-time 1000\n")
    );

    let [second] = take(&mut stream).await;
    assert!(!handle.is_late(second.as_record()));
    second.ack();
    assert_eq!(patiently("the waiter", early).await.unwrap(), 2990);
    assert!(stream.recv().await.unwrap().is_none());
    assert_eq!(handle.watermark(), Some(2990));
    fourth.ack();
    assert_eq!(patiently("the waiter", last).await.unwrap(), i64::MAX);
}

async fn handlers_reach_the_final_watermark(kafka: Backend) {
    let times = Vec::from_iter((1..200).map(|n| n * 100));
    let topic = topic_of(&kafka, &[&times, &times[..50]]).await;
    let builder = kafka.consumer().await.stop(Stop::Latest).start(Start::Earliest);
    let consumer =
        builder.watermarks(usual().aligned(millis(500))).assign_topics([&topic.name]).unwrap();
    let (handle, watcher) = (consumer.handle(), consumer.handle());
    let run = consumer.process(move |record| {
        let handle = handle.clone();
        async move {
            tokio::time::sleep(millis(record.offset() as u64 % 3)).await;
            if handle.is_late(record.as_record()) { Err("late") } else { Ok(()) }
        }
    });
    patiently("the end", run.order(gracchus::process::Order::Any).run()).await.unwrap();
    assert_eq!(watcher.watermark_reaches(i64::MAX).await.unwrap(), i64::MAX);
}

#[tokio::test(start_paused = true)]
async fn unfinished_records_keep_a_partition_from_idling_and_a_read_from_its_final_watermark() {
    let clicks = Clicks::new(1, 2);
    clicks.write(0, [1000, 2000, 3000]);
    let builder = clicks.consumer().await.watermarks(usual().idle_after(millis(1000)));
    let stop = Stop::offsets([((CLICKS, 0), 99), ((CLICKS, 1), 1)]);
    let mut consumer = builder.stop(stop).assign_topics([CLICKS]).unwrap();
    let (handle, mut stream) = (consumer.handle(), consumer.stream().unwrap());
    let [first, second, third] = take(&mut stream).await;
    first.ack();
    drop(second);
    third.ack();
    tokio::time::sleep(millis(5000)).await;
    assert_eq!((idle_partitions(&consumer), handle.watermark()), (vec![1], Some(990)));

    drop(consumer);
    assert_eq!(handle.watermark_reaches(991).await.unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(handle.watermark(), Some(990));
}
