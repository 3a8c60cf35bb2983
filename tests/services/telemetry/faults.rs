//! Refusals and lost brokers, of which the application must notice nothing.

use gracchus_mock::Corruption;

use super::*;

#[test]
fn a_refused_push_leads_to_a_new_subscription_or_ends_telemetry() {
    let cases = [
        (codes::UNKNOWN_SUBSCRIPTION_ID, Some(Duration::ZERO)),
        (codes::UNSUPPORTED_COMPRESSION_TYPE, Some(Duration::ZERO)),
        (codes::TELEMETRY_TOO_LARGE, Some(INTERVAL)),
        (codes::THROTTLING_QUOTA_EXCEEDED, Some(INTERVAL)),
        (codes::INVALID_RECORD, None),
        (codes::INVALID_REQUEST, None),
    ];
    simulate_each(cases.into_iter(), async |(code, wait)| {
        let world = subscribed(1, everything());
        world.inject(Fault::on(Api::PushTelemetry).times(1).error(code));
        let producer = producer_of(&world).await;
        write(&producer, 0).await;
        sleep(10 * INTERVAL).await;
        producer.close().await.unwrap();

        let refused_at = world.sent(Api::PushTelemetry)[0].received_at();
        let asked_again = world.sent(Api::GetTelemetrySubscriptions).get(1).cloned();
        assert_eq!(asked_again.map(|request| request.received_at() - refused_at), wait);
        let accepted = world.metrics_pushes();
        assert_eq!(accepted.is_empty(), wait.is_none());
        if let Some(first) = accepted.first() {
            assert_eq!(values(first, "record.queue.time.max").len(), 1, "the write is missing");
            assert_eq!(first.compression_type() == 0, code == codes::UNSUPPORTED_COMPRESSION_TYPE);
        }
    });
}

#[test]
fn pushes_move_to_a_broker_that_was_never_met() {
    simulate(async || {
        let world = subscribed(3, everything());
        let _producer = producer_of(&world).await;
        let mut last = next_push(&world).await;
        for _ in 0..2 {
            world.stop_broker(last.broker());
            let next = next_push(&world).await;
            assert!(next.received_at() - last.received_at() < 2 * INTERVAL);
            assert_eq!(next.client_instance_id(), last.client_instance_id());
            last = next;
        }
    });
}

#[test]
fn no_failure_reaches_the_application_or_delays_it_or_is_retried_in_a_hurry() {
    let faults: [fn(Fault) -> Fault; 7] = [
        Fault::hang,
        Fault::disconnect,
        |fault| fault.throttle(seconds(3600)),
        |fault| fault.corrupt(Corruption::Truncate(3)),
        |fault| fault.corrupt(Corruption::HugeSize),
        |fault| fault.error(codes::UNKNOWN_SUBSCRIPTION_ID),
        |fault| fault.error(codes::CLUSTER_AUTHORIZATION_FAILED),
    ];
    let apis = [Api::GetTelemetrySubscriptions, Api::PushTelemetry];
    let cases = apis.into_iter().flat_map(move |api| faults.map(|fault| fault(Fault::on(api))));
    simulate_each(cases, async |fault| {
        let world = subscribed(1, everything());
        let fault = world.inject(fault);
        let client = world.client().connect().await.unwrap();
        let producer = client.producer().build().unwrap();
        let consumer = client.consumer().group(GROUP).stall_timeout(seconds(2));
        let mut consumer = consumer.start(Start::Latest).assign(world.partitions()).unwrap();
        consumer.position((TOPIC, 0)).await.unwrap();
        for _ in 0..100 {
            let start = Instant::now();
            write(&producer, 0).await;
            let event = consumer.poll().await.unwrap();
            assert!(matches!(event, Event::Records(_)), "{event:?}");
            consumer.commit().await.unwrap();
            client.partitions_for(TOPIC).await.unwrap();
            assert!(start.elapsed() < millis(50));
            sleep(seconds(1)).await;
        }
        assert!((2..=30).contains(&fault.hits()), "{}", fault.hits());
        producer.close().await.unwrap();
        consumer.close().await.unwrap();
    });
}

#[test]
fn the_instance_id_is_none_after_a_failure_and_comes_later() {
    simulate(async || {
        let world = subscribed(1, everything());
        world.inject(Fault::on(Api::GetTelemetrySubscriptions).times(1).disconnect());
        let (producer, start) = (producer_of(&world).await, Instant::now());
        assert_eq!((producer.client_instance_id().await, start.elapsed()), (None, Duration::ZERO));
        sleep(seconds(2)).await;
        assert!(producer.client_instance_id().await.is_some());
    });
}
