//! The `FutureProducer`.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use futures_util::future::join_all;
use rdkafka::producer::future_producer::Delivery;
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord, ThreadedProducer};
use rdkafka::util::Timeout;

use super::*;
use crate::support::block_on;

fn order() -> FutureRecord<'static, str, str> {
    FutureRecord::to(TOPIC).key("k").payload("p").timestamp(9)
}

#[test]
fn the_producers_and_their_futures_can_move_between_threads() {
    fn is_shareable<T: Send + Sync + Unpin>() {}
    is_shareable::<(Noting, ThreadedProducer<Notes>, FutureProducer, DeliveryFuture)>();
}

#[test]
fn a_send_needs_no_runtime() {
    let cluster = cluster(2);
    let producer: FutureProducer = cluster.config().create().unwrap();
    let (mut sending, mut outcome) = (pin!(producer.send(order(), Timeout::Never)), Poll::Pending);
    wait_until(|| {
        outcome = sending.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        outcome.is_ready()
    });
    let expected = Delivery { partition: 1, offset: 0, timestamp: Timestamp::CreateTime(9) };
    assert_eq!(outcome.map(Result::unwrap), Poll::Ready(expected));
}

#[test]
fn sends_from_many_tasks_wait_for_room() {
    let cluster = cluster(2);
    let config = with(cluster.config(), &[("queue.buffering.max.messages", "20")]);
    block_on(async {
        let producer: FutureProducer = config.create().unwrap();
        let tasks = (0..50).map(|_| {
            let producer = producer.clone();
            tokio::spawn(async move { producer.send(order(), PATIENCE).await.unwrap().offset })
        });
        let mut offsets = Vec::from_iter(join_all(tasks).await.into_iter().map(Result::unwrap));
        offsets.sort_unstable();
        assert_eq!(offsets, Vec::from_iter(0..50));
    });
}

#[test]
fn a_full_queue_gives_the_message_back_and_dropping_purges_the_rest() {
    let config = with(ClientConfig::new(), &[("queue.buffering.max.messages", "1")]);
    block_on(async {
        let producer: FutureProducer = config.create().unwrap();
        let queued = producer.send_result(order().headers(headers())).unwrap();
        let (error, back) = producer.send_result(order().headers(headers())).err().unwrap();
        assert_eq!((code_of(&error), back.key), (Code::QueueFull, Some("k")));
        let (error, message) = producer.send(back, Duration::from_millis(30)).await.unwrap_err();
        assert_eq!(
            (code_of(&error), message.partition(), message.offset()),
            (Code::QueueFull, -1, 0)
        );
        assert_eq!((message.timestamp(), message.headers().unwrap().count()), (9.into(), 2));

        drop(producer);
        let (error, message) = queued.await.unwrap().unwrap_err();
        assert_eq!((code_of(&error), message.payload()), (Code::PurgeQueue, Some(&b"p"[..])));
        assert_eq!(message.headers().unwrap().count(), 2);
    });
}
