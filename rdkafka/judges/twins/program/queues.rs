//! Queues fill up.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{
    BaseProducer, BaseRecord, FutureProducer, FutureRecord, Producer, PurgeConfig,
};

use super::cluster::{MOMENT, PATIENCE, all_of, block_on, config, contents, new_topic, order};
use super::cluster::{name_of, text_of, wait_for};
use super::flow::{Flow, PARTITIONS, Reports};

const FOUR_RECORDS: (&str, &str) = ("queue.buffering.max.messages", "4");
const LINGERING: (&str, &str) = ("linger.ms", "200000");

pub fn run() {
    reports_hold_their_places();
    bytes_count();
    futures_wait_for_room();
    brokers_stand_still();
    a_split_queue_is_not_read();
}

fn producer(settings: &[(&str, &str)]) -> BaseProducer<Reports> {
    config(settings).create_with_context(Reports::default()).unwrap()
}

/// Sends a value of `size` bytes for each number, and prints what each call returned.
fn offer(producer: &BaseProducer<Reports>, topic: &str, numbers: &[usize], size: usize) {
    for &number in numbers {
        let value = format!("{number:size$}");
        let record = BaseRecord::<(), _, _>::with_opaque_to(topic, number).payload(&value);
        match producer.send(record) {
            Ok(()) => println!("  {number} is queued"),
            Err((error, back)) => {
                println!("  {} comes back: {}", back.delivery_opaque, name_of(&error))
            }
        }
    }
}

fn print_reports(producer: &BaseProducer<Reports>) {
    for report in producer.context().take() {
        let is_here = report.thread == thread::current().id();
        let place = if is_here { "this thread" } else { "another thread" };
        println!(
            "  {} is reported on {place}: {:?}",
            report.number,
            report.offset.as_ref().map_err(name_of)
        );
    }
}

fn reports_hold_their_places() {
    println!("A record keeps its place until its report is polled");
    let topic = new_topic(1);
    let producer = producer(&[FOUR_RECORDS, ("enable.idempotence", "true")]);
    offer(&producer, &topic, &[0, 1, 2, 3, 4], 1);
    wait_for("four records in the log", || contents(&topic, 1, &[])[0].len() == 4);
    print_reports(&producer);
    offer(&producer, &topic, &[5], 1);
    println!("  flush: {:?}", producer.flush(PATIENCE));
    print_reports(&producer);
    println!("  in flight: {}", producer.in_flight_count());
    offer(&producer, &topic, &[6], 1);
    println!("  flush: {:?}", producer.flush(PATIENCE));
    println!("  the log: {:?}", contents(&topic, 1, &[])[0]);
}

fn bytes_count() {
    println!("Bytes fill the queue too, and a purge empties it");
    let topic = new_topic(1);
    let producer = producer(&[("queue.buffering.max.kbytes", "1"), LINGERING]);
    offer(&producer, &topic, &[0, 1, 2], 400);
    offer(&producer, &topic, &[3], 224);
    offer(&producer, &topic, &[4], 1);
    producer.purge(PurgeConfig::default().queue());
    println!("  flush: {:?}", producer.flush(PATIENCE));
    print_reports(&producer);
    offer(&producer, &topic, &[5], 1024);
}

fn futures_wait_for_room() {
    println!("A future waits for room as long as it is told to");
    let topic = new_topic(1);
    let record = |value: &'static str| FutureRecord::<(), str>::to(&topic).payload(value);
    let send = async |producer: &FutureProducer, value, patience: Duration| {
        let sent = producer.send(record(value), patience).await;
        sent.map(|delivery| delivery.offset).map_err(|(error, _)| name_of(&error))
    };
    block_on(async {
        let stuck: FutureProducer = config(&[FOUR_RECORDS, LINGERING]).create().unwrap();
        let queued = ["a", "b", "c", "d"].map(|value| stuck.send_result(record(value)).unwrap());
        println!(
            "  at once: {:?}",
            stuck.send_result(record("e")).err().map(|(error, _)| name_of(&error))
        );
        println!("  after a while: {:?}", send(&stuck, "f", Duration::from_millis(300)).await);
        drop(stuck);
        for future in queued {
            let outcome = future.await.map(|sent| sent.map_err(|(error, _)| name_of(&error)));
            println!("  dropped with the producer: {outcome:?}");
        }

        let narrow: FutureProducer = config(&[FOUR_RECORDS]).create().unwrap();
        let sends = futures_util::future::join_all((0..20).map(|_| send(&narrow, "g", PATIENCE)));
        let mut offsets: Vec<_> = sends.await.into_iter().map(Result::unwrap).collect();
        offsets.sort_unstable();
        println!("  with patience: {offsets:?}");
    });
}

fn brokers_stand_still() {
    println!("The queue fills while the brokers stand still");
    let topic = new_topic(1);
    let producer = producer(&[FOUR_RECORDS, ("enable.idempotence", "true")]);
    offer(&producer, &topic, &[0], 1);
    println!("  flush: {:?}", producer.flush(PATIENCE));
    order("freeze 1 2 3");
    offer(&producer, &topic, &[1, 2, 3, 4, 5], 1);
    let flushed = producer.flush(Duration::from_millis(300));
    order("thaw 1 2 3");
    println!("  flush while frozen: {:?}", flushed.as_ref().map_err(name_of));
    println!("  flush: {:?}", producer.flush(PATIENCE));
    print_reports(&producer);
}

fn a_split_queue_is_not_read() {
    const EACH: usize = 2000;
    println!("A full queue of one partition holds up no other");
    let topic = new_topic(PARTITIONS);
    let flow = Flow::to(&topic);
    flow.send(0..EACH * PARTITIONS as usize);
    flow.finish();
    let mut config = config(&[("group.id", &topic), ("queued.min.messages", "10")]);
    config.set("max.partition.fetch.bytes", "1024").set("fetch.queue.backoff.ms", "10");
    let consumer: Arc<BaseConsumer> = Arc::new(config.create().unwrap());
    // Nothing is fetched before the queue has been split.
    order("freeze 1 2 3");
    consumer.assign(&all_of(&topic, PARTITIONS, Offset::Beginning)).unwrap();
    let split = consumer.split_partition_queue(&topic, 0);
    order("thaw 1 2 3");
    let split = split.unwrap();

    let number = |polled: KafkaResult<_>| text_of(&polled.ok()?).parse::<usize>().ok();
    let (mut others, mut own) = (Vec::new(), Vec::new());
    wait_for("the other partitions", || {
        others.extend(std::iter::from_fn(|| consumer.poll(MOMENT)).filter_map(number));
        others.len() >= 3 * EACH
    });
    let strays = others.iter().filter(|&number| number % 4 == 0).count();
    println!("  the consumer gave {} records, {strays} of the split partition", others.len());
    wait_for("the split partition", || {
        own.extend(std::iter::from_fn(|| split.poll(MOMENT)).filter_map(number));
        own.len() >= EACH
    });
    println!("  then the queue gave its own, in order: {}", (0..4 * EACH).step_by(4).eq(own));
}
