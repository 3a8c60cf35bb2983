//! When nothing is sent.

use gracchus::Settings;
use test_support::kafka::Backend;

use super::*;

scenarios!(a_cluster_without_an_exporter_gives_no_instance_id);

async fn a_cluster_without_an_exporter_gives_no_instance_id(kafka: Backend) {
    let client = kafka.client().await;
    let (consumer, producer) = (client.consumer().build().unwrap(), client.producer().build());
    // A task needs the future to be `Send`.
    let asking = tokio::spawn(async move { consumer.client_instance_id().await });
    assert_eq!((asking.await.unwrap(), producer.unwrap().client_instance_id().await), (None, None));
}

#[test]
fn without_an_exporter_brokers_cannot_tell_whether_it_is_on() {
    simulate(async || {
        let mut histories = Vec::new();
        for enabled in [true, false] {
            let (world, start) = (World::new(3, 3, 0), Instant::now().into_std());
            let client = world.client().connect().await.unwrap();
            let producer = client.producer().push_metrics(enabled).build().unwrap();
            let consumer = client.consumer().push_metrics(enabled).build().unwrap();
            assert_eq!(producer.client_instance_id().await, None);
            write(&producer, 1).await;
            sleep(seconds(700)).await;
            producer.close().await.unwrap();
            consumer.close().await.unwrap();
            let requests = world.requests().into_iter();
            let history = requests.map(|it| (it.api(), it.connection(), it.received_at() - start));
            histories.push(Vec::from_iter(history));
        }
        assert_eq!(histories[0], histories[1]);
    });
}

#[test]
fn the_builders_and_the_setting_turn_it_off() {
    simulate(async || {
        let world = subscribed(1, everything());
        let client = world.client().connect().await.unwrap();
        let text = format!("bootstrap.servers={}\nenable.metrics.push=false", world.bootstrap());
        let configured = Settings::from_properties(text).unwrap().client();
        let configured = configured.connector(world.connector());
        let configured = configured.connect().await.unwrap();

        let producers = [client.producer().push_metrics(false), configured.producer()];
        let producers = producers.map(|builder| builder.build().unwrap());
        let consumers = [client.consumer().push_metrics(false), configured.consumer()];
        let consumers = consumers.map(|builder| builder.build().unwrap());
        sleep(3 * INTERVAL).await;
        for (producer, consumer) in producers.into_iter().zip(consumers) {
            assert_eq!(producer.client_instance_id().await, None);
            producer.close().await.unwrap();
            consumer.close().await.unwrap();
        }
        assert_eq!(asked_and_pushed(&world), [0, 0]);

        let _producer = configured.producer().push_metrics(true).build().unwrap();
        next_push(&world).await;
    });
}

#[test]
fn an_exporter_that_is_installed_later_is_found_on_the_next_connection() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer_of(&world).await;
        write(&producer, 0).await;
        world.subscribe_to_metrics(everything());
        sleep(3 * INTERVAL).await;
        assert_eq!(asked_and_pushed(&world), [0, 0]);
        world.restart_broker(1);
        write(&producer, 0).await;
        next_push(&world).await;
    });
}
