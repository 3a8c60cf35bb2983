//! Settings mean here what they mean to the clients whose names they have.

mod keys;
mod librdkafka;
mod providers;

use gracchus::{Client, Settings};
use test_support::kafka::RealKafka;

async fn client_from(kafka: &RealKafka, text: &str) -> Client {
    let settings = Settings::from_properties(text).unwrap();
    settings.set("bootstrap.servers", kafka.bootstrap()).unwrap().client().connect().await.unwrap()
}
