//! Networks that forget connections, or cannot reach what a broker advertises.

use std::io;
use std::time::Duration;

use gracchus::{Client, ProducerRecord};
use test_support::kafka::{assert_mentions, next_error};
use test_support::load_balancer::LoadBalancer;
use tokio::net::TcpStream;

use super::cluster::{Secure, prompt_error};

on_secure_cluster!(
    no_connection_is_left_for_a_load_balancer_to_forget,
    an_advertised_address_that_cannot_be_reached_is_blamed_on_its_setting,
);

const SECOND: Duration = Duration::from_secs(1);

async fn no_connection_is_left_for_a_load_balancer_to_forget(kafka: &Secure) {
    let (topic, balancer) = (kafka.topic(1).await, LoadBalancer::new(3 * SECOND));
    let builder = kafka.builder("ssl").tls(kafka.tls()).max_idle(SECOND / 2);
    let builder = balancer.before(builder, |host, port| TcpStream::connect((host, port)));
    let client = builder.connect().await.unwrap();
    let producer = client.producer().build().unwrap();
    let consumer = client.consumer().group(&topic.name).assign([topic.partition(0)]).unwrap();
    for offset in 0..2 {
        tokio::time::sleep(4 * SECOND * offset).await;
        let sent = producer.send(ProducerRecord::to(&topic.name).value("a")).await.unwrap();
        assert_eq!(sent.await.unwrap().offset(), Some(offset.into()));
        consumer.commit_offsets([(topic.partition(0), 1)]).await.unwrap();
    }
    assert_eq!(balancer.forgotten(), 0);
}

async fn an_advertised_address_that_cannot_be_reached_is_blamed_on_its_setting(kafka: &Secure) {
    let (topic, advertised) = (kafka.topic(1).await, kafka.plain_address());
    let broker = advertised.clone();
    let only_the_first_address = move |host: String, _| {
        let broker = broker.clone();
        async move {
            match &*host {
                "published.test" => TcpStream::connect(broker).await,
                _ => Err(io::ErrorKind::ConnectionRefused.into()),
            }
        }
    };
    let builder = |bootstrap| Client::builder(bootstrap).connector(only_the_first_address.clone());
    let client = builder("published.test").api_timeout(2 * SECOND).connect().await.unwrap();
    let producer = client.producer().delivery_timeout(2 * SECOND).build().unwrap();
    let consumer = client.consumer().stall_timeout(2 * SECOND).assign([topic.partition(0)]);
    let (admin, mut consumer) = (client.admin(), consumer.unwrap());
    let errors = tokio::join!(
        prompt_error(async { producer.send(ProducerRecord::to(&topic.name)).await?.await }),
        prompt_error(async { Err::<(), _>(next_error(&mut consumer).await) }),
        prompt_error(async { admin.lag("group").await?.all() }),
    );
    for error in <[_; 3]>::from(errors) {
        assert_mentions(&error, format!("a broker advertised {advertised}"));
        assert_mentions(&error, "advertised.listeners");
    }
    let given = prompt_error(builder(&advertised).connect()).await;
    assert!(!given.to_string().contains("advertised"), "{given}");
}
