//! Where the producers do better than the real crate's, or refuse what it does.

use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::DeliveryResult;
use rdkafka::producer::{
    BaseProducer, FutureProducer, FutureRecord, Producer, ProducerContext, ThreadedProducer,
};
use rdkafka::{ClientConfig, ClientContext, Message};

use crate::producer::*;
use crate::support::{PATIENCE, block_on, wait_until};

#[test]
fn what_cannot_be_honoured_is_refused() {
    let settings = [("enable.idempotence", "true"), ("enable.gapless.guarantee", "true")];
    let error = with(ClientConfig::new(), &settings).create::<BaseProducer>().unwrap_err();
    assert!(
        matches!(&error, KafkaError::ClientCreation(text) if text.contains("gapless")),
        "{error}"
    );
    assert_eq!(send(&stranded(&[]), record(0).timestamp(-2)), Err(Code::InvalidArgument));
}

#[test]
fn a_flush_ends_the_lingering() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[("linger.ms", "200000")]);
    warm_up(&producer);
    warm_up(&producer);
}

#[test]
fn a_message_that_the_broker_finds_too_large_fails_without_its_neighbours() {
    let cluster = cluster(1);
    cluster.set_topic_config(TOPIC, "max.message.bytes", "500");
    let (producer, text) =
        (producer(cluster.config(), &[("linger.ms", "200000")]), "x".repeat(600));
    warm_up(&producer);
    let lens = [1, 2, 600, 3, 4];
    lens.iter().for_each(|len| send(&producer, record(*len).payload(&text[..*len])).unwrap());
    producer.flush(PATIENCE).unwrap();
    let reports = producer.context().take();
    let seen = |it: &Report| (it.id, it.message.payload().unwrap().len(), it.message.offset());
    let expected = [(1, 1, 1), (2, 2, 2), (600, 600, -1001), (3, 3, 3), (4, 4, 4)];
    assert_eq!(Vec::from_iter(reports.iter().map(seen)), expected);
}

#[test]
fn a_topic_that_appears_late_takes_messages_again() {
    let cluster = cluster(1);
    let settings =
        [("allow.auto.create.topics", "false"), ("topic.metadata.propagation.max.ms", "0")];
    let producer = producer(cluster.config(), &settings);
    send(&producer, record(0).topic("late")).unwrap();
    assert_eq!(flush(&producer), [(0, Some(Code::UnknownTopicOrPartition))]);
    cluster.create_topic("late", 1);
    wait_until(|| send(&producer, record(1).topic("late")).is_ok());
    assert_eq!(flush(&producer), [(1, None)]);
}

#[test]
fn threads_that_poll_together_keep_a_partitions_order() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[("batch.num.messages", "200")]);
    (0..4000).for_each(|id| send(&producer, record(id)).unwrap());
    wait_until(|| cluster.end_offset(TOPIC, 0) == 4000);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| producer.flush(PATIENCE)))));
    assert_eq!(flush(&producer), Vec::from_iter((0..4000).map(|id| (id, None))));
}

#[test]
fn a_future_ends_although_only_errors_are_to_be_reported() {
    let cluster = cluster(1);
    let config = with(cluster.config(), &[("delivery.report.only.error", "true")]);
    let producer: FutureProducer = config.create().unwrap();
    let sending = producer.send(FutureRecord::<(), _>::to(TOPIC).payload("p"), Duration::ZERO);
    assert_eq!(block_on(sending).unwrap().offset, 0);
}

#[test]
fn a_callback_may_drop_the_last_clone() {
    struct Owner(Mutex<Option<ThreadedProducer<Owner>>>, Sender<(usize, bool)>);
    impl ClientContext for Owner {}
    impl ProducerContext for Owner {
        type DeliveryOpaque = usize;

        fn delivery(&self, result: &DeliveryResult<'_>, id: usize) {
            wait_until(|| id != 0 || self.0.lock().unwrap().take().is_some());
            self.1.send((id, result.is_ok())).unwrap();
        }
    }
    let (cluster, (sender, reports)) = (cluster(2), channel());
    cluster.remove_leader(TOPIC, 1);
    let context = Owner(Mutex::default(), sender);
    let producer: ThreadedProducer<_> = cluster.config().create_with_context(context).unwrap();
    (0..2).for_each(|id| producer.send(record(id).partition(id as i32)).unwrap());
    let context = producer.context().clone();
    *context.0.lock().unwrap() = Some(producer);
    drop(context);
    // The channel closes once the producer has let go of its context.
    assert_eq!(Vec::from_iter(reports), [(0, true), (1, false)]);
}
