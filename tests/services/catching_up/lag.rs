//! Lag stays true while a partition is not fetched.

use gracchus::{Consumer, Isolation};
use test_support::embedded::*;
use test_support::kafka::{Backend, NewRecord, eventually};

scenarios!(a_paused_partition_shows_what_has_arrived);

async fn a_paused_partition_shows_what_has_arrived(kafka: Backend) {
    let (topic, client) = (kafka.empty_topic(1).await, kafka.client().await);
    let partition = topic.partition(0);
    let [all, committed] = [Isolation::ReadUncommitted, Isolation::ReadCommitted].map(|level| {
        let builder = client.consumer().start(Start::Earliest).isolation(level);
        let consumer = builder.assign([&partition]).unwrap();
        consumer.pause([&partition]).unwrap();
        consumer
    });
    kafka.produce(&partition, &NewRecord::repeated("plain", 1000)).await;
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&partition, &NewRecord::repeated("open", 7)).await;
    let lags = || [&all, &committed].map(|consumer| consumer.lag(&partition).unwrap());
    eventually("the lags", async || lags() == [Some(1007), Some(1000)]).await;
    producer.abort().await;
    producer.close().await;
}

fn lags(consumer: &Consumer) -> Vec<i64> {
    consumer.metrics().lag().values().copied().collect()
}

#[test]
fn each_leader_is_asked_once_a_second_and_only_for_what_is_paused() {
    simulate(async || {
        let world = World::new(2, 6, 100);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        world.clear_requests();
        reader.run_for(seconds(10)).await;
        assert!(world.sent(Api::ListOffsets).is_empty());

        reader.pause([0, 1, 2, 4].map(|number| (TOPIC, number))).unwrap();
        reader.run_for(seconds(3)).await;
        world.fill_all(1000);
        world.clear_requests();
        reader.run_for(seconds(10)).await;
        assert_eq!(lags(&reader), [1000, 1000, 1000, 0, 1000, 0]);
        let sent = world.sent(Api::ListOffsets);
        assert!((18..=20).contains(&sent.len()), "{}", sent.len());
        assert!(sent.iter().all(|it| it.partitions().len() == [3, 1][it.broker() as usize - 1]));

        reader.resume(reader.paused()).unwrap();
        reader.catch_up(&world).await;
        world.clear_requests();
        reader.run_for(seconds(10)).await;
        assert!(world.sent(Api::ListOffsets).is_empty());
    });
}

#[test]
fn a_consumer_that_is_wholly_paused_looks_up_ends_from_the_first_question_on() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        reader.pause(world.partitions()).unwrap();
        sleep(seconds(5)).await;
        world.fill(0, 1000);
        reader.lag((TOPIC, 0)).unwrap();
        sleep(millis(10)).await;
        assert_eq!(lags(&reader), [1000]);
        sleep(seconds(600)).await;
        world.fill(0, 1000);
        sleep(seconds(2)).await;
        assert_eq!(lags(&reader), [2000]);
    });
}

#[test]
fn a_full_budget_hides_nothing_even_of_a_partition_that_was_idle() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let reader = world.reader_with(|consumer| consumer.memory_budget(64 << 10)).await;
        sleep(seconds(2)).await;
        world.fill(0, 5000);
        sleep(seconds(2)).await;
        world.fill_all(1000);
        sleep(seconds(3)).await;
        assert_eq!(lags(&reader), [6000, 1000]);
    });
}

#[test]
fn a_stream_at_its_limit_shows_what_has_arrived() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut reader =
            world.reader_with(|consumer| consumer.max_in_flight_per_partition(1)).await;
        let mut stream = reader.consumer.stream().unwrap();
        let _held = stream.recv().await.unwrap().unwrap();
        for _ in 0..10 {
            world.fill(0, 100);
            sleep(seconds(1)).await;
        }
        sleep(seconds(2)).await;
        assert_eq!(lags(&reader), [1009]);
    });
}

#[test]
fn a_failed_lookup_is_neither_an_error_nor_an_outage() {
    let on = || Fault::on(Api::ListOffsets);
    let refusals = [codes::TOPIC_AUTHORIZATION_FAILED, codes::NOT_LEADER_OR_FOLLOWER];
    let faults = refusals.map(|code| on().error(code)).into_iter();
    simulate_each(faults.chain([on().hang(), on().disconnect()]), async |fault| {
        let world = World::new(1, 2, 100);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        let fault = world.inject(fault);
        reader.run_for(seconds(1)).await;
        world.fill_all(50);
        reader.run_for(seconds(100)).await;
        assert!((1..=25).contains(&fault.hits()), "{}", fault.hits());
        assert!(reader.events.is_empty(), "{:?}", reader.events);
        assert_eq!((reader.position((TOPIC, 0)).await.unwrap(), reader.next(1)), (100, 150));

        fault.remove();
        reader.run_for(seconds(40)).await;
        assert_eq!(lags(&reader), [50, 0]);
    });
}

#[test]
fn the_lookup_follows_a_new_leader_and_keeps_quiet_about_a_deleted_topic() {
    simulate(async || {
        let world = World::new(2, 1, 100);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        assert_eq!(lags(&reader), [0]);
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.run_for(seconds(3)).await;
        world.move_leader(TOPIC, 0, 2);
        world.fill(0, 30);
        reader.run_for(seconds(5)).await;
        assert_eq!(lags(&reader), [30]);

        world.delete_topic(TOPIC);
        reader.run_for(seconds(60)).await;
        assert!(reader.events.is_empty(), "{:?}", reader.events);
    });
}
