//! An old and a new producer write Avro orders, and one handler reads them all as its own type.
//!
//! It runs on the embedded broker and registry:
//! `cargo run -p gracchus-schema-registry --example evolving_orders`.

use std::error::Error;
use std::sync::mpsc;

use gracchus::process::{Attempt, Failure};
use gracchus::typed::Raw;
use gracchus::{Client, Start, Stop};
use gracchus_mock::{Cluster, SchemaRegistry};
use gracchus_schema_registry::{Reader, Registry, Schema, Writer};
use serde::{Deserialize, Serialize};

const OLD_ORDER: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "cents", "type": "int"}
]}"#;

const ORDER: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "cents", "type": "long"},
    {"name": "currency", "type": "string", "default": "EUR"}
]}"#;

#[derive(Serialize)]
struct OldOrder {
    cents: i32,
}

#[derive(Serialize, Deserialize)]
struct Order {
    cents: i64,
    currency: String,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (cluster, server) = (Cluster::start(1).await?, SchemaRegistry::start().await?);
    cluster.create_topic("orders", 1);
    let client = Client::connect(cluster.bootstrap()).await?;
    let registry = Registry::new(server.url())?;

    // Each writer registers its schema under the subject `orders-value`.
    let producer = client.producer().build()?;
    let old = producer.typed("orders", Raw, Writer::avro(&registry, Schema::avro(OLD_ORDER))?);
    let new = producer.typed("orders", Raw, Writer::avro(&registry, Schema::avro(ORDER))?);
    old.send("customer-7", &OldOrder { cents: 1250 }).await?;
    new.send("customer-7", &Order { cents: 99, currency: "SEK".into() }).await?;
    producer.close().await?;

    let orders = Reader::<Order>::avro(&registry, &Schema::avro(ORDER))?;
    let (bill, bills) = mpsc::channel();
    let handle = move |record: Attempt| {
        let (orders, bill) = (orders.clone(), bill.clone());
        async move {
            // If the registry is down, the run waits for it and then calls the handler again.
            let order = record.parse(orders)?;
            Ok::<_, Failure>(bill.send(format!("{} {}", order.cents, order.currency))?)
        }
    };
    let consumer = client.consumer().start(Start::Earliest).stop(Stop::Latest);
    consumer.assign_topics(["orders"])?.process(handle).run().await?;

    let bills = Vec::from_iter(bills.try_iter());
    println!("billed {}", bills.join(" and "));
    assert_eq!(bills, ["1250 EUR", "99 SEK"]);
    Ok(())
}

#[test]
fn both_orders_are_billed() {
    main().unwrap();
}
