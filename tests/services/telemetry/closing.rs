//! The last push.

use super::*;

#[test]
fn close_pushes_what_came_since_and_nothing_follows() {
    simulate(async || {
        let world = subscribed(1, everything());
        let producer = producer_of(&world).await;
        assert!(!next_push(&world).await.is_terminating());
        write(&producer, 0).await;
        let [second, _third] = [producer.clone(), producer.clone()];
        producer.close().await.unwrap();
        let last = world.metrics_pushes().pop().unwrap();
        assert!(last.is_terminating());
        assert_eq!(values(&last, "record.queue.time.max").len(), 1);

        second.close().await.unwrap();
        sleep(5 * INTERVAL).await;
        assert_eq!(asked_and_pushed(&world), [1, 2]);
    });
}

#[test]
fn a_broker_that_ignores_or_refuses_the_last_push_costs_half_a_second_at_most() {
    let on_push = || Fault::on(Api::PushTelemetry);
    let cases = [
        (on_push().hang(), seconds(30), millis(500)),
        (on_push().hang(), millis(100), millis(100)),
        (on_push().disconnect(), seconds(30), millis(0)),
        (on_push().error(codes::INVALID_RECORD), seconds(30), millis(0)),
    ];
    simulate_each(cases.into_iter(), async |(fault, close_timeout, wait)| {
        let world = subscribed(1, everything());
        let client = world.client().connect().await.unwrap();
        let producer = client.producer().close_timeout(close_timeout).build().unwrap();
        let consumer = client.consumer().group(GROUP).close_timeout(close_timeout);
        let mut consumer =
            consumer.reset(OffsetResetStrategy::Earliest).subscribe([TOPIC]).unwrap();
        consumer.next_batch().await.unwrap();
        sleep(seconds(1)).await;
        let (fault, start) = (world.inject(fault), Instant::now());
        producer.close().await.unwrap();
        assert_eq!(start.elapsed(), wait);
        consumer.close().await.unwrap();
        assert_eq!((start.elapsed(), fault.hits()), (2 * wait, 2));
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(10));
        assert_eq!(world.members(GROUP).len(), 0);
    });
}

#[test]
fn close_does_not_wait_for_a_subscription() {
    simulate(async || {
        let world = subscribed(1, everything());
        world.inject(Fault::on(Api::GetTelemetrySubscriptions).hang());
        let producer = producer_of(&world).await;
        sleep(seconds(1)).await;
        let start = Instant::now();
        producer.close().await.unwrap();
        assert_eq!((start.elapsed(), asked_and_pushed(&world)), (Duration::ZERO, [1, 0]));
    });
}

#[test]
fn dropping_sends_nothing_and_leaves_nothing_behind() {
    simulate(async || {
        let world = subscribed(1, everything());
        let client = world.client().connect().await.unwrap();
        let both = (client.producer().build().unwrap(), client.consumer().build().unwrap());
        sleep(seconds(1)).await;
        drop((client, both));
        sleep(5 * INTERVAL).await;
        assert_eq!((asked_and_pushed(&world), world.open_connections()), ([2, 0], 0));
    });
}
