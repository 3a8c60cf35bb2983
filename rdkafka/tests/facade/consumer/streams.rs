//! The async consumer.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use rdkafka::Message;
use rdkafka::Offset::{self, Beginning};
use rdkafka::consumer::{CommitMode, Consumer, MessageStream, StreamConsumer};
use tokio::runtime::Builder;
use tokio::time::timeout;

use super::world::*;
use crate::support::*;

on_both!(
    tasks_share_the_messages_and_cancelling_loses_none,
    blocking_calls_work_on_a_single_thread
);

fn tasks_share_the_messages_and_cancelling_loses_none(new: NewWorld) {
    let world = new(&[1000, 1000]);
    let runtime = Builder::new_multi_thread().enable_all().build().unwrap();
    let mut all = runtime.block_on(async {
        let consumer: Arc<StreamConsumer> = Arc::new(world.config(&[]).create().unwrap());
        consumer.subscribe(&[&world.topic]).unwrap();
        let tasks = [(); 4].map(|()| {
            let consumer = consumer.clone();
            tokio::spawn(async move {
                let mut seen = Vec::new();
                while seen.len() < 500 {
                    if let Ok(message) = timeout(Duration::from_millis(1), consumer.recv()).await {
                        seen.push(message.map(|it| (it.partition(), it.offset())).unwrap());
                    }
                }
                seen
            })
        });
        let all = timeout(PATIENCE, futures_util::future::try_join_all(tasks)).await;
        all.unwrap().unwrap().concat()
    });
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter((0..2000).map(|index| (index / 1000, i64::from(index % 1000)))));
}

fn blocking_calls_work_on_a_single_thread(new: NewWorld) {
    let world = new(&[200]);
    block_on(async {
        let consumer: StreamConsumer = world.config(&[]).create().unwrap();
        consumer.assign(&world.list(&[(0, Beginning)])).unwrap();
        let mut stream = consumer.stream();
        // More calls than a tokio task has budget for.
        for offset in 0..200 {
            let message = timeout(PATIENCE, stream.next()).await.unwrap().unwrap().unwrap();
            assert_eq!(message.offset(), offset);
            consumer.commit_message(&message, CommitMode::Async).unwrap();
        }
        consumer.commit(&world.list(&[(0, Offset::Offset(150))]), CommitMode::Sync).unwrap();
        assert_eq!(offsets(&consumer.committed(PATIENCE).unwrap()), [Offset::Offset(150)]);
    });
    assert_eq!(world.committed(0), Offset::Offset(200));
}

#[test]
fn a_stream_that_waits_keeps_the_member_in_its_group() {
    let world = World::embedded(&[0]);
    let limits = [("max.poll.interval.ms", "2000"), ("session.timeout.ms", "2000")];
    block_on(async {
        let consumer: StreamConsumer<_> =
            world.config(&limits).create_with_context(Diary::default()).unwrap();
        consumer.subscribe(&["orders"]).unwrap();
        assert!(timeout(Duration::from_millis(3500), consumer.recv()).await.is_err());
        assert_eq!(consumer.context().take(), ["assign 1 with 0"]);
        assert!(consumer.recv().now_or_never().is_none());
    });
}

#[test]
fn consumers_and_their_futures_can_cross_threads() {
    fn is_shared<T: Send + Sync + Unpin>() {}
    fn is_sent(_: impl Send) {}
    is_shared::<(StreamConsumer, Watched, MessageStream<'_, Diary>)>();
    is_shared::<rdkafka::consumer::ConsumerGroupMetadata>();
    block_on(async {
        let consumer: StreamConsumer = rdkafka::ClientConfig::new().create().unwrap();
        is_sent(consumer.recv());
        assert!(consumer.group_metadata().is_none());
    });
}
