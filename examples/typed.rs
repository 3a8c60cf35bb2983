//! Reads JSON orders from an embedded broker, and sets aside the one that does not parse.
//!
//! `cargo run --example typed --features json`

use gracchus::{Client, Json, Start, Stop};
use gracchus_mock::{Cluster, Record};

#[derive(serde::Deserialize)]
struct Order {
    item: String,
    quantity: u32,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::start(1).await?;
    cluster.create_topic("orders", 1);
    let orders = [
        r#"{"item": "figs", "quantity": 3}"#,
        r#"{"item": "olives", "quantity": "some"}"#,
        r#"{"item": "grain", "quantity": 40}"#,
    ];
    cluster.append("orders", 0, orders.map(Record::new));

    let client = Client::connect(cluster.bootstrap()).await?;
    let builder = client.consumer().group("shop").start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = builder.assign_topics(["orders"])?;
    let mut orders = consumer.stream()?.deserialize(Json::<Order>::new());

    while let Some(order) = orders.recv().await? {
        let offset = order.record().offset();
        match order.parsed() {
            Ok(Order { item, quantity }) => println!("offset {offset}: {quantity} {item}"),
            Err(error) => {
                let bytes = String::from_utf8_lossy(order.record().value().unwrap_or_default());
                println!("offset {offset}: set aside {bytes}: {error}");
            }
        }
        order.ack(); // A bad record too, or it would hold the commit back.
    }

    consumer.close().await?;
    assert_eq!(cluster.committed("shop", "orders", 0), Some(3));
    Ok(())
}

#[test]
fn reads_past_the_bad_record() {
    main().unwrap();
}

#[tokio::test]
async fn a_closure_parses_a_partition_in_another_task() {
    let cluster = Cluster::start(1).await.unwrap();
    cluster.create_topic("numbers", 1);
    cluster.append("numbers", 0, ["1", "two", "3"].map(Record::new));
    let builder = Client::connect(cluster.bootstrap()).await.unwrap().consumer();
    let builder = builder.start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = builder.assign_topics(["numbers"]).unwrap();
    let mut partitions = consumer.partition_streams().unwrap();
    let partition = partitions.recv().await.unwrap().unwrap();
    let mut numbers = partition.deserialize(|record: &gracchus::OwnedRecord| {
        String::from_utf8_lossy(record.value().unwrap()).parse::<u8>()
    });

    let seen = tokio::spawn(async move {
        let mut seen = Vec::new();
        while let Some(number) = numbers.recv().await.unwrap() {
            let (number, record) = number.into_parts();
            seen.push((record.offset(), number.ok()));
            assert!(record.ack());
        }
        seen
    });

    assert_eq!(seen.await.unwrap(), [(0, Some(1)), (1, None), (2, Some(3))]);
}
