//! Where keys land. `../expected` has what CRC-32, Java's murmur2 and Sarama's FNV-1a give.

use futures_util::future::join_all;
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::cluster::{PATIENCE, block_on, config, new_topic};

pub fn run() {
    let topic = new_topic(7);
    // Their lengths and high bits reach each branch of the hashes.
    let keys: Vec<Vec<u8>> = (1..=60u8)
        .map(|length| (0..length).map(|at| at.wrapping_mul(37) ^ length).collect())
        .collect();
    let partitions = |settings: &[(&str, &str)], keys: &[Option<&[u8]>]| -> String {
        let producer: FutureProducer = config(settings).create().unwrap();
        let sends = keys.iter().map(|&key| {
            let record = FutureRecord { key, ..FutureRecord::to(&topic).payload("") };
            producer.send(record, PATIENCE)
        });
        let deliveries = block_on(join_all(sends));
        deliveries.into_iter().map(|sent| sent.unwrap().partition.to_string()).collect()
    };
    let keys: Vec<_> = keys.iter().map(|key| Some(&key[..])).collect();
    println!("{} by default", partitions(&[], &keys));
    for hash in ["consistent", "murmur2", "fnv1a"] {
        let name = format!("{hash}_random");
        let [fixed, random] = [hash, &name].map(|name| [("partitioner", name)]);
        println!("{} by {hash}", partitions(&fixed, &keys));
        println!("{} by {hash}_random", partitions(&random, &keys));
        println!("{} by {hash}, for empty keys", partitions(&fixed, &[Some(&[][..]); 5]));
        let unstuck = [fixed[0], ("sticky.partitioning.linger.ms", "0")];
        println!("{} by {hash}, for no key and no sticking", partitions(&unstuck, &[None; 5]));
    }
    let unstuck = [("partitioner", "random"), ("sticky.partitioning.linger.ms", "0")];
    let scattered = partitions(&unstuck, &[Some(&b"key"[..]); 300]);
    println!("random reaches every partition: {}", ('0'..'7').all(|id| scattered.contains(id)));
}
