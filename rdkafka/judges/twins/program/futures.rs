//! A signature does not say whether a future is `Send`, or what it borrows. These only have to
//! compile against both crates.

#![allow(dead_code)]

use rdkafka::TopicPartitionList;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::stream_consumer::StreamPartitionQueue;
use rdkafka::consumer::{DefaultConsumerContext, StreamConsumer};
use rdkafka::producer::{FutureProducer, FutureRecord};

fn is_send(_: impl Future + Send) {}

fn borrows_nothing(_: impl Future + Send + 'static) {}

fn of_administration(
    admin: &AdminClient<DefaultClientContext>,
    options: &AdminOptions,
    name: &str,
) {
    borrows_nothing(admin.create_topics([], options));
    borrows_nothing(admin.delete_topics(&[name], options));
    borrows_nothing(admin.create_partitions([], options));
    borrows_nothing(admin.delete_groups(&[name], options));
    borrows_nothing(admin.delete_records(&TopicPartitionList::new(), options));
    borrows_nothing(admin.describe_configs([], options));
    borrows_nothing(admin.alter_configs([], options));
}

fn of_consumers(consumer: &StreamConsumer, queue: &StreamPartitionQueue<DefaultConsumerContext>) {
    is_send(consumer.recv());
    is_send(queue.recv());
}

fn of_producers(producer: &FutureProducer, record: FutureRecord<'_, str, [u8]>) {
    is_send(producer.send(record, None));
}
