//! Connections are closed before a load balancer forgets them, and never while they are in use.

use gracchus::{Acks, ClientBuilder, ProducerRecord, Settings};
use test_support::embedded::*;
use test_support::load_balancer::LoadBalancer;

/// How long a write and a commit take after ten idle minutes behind Azure's load balancer.
async fn time_after_idling(world: &World, client: ClientBuilder) -> std::time::Duration {
    let client = LoadBalancer::new(seconds(240)).before(client, world.connector());
    let client = client.connect().await.unwrap();
    let producer = client.producer().build().unwrap();
    let consumer = client.consumer().group(GROUP).auto_commit(false).assign([(TOPIC, 0)]).unwrap();
    let work = async || {
        producer.send(ProducerRecord::to(TOPIC).value("a")).await.unwrap().await.unwrap();
        consumer.commit_offsets([((TOPIC, 0), 1)]).await.unwrap();
    };
    work().await;
    tokio::time::sleep(seconds(600)).await;
    let began = Instant::now();
    work().await;
    began.elapsed()
}

#[test]
fn by_default_no_connection_idles_for_as_long_as_azure_allows() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        assert!(time_after_idling(&world, world.client()).await < seconds(1));
    });
}

#[test]
fn each_clients_way_of_saying_never_is_understood() {
    for (value, stalls) in
        [("-1", true), ("0", true), ("700000", true), ("230000", false), ("?", false)]
    {
        simulate(async move || {
            let world = World::new(1, 1, 0);
            let pairs =
                [("bootstrap.servers", &*world.bootstrap()), ("connections.max.idle.ms", value)];
            let took =
                time_after_idling(&world, Settings::from_pairs(pairs).unwrap().client()).await;
            assert_eq!(took >= seconds(30), stalls, "{value}: {took:?}");
        });
    }
}

#[test]
fn a_long_poll_and_writes_without_answers_keep_their_connections() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = world.client().max_idle(seconds(2));
        let mut reader = world.reader_of(client.clone(), |c| c.fetch_max_wait(seconds(10))).await;
        reader.run_for(seconds(35)).await;
        let producer = client.connect().await.unwrap().producer().acks(Acks::None).build().unwrap();
        for _ in 0..10 {
            producer.send(ProducerRecord::to(TOPIC).value("a")).await.unwrap().await.unwrap();
            tokio::time::sleep(seconds(1)).await;
        }
        for api in [Api::Fetch, Api::Produce] {
            let sent = world.sent(api);
            assert!(
                sent.len() >= 4 && sent.iter().all(|it| it.connection() == sent[0].connection())
            );
        }
    });
}
