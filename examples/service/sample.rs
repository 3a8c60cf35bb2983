//! Sets the stage: an embedded broker, and a trickle of orders of which some make no sense.

use std::time::Duration;

use gracchus_mock::{Cluster, Record};

const PARTITIONS: i32 = 3;

/// Gives the broker's address. It runs until the process ends.
pub async fn start(orders: &str, dead_letters: &str) -> std::io::Result<String> {
    let cluster = Cluster::start(1).await?;
    cluster.create_topic(orders, PARTITIONS);
    cluster.create_topic(dead_letters, 1);
    let (address, orders) = (cluster.bootstrap(), orders.to_owned());
    eprintln!("Started an embedded broker at {address}");
    tokio::spawn(async move {
        for number in 1_u64.. {
            let customer = fastrand::i32(0..10);
            let amount = if number % 10 == 0 { "a lot".into() } else { (number * 25).to_string() };
            let order = Record::new(amount).key(format!("customer-{customer}"));
            cluster.append(&orders, customer % PARTITIONS, [order]);
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    });
    Ok(address)
}
