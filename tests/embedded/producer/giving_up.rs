//! Purging, the limit on retries, and the moment at which a record's time is up.

use tokio::time::Instant;

use super::*;

async fn kind_and_doubt(delivery: Delivery) -> (ErrorKind, bool) {
    let error = delivery.await.unwrap_err();
    (error.kind(), error.may_be_written())
}

#[test]
fn a_purge_takes_either_the_queue_or_what_is_in_flight_and_the_producer_goes_on() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.auto_create_topics(false).build().unwrap();
        world.inject(Fault::on(Api::Produce).times(1).delay_reply(seconds(1)));
        let [in_flight, queued] = send(&producer, 0, 0..2).await.try_into().unwrap();
        let held = producer.try_send(ProducerRecord::to("absent")).unwrap();
        sleep(millis(100)).await;

        producer.purge_queued();
        assert_eq!(kind_and_doubt(queued).await, (ErrorKind::Purged, false));
        assert_eq!(kind_and_doubt(held).await, (ErrorKind::Purged, false));
        let later = send(&producer, 0, 2..4).await;
        producer.purge_in_flight();
        assert_eq!(kind_and_doubt(in_flight).await, (ErrorKind::Purged, true));
        assert_eq!(offsets(later).await, [1, 2]);
        producer.flush().await.unwrap();
        assert_eq!((log(&world, 0), producer.buffered_bytes()), (vec![0, 2, 3], 0));
    });
}

#[test]
fn a_purge_of_all_leaves_only_what_was_in_flight_in_doubt() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        world.inject(Fault::on(Api::Produce).times(1).delay_reply(seconds(1)));
        let [in_flight, queued] = send(&producer, 0, 0..2).await.try_into().unwrap();
        sleep(millis(100)).await;

        producer.purge_all();
        assert_eq!(kind_and_doubt(in_flight).await, (ErrorKind::Purged, true));
        assert_eq!(kind_and_doubt(queued).await, (ErrorKind::Purged, false));
        write(&producer, 0, 2..3).await;
        assert_eq!((log(&world, 0), producer.buffered_bytes()), (vec![0, 2], 0));
    });
}

#[test]
fn a_transaction_cannot_commit_after_a_purge() {
    under_both_protocols(async |world| {
        let world = world();
        let producer = transactional(&world).await;
        producer.begin_transaction().unwrap();
        write(&producer, 0, 0..1).await;
        send(&producer, 0, 1..2).await;
        producer.purge_queued();
        let error = producer.commit_transaction().await.unwrap_err();
        assert_eq!(error.recovery(), Some(gracchus::Recovery::Abort));
        producer.abort_transaction().await.unwrap();
        assert_eq!(log(&world, 0), all(0..0));
    });
}

#[test]
fn without_retries_a_lost_reply_repeats_nothing() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        let producer = builder(&world).await.idempotent(false).max_retries(0).build().unwrap();
        world.inject(Fault::on(Api::Produce).times(1).lose_reply());
        assert!(failure(&producer, 0, 0).await.may_be_written());
        world.move_leader(TOPIC, 0, 3 - world.leader(TOPIC, 0).unwrap());
        write(&producer, 0, 1..2).await;
        assert_eq!(log(&world, 0), [0, 1]);
    });
}

#[test]
fn with_a_precision_each_record_of_an_outage_has_its_own_deadline() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let builder = client(&world).await.producer().delivery_timeout(seconds(30));
        let producer = builder.delivery_timeout_precision(seconds(1)).build().unwrap();
        write(&producer, 0, 0..1).await;
        world.stop_broker(1);
        for id in 1..=20 {
            send(&producer, 0, id..id + 1).await;
            sleep(seconds(2)).await;
        }
        world.start_broker(1);
        producer.flush().await.unwrap_err();
        let log = log(&world, 0);
        assert!((7..=8).contains(&log[1]) && log[1..] == all(log[1]..21), "{log:?}");
    });
}

#[test]
fn a_record_that_has_waited_elsewhere_has_only_the_rest_of_its_time() {
    simulate(async || {
        let (world, long_ago) = (World::new(1, 1, 0), Instant::now());
        let producer = producer(&world).await;
        write(&producer, 0, 0..1).await;
        world.stop_broker(1);
        sleep(seconds(25)).await;
        let delivery = producer.try_send_since(ProducerRecord::to(TOPIC), long_ago.into_std());
        assert_eq!(kind_and_doubt(delivery.unwrap()).await.0, ErrorKind::Timeout);
        assert_eq!(long_ago.elapsed().as_secs(), 30);
    });
}

#[test]
fn a_lookup_gives_the_leaders_or_waits_as_long_as_it_is_told() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        world.remove_leader(TOPIC, 0);
        let builder = builder(&world).await.auto_create_topics(false);
        let producer = builder.unknown_topic_timeout(seconds(10)).build().unwrap();
        assert_eq!(producer.leaders(TOPIC), None);
        let leaders = producer.look_up(TOPIC).await.unwrap();
        let by_partition = [-1, 0, 1, 2].map(|partition| leaders.of(partition));
        assert_eq!((leaders.partition_count(), by_partition), (2, [None, None, Some(1), None]));
        world.move_leader(TOPIC, 0, 1);
        write(&producer, 0, 0..1).await;
        assert_eq!(producer.leaders(TOPIC).unwrap().of(0), Some(1));

        let began = Instant::now();
        assert_eq!(producer.look_up("absent").await.unwrap_err().kind(), ErrorKind::UnknownTopic);
        assert!((10..13).contains(&began.elapsed().as_secs()));
    });
}

#[test]
fn a_lookup_of_a_partition_waits_until_the_topic_has_it() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        assert_eq!(producer.look_up(TOPIC).await.unwrap().partition_count(), 1);
        let (leaders, ()) = tokio::join!(producer.look_up_partition(TOPIC, 2), async {
            sleep(millis(500)).await;
            world.grow_topic_to(TOPIC, 3);
        });
        assert_eq!(leaders.unwrap().partition_count(), 3);
        for (absent, kind) in [(-1, ErrorKind::Usage), (3, ErrorKind::UnknownPartition)] {
            let error = producer.look_up_partition(TOPIC, absent).await.unwrap_err();
            assert_eq!(error.kind(), kind, "{error}");
        }
    });
}
