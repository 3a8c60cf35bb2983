//! `try_send` while lookups are slow, memory is short, or the producer ends.

use futures_util::{FutureExt, poll};
use gracchus::{Partitioner, Producer, ProducerBuilder, ProducerRecord, Recovery};
use test_support::embedded::*;

async fn builder(world: &World) -> ProducerBuilder {
    world.client().connect().await.unwrap().producer()
}

fn record(value: &str) -> ProducerRecord<'_> {
    ProducerRecord::to(TOPIC).value(value)
}

fn values(world: &World, partition: i32) -> Vec<String> {
    let records = world.records(TOPIC, partition).into_iter();
    records.map(|record| String::from_utf8(record.value.unwrap()).unwrap()).collect()
}

/// How many records it took.
fn fill(producer: &Producer) -> usize {
    let mut outcomes = std::iter::repeat_with(|| producer.try_send(record("filler"))).enumerate();
    let (count, error) = outcomes.find_map(|(count, it)| Some((count, it.err()?))).unwrap();
    assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::BufferFull, true));
    count
}

#[test]
fn a_send_does_not_overtake_held_records() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.build().unwrap();
        producer.try_send(record("1")).unwrap();
        producer.send(record("2")).await.unwrap();
        // These wait for a partition that is about to be added.
        producer.try_send(record("new").partition(1)).unwrap();
        producer.try_send(record("3").partition(0)).unwrap();
        producer.send(record("4").partition(0)).await.unwrap();
        sleep(millis(200)).await;
        world.grow_topic_to(TOPIC, 2);
        producer.close().await.unwrap();
        assert_eq!(values(&world, 0), ["1", "2", "3", "4"]);
        assert_eq!(values(&world, 1), ["new"]);
    });
}

#[test]
fn held_records_count_against_the_budget_and_a_flush_waits_for_them() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.memory_budget(10_000).build().unwrap();
        world.inject(Fault::on(Api::Metadata).topic(TOPIC).times(1).delay(seconds(5)));
        let count = fill(&producer);
        assert!(count > 200 && producer.buffered_bytes() <= 10_000, "{count}");
        producer.flush().await.unwrap();
        assert_eq!((values(&world, 0).len(), producer.buffered_bytes()), (count, 0));
    });
}

#[test]
fn a_full_buffer_ends_the_lingering() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let builder = builder(&world).await.memory_budget(10_000).linger(seconds(60));
        let producer = builder.build().unwrap();
        producer.send(record("first")).await.unwrap();
        let count = fill(&producer);
        sleep(seconds(1)).await;
        assert_eq!(values(&world, 0).len(), count + 1);
        producer.try_send(record("lingers")).unwrap();
        sleep(seconds(1)).await;
        assert_eq!(values(&world, 0).len(), count + 1);
    });
}

#[test]
fn room_that_a_send_waits_for_is_not_taken_from_it() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.memory_budget(10_000).build().unwrap();
        world.inject(Fault::on(Api::Produce).times(1).delay(seconds(5)));
        let large = "x".repeat(6000);
        producer.send(record(&large)).await.unwrap();
        let mut waiting = Box::pin(producer.send(record(&large)));
        assert!(poll!(&mut waiting).is_pending());
        assert_eq!(fill(&producer), 0);
        waiting.await.unwrap();
        assert!(fill(&producer) > 0);
    });
}

#[test]
fn what_can_never_be_sent_is_refused_at_once_and_is_no_full_buffer() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let builder = builder(&world).await.memory_budget(2000).max_record_bytes(500);
        let producer = builder.build().unwrap();
        fill(&producer);
        let kind = |record| producer.try_send(record).unwrap_err().kind();
        let large = "x".repeat(600);
        assert_eq!(kind(record(&large)), ErrorKind::LimitExceeded);
        assert_eq!(kind(ProducerRecord::to("no name")), ErrorKind::Usage);
        assert_eq!(kind(record("").partition(-1)), ErrorKind::Usage);
        assert_eq!(kind(record("").timestamp(-2)), ErrorKind::Usage);
        assert!(producer.clone().close().now_or_never().is_none());
        assert_eq!(kind(record("")), ErrorKind::Closed);
    });
}

#[test]
fn held_records_fail_at_the_delivery_timeout_and_a_flush_reports_that() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.delivery_timeout(seconds(10)).build().unwrap();
        let (silence, began) = (world.inject(Fault::on(Api::Metadata).hang()), Instant::now());
        drop(producer.try_send(record("late")).unwrap());
        let error = producer.flush().await.unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Timeout, false));
        assert!(error.to_string().contains(TOPIC), "{error}");
        assert_eq!((began.elapsed().as_secs(), producer.buffered_bytes()), (10, 0));

        silence.remove();
        sleep(seconds(120)).await;
        producer.try_send(record("next")).unwrap().await.unwrap();
        assert_eq!(values(&world, 0), ["next"]);
    });
}

#[test]
fn a_topic_that_appears_in_time_gets_its_held_records() {
    simulate(async || {
        let world = World::on(Cluster::builder().auto_create_topics(false).in_memory(), 1, 0);
        let producer = builder(&world).await.build().unwrap();
        let delivery = producer.try_send(ProducerRecord::to("late")).unwrap();
        sleep(seconds(10)).await;
        world.create_topic("late", 1);
        assert_eq!(delivery.await.unwrap().offset(), Some(0));
    });
}

#[test]
fn dropping_the_producer_fails_held_records() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let delivery = builder(&world).await.build().unwrap().try_send(record("lost")).unwrap();
        let error = delivery.await.unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Closed, false));
    });
}

#[test]
fn a_held_record_that_fails_leaves_its_transaction_to_be_aborted() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let builder = builder(&world).await.auto_create_topics(false);
        let producer = builder.build_transactional("id").await.unwrap();
        producer.begin_transaction().unwrap();
        producer.try_send(record("with the rest")).unwrap();
        producer.try_send(ProducerRecord::to("absent")).unwrap();
        let error = producer.commit_transaction().await.unwrap_err();
        assert_eq!(
            (error.kind(), error.recovery()),
            (ErrorKind::UnknownTopic, Some(Recovery::Abort))
        );
        producer.abort_transaction().await.unwrap();
    });
}

#[test]
fn a_custom_partitioner_sees_a_held_record_whole_and_may_fail_without_harm() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let by_header = Partitioner::custom(|record, count| {
            let wanted = record.last_header("to").expect("a header").value().unwrap();
            i32::from(wanted[0] as i8) % count
        });
        let producer = builder(&world).await.partitioner(by_header).build().unwrap();
        let sound = record("sound").header("to", &[1]);
        let [before, bare, after] =
            [sound.clone(), record("bare"), sound].map(|it| producer.try_send(it).unwrap());
        let error = bare.await.unwrap_err();
        assert!(before.await.is_ok() && after.await.is_ok());
        assert!(error.to_string().contains("the custom partitioner panicked"), "{error}");

        world.create_topic("other", 2);
        let [negative, odd] = [[0xff], [5]]
            .map(|to| producer.try_send(ProducerRecord::to("other").header("to", &to)).unwrap());
        assert_eq!(negative.await.unwrap_err().kind(), ErrorKind::Usage);
        assert_eq!(odd.await.unwrap().topic_partition().partition(), 1);
        assert_eq!(producer.buffered_bytes(), 0);
    });
}

#[test]
fn a_custom_partitioner_is_told_the_partitions_of_the_topic_that_gets_the_record() {
    simulate(async || {
        let world = World::new(1, 3, 0);
        let last = Partitioner::custom(|_, count| count - 1);
        let builder = builder(&world).await.partitioner(last).auto_create_topics(false);
        let producer = builder.build().unwrap();
        producer.send_and_wait(record("first")).await.unwrap();
        world.delete_topic(TOPIC);
        producer.send_and_wait(record("lost")).await.unwrap_err();
        world.create_topic(TOPIC, 12);
        let written = producer.try_send(record("next")).unwrap().await.unwrap();
        assert_eq!(written.topic_partition().partition(), 11);
    });
}

#[test]
fn closing_a_producer_is_a_future_that_threads_can_share() {
    fn shared<F: Future + Send + Sync>(future: F) -> F {
        future
    }
    simulate(async || {
        let world = World::new(1, 1, 0);
        shared(builder(&world).await.build().unwrap().close()).await.unwrap();
    });
}
