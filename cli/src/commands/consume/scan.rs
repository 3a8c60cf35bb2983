//! The start and the stop that Flink's settings give, in the terms of `--from` and `--until`.
//!
//! A mode that lacks its offsets or its time gives `None` here, and an error on connecting.

use crate::args::{Point, Position, Until};
use crate::cluster::{Cluster, START_MODE, STOP_MODE};

pub fn from(cluster: &Cluster) -> Option<Position> {
    match &*cluster.setting::<String>(START_MODE)? {
        "earliest-offset" => Some(Position::At(Point::Earliest)),
        "latest-offset" => Some(Position::At(Point::Latest)),
        "group-offsets" => Some(Position::Committed),
        "timestamp" => {
            cluster.setting("scan.startup.timestamp-millis").map(Point::Time).map(Position::At)
        }
        _ => pairs(cluster, "scan.startup.specific-offsets")?.parse().ok(),
    }
}

pub fn until(cluster: &Cluster) -> Option<Until> {
    match &*cluster.setting::<String>(STOP_MODE)? {
        "unbounded" => None,
        "latest-offset" => Some(Until::End),
        "group-offsets" => Some(Until::Committed),
        "timestamp" => cluster.setting("scan.bounded.timestamp-millis").map(Until::Time),
        _ => pairs(cluster, "scan.bounded.specific-offsets")?.parse().ok(),
    }
}

/// Turns `partition:0,offset:42;partition:1,offset:7` into `0:42,1:7`.
fn pairs(cluster: &Cluster, key: &str) -> Option<String> {
    let list = cluster.setting::<String>(key)?;
    Some(list.replace("partition:", "").replace(",offset", "").replace(';', ","))
}
