//! Gathering the figures at each interval, and writing them as librdkafka's JSON.

use std::sync::{Arc, LazyLock};
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval_at};

use super::brokers::History;
use super::{Statistics, TopicPartition};
use crate::client::{Core, Notice};
use crate::runtime::Task;
use crate::types::RDKafkaType;

/// The zero of every client's `ts`.
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Posts statistics at `statistics.interval.ms`, if that is set, until the task is dropped. `fill`
/// adds the figures of a consumer or a producer.
pub(crate) fn report(
    core: &Arc<Core>,
    fill: impl Fn(&mut Statistics) + Send + Sync + 'static,
) -> Option<Task> {
    let period = Some(core.config.millis("statistics.interval.ms")).filter(|it| !it.is_zero())?;
    LazyLock::force(&ORIGIN);
    let (core, created) = (Arc::downgrade(core), Instant::now());
    Some(Task::spawn(async move {
        let (mut ticks, mut history) =
            (interval_at((created + period).into(), period), History::default());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let Some(core) = core.upgrade() else { return };
            let mut statistics = of_client(&core, created, &mut history);
            fill(&mut statistics);
            derive_from_partitions(&mut statistics);
            let mut json = as_json(&statistics);
            if let Some((code, reason)) = core.fatal_error() {
                json["fatal"] = json!({ "error": code.description(), "reason": reason, "cnt": 1 });
            }
            core.notices.post(Notice::Statistics(json.to_string().into_bytes()));
        }
    }))
}

fn of_client(core: &Core, created: Instant, history: &mut History) -> Statistics {
    let (metrics, is_consumer) =
        (core.native.metrics(), core.kind == RDKafkaType::RD_KAFKA_CONSUMER);
    let limit = |key| if is_consumer { 0 } else { core.config.integer(key).unsigned_abs() };
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Statistics {
        name: core.name.clone(),
        client_id: core.config.text("client.id").unwrap_or_default().to_owned(),
        client_type: if is_consumer { "consumer" } else { "producer" }.to_owned(),
        ts: ORIGIN.elapsed().as_micros() as i64,
        time: since_epoch.as_secs() as i64,
        age: created.elapsed().as_micros() as i64,
        replyq: core.notices.len() as i64,
        msg_max: limit("queue.buffering.max.messages"),
        msg_size_max: limit("queue.buffering.max.kbytes") * 1024,
        tx: metrics.traffic().requests() as i64,
        tx_bytes: metrics.traffic().bytes_sent() as i64,
        rx: metrics.traffic().responses() as i64,
        rx_bytes: metrics.traffic().bytes_received() as i64,
        brokers: history.advance(core, &metrics),
        ..Statistics::default()
    }
}

fn derive_from_partitions(statistics: &mut Statistics) {
    statistics.metadata_cache_cnt = statistics.topics.len() as i64;
    for broker in statistics.brokers.values_mut().filter(|broker| broker.nodeid >= 0) {
        for (name, topic) in &statistics.topics {
            for served in topic.partitions.values().filter(|it| it.broker == broker.nodeid) {
                let (topic, partition) = (name.clone(), served.partition);
                broker
                    .toppars
                    .insert(format!("{name}-{partition}"), TopicPartition { topic, partition });
            }
        }
    }
}

/// librdkafka's JSON has some keys that the structs lack, and never has a null.
fn as_json(statistics: &Statistics) -> Value {
    let mut all = json!(statistics);
    for topic in members(&mut all["topics"]) {
        topic["age"] = json!(0);
        for partition in members(&mut topic["partitions"]) {
            partition["commited_offset"] = partition["committed_offset"].clone();
            for epoch in ["leader_epoch", "stored_leader_epoch", "committed_leader_epoch"] {
                partition[epoch] = json!(-1);
            }
        }
    }
    all.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    all
}

fn members(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|members| members.values_mut())
}
