//! A client does as its subscription says.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::*;

#[test]
fn pushes_keep_the_interval_and_one_broker_and_a_connection_of_their_own() {
    simulate(async || {
        let (world, start) = (subscribed(3, everything()), Instant::now().into_std());
        let producer = producer_of(&world).await;
        for partition in (0..3).cycle().take(100) {
            write(&producer, partition).await;
            sleep(seconds(1)).await;
        }
        let pushes = world.metrics_pushes();
        assert_eq!(asked_and_pushed(&world), [1, pushes.len()]);
        assert!(pushes.len() >= 9);
        assert!((INTERVAL / 2..=INTERVAL * 3 / 2).contains(&(pushes[0].received_at() - start)));
        for pair in pushes.windows(2) {
            assert_eq!(pair[1].received_at() - pair[0].received_at(), INTERVAL);
            assert_eq!(pair[1].broker(), pair[0].broker());
        }
        let own = world.sent(Api::PushTelemetry)[0].connection();
        let others = [Api::Produce, Api::Metadata, Api::InitProducerId].map(|api| world.sent(api));
        assert!(others.iter().flatten().all(|request| request.connection() != own));
    });
}

#[test]
fn each_consumer_and_producer_has_an_instance_id_of_its_own() {
    simulate(async || {
        let world = subscribed(1, everything());
        let client = world.client().connect().await.unwrap();
        let (producer, consumer) = (client.producer().build(), client.consumer().build());
        let (producer, consumer) = (producer.unwrap(), consumer.unwrap());
        let ids = [producer.client_instance_id().await, consumer.client_instance_id().await];
        assert_ne!(ids[0], ids[1]);
        assert_eq!(producer.clone().client_instance_id().await, ids[0]);
        producer.close().await.unwrap();
        consumer.close().await.unwrap();
        let spelt = |id: u128| Some(BASE64_URL_SAFE_NO_PAD.encode(id.to_be_bytes()));
        let pushers = world.metrics_pushes().into_iter().map(|it| spelt(it.client_instance_id()));
        assert_eq!(Vec::from_iter(pushers), ids);
    });
}

#[test]
fn a_subscription_that_comes_changes_and_goes_is_followed() {
    simulate(async || {
        let to = |prefixes: &[&str]| MetricsSubscription::to(prefixes.to_vec()).interval(INTERVAL);
        let names = |push| Vec::from_iter(protobuf::points(&push).into_iter().map(|it| it.name));
        let world = subscribed(1, to(&[]));
        let _producer = producer_of(&world).await;
        sleep(INTERVAL * 5 / 2).await;
        assert_eq!(asked_and_pushed(&world), [3, 0]);

        let total = "org.apache.kafka.producer.connection.creation.total";
        world.subscribe_to_metrics(to(&["org.apache.kafka.consumer.", total]));
        assert_eq!(names(next_push(&world).await), [total]);
        world.subscribe_to_metrics(to(&["org.apache.kafka.consumer."]));
        assert!(next_push(&world).await.data().is_empty());
        world.subscribe_to_metrics(to(&["org.apache.kafka.producer.conn"]));
        assert_eq!(names(next_push(&world).await).len(), 2);

        world.subscribe_to_metrics(to(&[]));
        sleep(10 * INTERVAL).await;
        let ids = world.metrics_pushes().into_iter().map(|push| push.client_instance_id());
        let ids = Vec::from_iter(ids);
        assert_eq!(ids, [ids[0]; 3]);
    });
}

#[test]
fn the_brokers_favourite_codec_is_used() {
    let cases = [(vec![4, 1], 4), (vec![3], 3), (vec![2], 2), (vec![9, -1, 1], 1), (vec![], 0)];
    simulate_each(cases.into_iter(), async |(accepted, used)| {
        let world = subscribed(1, everything().compression_types(accepted));
        let producer = producer_of(&world).await;
        write(&producer, 0).await;
        let push = next_push(&world).await;
        assert_eq!((push.compression_type(), protobuf::points(&push).len()), (used, 8));
    });
}

#[test]
fn a_push_that_would_be_too_large_loses_the_figures_of_single_brokers_first() {
    simulate_each(
        [(1 << 20, 12), (540, 6), (1, 0), (-5, 0)].into_iter(),
        async |(limit, count)| {
            let world = subscribed(3, everything().max_bytes(limit));
            let producer = producer_of(&world).await;
            for partition in 0..3 {
                write(&producer, partition).await;
            }
            let points = protobuf::points(&next_push(&world).await);
            assert_eq!((points.len(), asked_and_pushed(&world)), (count, [1, 1]));
            assert!(points.iter().take(6).all(|point| point.labels.is_empty()));
        },
    );
}

#[test]
fn absurd_intervals_and_lists_do_no_harm() {
    let prefixes = |count| MetricsSubscription::to((0..count).map(|n: u32| n.to_string()));
    let cases = [
        (everything().interval(millis(1)), [1..=1, 590..=600]),
        (everything().interval(Duration::ZERO), [1..=1, 0..=0]),
        (everything().interval(Duration::MAX), [1..=1, 0..=0]),
        (prefixes(20_000).interval(INTERVAL), [1..=1, 5..=6]),
        // This one is refused as malformed, and asked for again less and less often.
        (prefixes(50_000).interval(INTERVAL), [5..=7, 0..=0]),
    ];
    simulate_each(cases.into_iter(), async |(subscription, [asked, pushed])| {
        let world = subscribed(1, subscription);
        let producer = producer_of(&world).await;
        sleep(seconds(60)).await;
        let counts = asked_and_pushed(&world);
        assert!(asked.contains(&counts[0]) && pushed.contains(&counts[1]), "{counts:?}");
        write(&producer, 0).await;
        producer.close().await.unwrap();
    });
}
