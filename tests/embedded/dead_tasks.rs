//! Producers and streams whose background tasks panic or are cancelled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gracchus::{ClientBuilder, Delivery, Producer, ProducerRecord};
use test_support::embedded::*;
use tokio::runtime::Builder;

/// Once the flag is set, whichever task opens a connection panics.
fn breakable(world: &World) -> (ClientBuilder, Arc<AtomicBool>) {
    let (broken, connect) = (Arc::new(AtomicBool::new(false)), world.connector());
    let flag = broken.clone();
    let client = world.client().connector(move |host, port| {
        assert!(!broken.load(Ordering::Relaxed), "a connector with a bug");
        connect(host, port)
    });
    (client, flag)
}

async fn queue(producer: &Producer) -> gracchus::Result<Delivery> {
    producer.send(ProducerRecord::to(TOPIC).partition(0).value("value")).await
}

#[test]
fn a_sender_that_panics_fails_deliveries_flushes_and_later_sends() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let (client, broken) = breakable(&world);
        let producer = client.connect().await.unwrap().producer().batch_bytes(1).build().unwrap();
        queue(&producer).await.unwrap().await.unwrap();
        broken.store(true, Ordering::Relaxed);
        world.inject(Fault::on(Api::Produce).disconnect());

        let started = Instant::now();
        let awaited = queue(&producer).await.unwrap();
        drop(queue(&producer).await.unwrap());
        let (delivered, flushed) = tokio::join!(awaited, producer.flush());
        assert_eq!(delivered.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(flushed.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(queue(&producer).await.unwrap_err().kind(), ErrorKind::Closed);
        assert!(started.elapsed() < seconds(5), "{:?}", started.elapsed());
    });
}

#[test]
fn a_runtime_that_is_shut_down_under_a_producer_fails_its_sends() {
    in_real_time(async || {
        let world = World::new(1, 1, 0);
        let doomed = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let client = doomed.spawn(world.client().connect()).await.unwrap().unwrap();
        let producer = client.producer().build().unwrap();
        queue(&producer).await.unwrap().await.unwrap();
        world.inject(Fault::on(Api::Produce).hang());

        let delivery = queue(&producer).await.unwrap();
        let shut_down = async {
            sleep(millis(50)).await;
            doomed.shutdown_background();
        };
        let (delivered, ()) = tokio::join!(delivery, shut_down);
        assert_eq!(delivered.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(queue(&producer).await.unwrap_err().kind(), ErrorKind::Closed);
    });
}

#[test]
fn a_background_task_that_panics_fails_a_waiting_stream() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let (client, broken) = breakable(&world);
        let builder = client.connect().await.unwrap().consumer().group(GROUP);
        let builder = builder.reset(OffsetResetStrategy::Earliest);
        let mut consumer = builder.assign(world.partitions()).unwrap();
        let mut stream = consumer.stream().unwrap();
        timeout(seconds(2), stream.recv()).await.unwrap_err();
        broken.store(true, Ordering::Relaxed);
        world.inject(Fault::on(Api::Fetch).disconnect());

        let started = Instant::now();
        assert_eq!(stream.recv().await.unwrap_err().kind(), ErrorKind::Closed);
        assert!(started.elapsed() < seconds(5), "{:?}", started.elapsed());
    });
}
