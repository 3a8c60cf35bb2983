//! A producer's figures under faults, on a paused clock.

use gracchus_mock::Api;
use test_support::embedded::*;

use super::*;

#[test]
fn queue_time_ends_at_the_first_send_and_send_latency_at_the_confirmation() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.inject(Fault::on(Api::Produce).times(2).error(codes::NOT_LEADER_OR_FOLLOWER));
        world.inject(Fault::on(Api::Produce).delay_reply(millis(70)).throttle(millis(300)));
        let (client, recorder) = watched(world.client()).await;
        let producer = client.producer().linger(seconds(1)).build().unwrap();
        queue(&producer, TOPIC, 0..1, 4).await;
        let queued = Instant::now();
        producer.send_and_wait(ProducerRecord::to(TOPIC)).await.unwrap();

        let (metrics, latency) = (producer.metrics(), queued.elapsed());
        assert_eq!((metrics.queue_time().count(), metrics.queue_time().sum()), (1, seconds(1)));
        assert_eq!((metrics.send_latency().count(), metrics.send_latency().sum()), (1, latency));
        assert_eq!(
            (metrics.request_latency().count(), metrics.request_latency().sum()),
            (3, millis(70))
        );
        assert_eq!(
            (metrics.throttle_time().count(), metrics.throttle_time().sum()),
            (1, millis(300))
        );
        let counts = metrics.topic(TOPIC).unwrap();
        assert_eq!(
            [counts.records(), counts.batches(), counts.errors(), counts.retries()],
            [5, 1, 2, 2]
        );
        let [batch] = &recorder.heard().batches[..] else { panic!("not one batch") };
        assert_eq!(
            (batch.attempts(), batch.queue_time(), batch.latency()),
            (3, Some(seconds(1)), latency)
        );
    });
}

#[test]
fn each_record_of_a_batch_that_is_split_counts_once() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.set_topic_config(TOPIC, "max.message.bytes", "2000");
        let (client, recorder) = watched(world.client()).await;
        let producer = client.producer().linger(seconds(1)).build().unwrap();
        queue(&producer, TOPIC, 0..1, 50).await;
        producer.send(ProducerRecord::to(TOPIC).value(&[0; 3000])).await.unwrap();
        producer.flush().await.unwrap_err();

        let metrics = producer.metrics();
        assert_eq!([metrics.total().records(), metrics.total().failed_records()], [50, 1]);
        assert_eq!(metrics.queue_time().count(), 1);
        let heard = recorder.heard();
        assert_eq!(heard.batches.iter().map(BatchEnded::records).sum::<usize>(), 51);
        let errors = heard.batches.iter().filter_map(|it| Some(it.error()?.kind()));
        assert_eq!(Vec::from_iter(errors), [ErrorKind::LimitExceeded]);
    });
}

#[test]
fn records_that_a_dropped_producer_fails_reach_the_hooks() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let (client, recorder) = watched(world.client()).await;
        let producer = client.producer().linger(seconds(1)).build().unwrap();
        queue(&producer, TOPIC, 0..2, 3).await;
        drop(producer);
        let heard = recorder.heard();
        let row = |it: &BatchEnded| (it.records(), it.attempts(), it.error().unwrap().kind());
        assert_eq!(Vec::from_iter(heard.batches.iter().map(row)), [(3, 0, ErrorKind::Closed); 2]);
    });
}

#[test]
fn only_a_send_that_finds_no_room_counts_as_a_wait() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = world.client().connect().await.unwrap();
        let roomy = client.producer().build().unwrap();
        write(&roomy, TOPIC, 0..1, 20_000).await;
        assert_eq!(roomy.metrics().buffer_waits(), 0);

        let cramped = client.producer().memory_budget(8192).build().unwrap();
        world.inject(Fault::on(Api::Produce).times(1).delay_reply(seconds(5)));
        let watching = async {
            sleep(seconds(1)).await;
            cramped.metrics()
        };
        let ((), stuck) = tokio::join!(write(&cramped, TOPIC, 0..1, 200), watching);
        assert_eq!((stuck.buffer_waits(), stuck.waiting_sends()), (1, 1));
        assert!(stuck.buffered_bytes() > 4096, "{stuck:?}");
        let after = cramped.metrics();
        assert_eq!((after.waiting_sends(), after.buffered_bytes()), (0, 0));
    });
}
