//! Kafka's `VerifiableConsumer` as a thread of the Java oracle.

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use super::{FETCH_WAIT_MILLIS, HEARTBEAT_MILLIS, Journal, Setup, Stop};
use crate::interop::events;

const COLLECT_INTERVAL: Duration = Duration::from_millis(40);

pub async fn run(name: &str, setup: &Setup, journal: &Journal, mut stop: Stop) {
    let mut configs = json!({
        "group.id": setup.group,
        "group.protocol": setup.protocol.java_group_protocol(),
        "auto.offset.reset": "earliest",
        "enable.metrics.push": false,
        "fetch.max.wait.ms": FETCH_WAIT_MILLIS,
    });
    if let Some(class) = setup.protocol.java_assignor() {
        configs["partition.assignment.strategy"] = class.into();
        configs["heartbeat.interval.ms"] = HEARTBEAT_MILLIS.into();
    }
    let opening = json!({"name": name, "topic": setup.topic.name, "configs": configs});
    setup.kafka.ask_java("member_open", opening).await;

    let ask = |operation| setup.kafka.ask_java(operation, json!({"name": name}));
    let collect = || async {
        let lines: Vec<String> = serde_json::from_value(ask("member_events").await).unwrap();
        journal.extend(lines.iter().flat_map(|line| events::parse(line)));
    };
    while timeout(COLLECT_INTERVAL, &mut stop).await.is_err() {
        collect().await;
    }
    ask("member_leave").await;
    collect().await;
    ask("member_close").await;
}
