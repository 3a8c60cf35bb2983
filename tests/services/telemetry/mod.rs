//! Pushing metrics to the brokers (KIP-714).

mod closing;
mod exporter;
mod faults;
mod figures;
mod protobuf;
mod silence;
mod subscriptions;

use std::time::Duration;

use gracchus::{Producer, ProducerRecord};
use gracchus_mock::{MetricsPush, MetricsSubscription};
use test_support::embedded::*;

const INTERVAL: Duration = seconds(10);

fn everything() -> MetricsSubscription {
    MetricsSubscription::to(["*"]).interval(INTERVAL)
}

/// Each broker leads one partition.
fn subscribed(brokers: usize, subscription: MetricsSubscription) -> World {
    let world = World::new(brokers, brokers as i32, 10);
    world.subscribe_to_metrics(subscription);
    world
}

async fn producer_of(world: &World) -> Producer {
    world.client().connect().await.unwrap().producer().build().unwrap()
}

async fn write(producer: &Producer, partition: i32) {
    let record = ProducerRecord::to(TOPIC).partition(partition).value("v");
    producer.send(record).await.unwrap().await.unwrap();
}

async fn next_push(world: &World) -> MetricsPush {
    let earlier = world.metrics_pushes().len();
    loop {
        sleep(millis(10)).await;
        if let Some(push) = world.metrics_pushes().get(earlier) {
            return push.clone();
        }
    }
}

/// The values of the points whose names end so.
fn values(push: &MetricsPush, ending: &str) -> Vec<f64> {
    let points = protobuf::points(push).into_iter();
    points.filter(|point| point.name.ends_with(ending)).map(|point| point.value).collect()
}

/// How many requests of the two kinds the brokers have had.
fn asked_and_pushed(world: &World) -> [usize; 2] {
    [Api::GetTelemetrySubscriptions, Api::PushTelemetry].map(|api| world.sent(api).len())
}
