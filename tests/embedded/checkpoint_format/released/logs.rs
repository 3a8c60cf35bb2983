//! The logs that the release was reading when it wrote its checkpoint. They never change.

use std::ops::Range;

use gracchus_mock::Cluster;

pub const TOPICS: [&str; 2] = ["orders", "refunds"];

/// Each partition has ten records, but orders-0 has ten from each of the leader epochs 0, 1 and 2.
///
/// The embedded broker gives topics their ids in the order of creation, so the ids repeat too.
pub async fn cluster() -> Cluster {
    let kafka = Cluster::start(2).await.unwrap();
    kafka.create_topic("orders", 3);
    kafka.create_topic("refunds", 1);
    for (topic, partition) in [("orders", 0), ("orders", 1), ("orders", 2), ("refunds", 0)] {
        kafka.append(topic, partition, values("old", 0..10));
    }
    for (leader, offsets) in [(2, 10..20), (1, 20..30)] {
        kafka.move_leader("orders", 0, leader);
        kafka.append("orders", 0, values("old", offsets));
    }
    kafka
}

pub fn values(word: &str, offsets: Range<i64>) -> Vec<String> {
    offsets.map(|offset| format!("{word} {offset}")).collect()
}
