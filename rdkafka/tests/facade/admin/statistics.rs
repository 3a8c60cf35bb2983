//! The figures of the client and its brokers, and the keys of their JSON.

use std::collections::BTreeSet;
use std::sync::Mutex;

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::{ClientContext, Statistics};
use serde_json::Value;

use super::*;
use crate::support::wait_until;

#[derive(Default)]
struct Reports(Mutex<Vec<Value>>);

impl ClientContext for Reports {
    fn stats_raw(&self, json: &[u8]) {
        self.0.lock().unwrap().push(serde_json::from_slice(json).unwrap());
    }
}

impl ConsumerContext for Reports {}

fn consumer(cluster: &Embedded) -> BaseConsumer<Reports> {
    let mut config = cluster.config();
    config.set("statistics.interval.ms", "20").set("client.id", "counted").set("group.id", "g");
    config.set("enable.auto.commit", "false").create_with_context(Reports::default()).unwrap()
}

fn report_where(consumer: &BaseConsumer<Reports>, holds: impl Fn(&Statistics) -> bool) -> Value {
    let mut found = None;
    wait_until(|| {
        consumer.poll(Duration::from_millis(10));
        let reports = std::mem::take(&mut *consumer.context().0.lock().unwrap());
        found = reports.into_iter().find(|it| holds(&serde_json::from_value(it.clone()).unwrap()));
        found.is_some()
    });
    found.unwrap()
}

#[track_caller]
fn assert_keys(object: &Value, expected: &str) {
    let keys = object.as_object().unwrap().keys().map(String::as_str);
    assert_eq!(BTreeSet::from_iter(keys), expected.split_whitespace().collect());
}

#[test]
fn the_json_has_the_keys_of_librdkafka() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    let consumer = consumer(&cluster);
    consumer.assign(&list(&[("t", 0, Offset::Beginning)])).unwrap();
    let name = format!("{}/1", cluster.bootstrap());
    let all =
        report_where(&consumer, |it| it.topics.contains_key("t") && it.brokers.contains_key(&name));
    assert_keys(
        &all,
        "name client_id type ts time age replyq msg_cnt msg_size msg_max msg_size_max simple_cnt
         metadata_cache_cnt brokers topics cgrp tx tx_bytes rx rx_bytes txmsgs txmsg_bytes rxmsgs
         rxmsg_bytes",
    );
    assert_keys(
        &all["brokers"][&name],
        "name nodeid nodename source state stateage outbuf_cnt outbuf_msg_cnt waitresp_cnt
         waitresp_msg_cnt tx txbytes txerrs txretries txidle req_timeouts rx rxbytes rxerrs
         rxcorriderrs rxpartial rxidle zbuf_grow buf_grow wakeups connects disconnects int_latency
         outbuf_latency rtt throttle req toppars",
    );
    assert_keys(
        &all["brokers"][&name]["rtt"],
        "min max avg sum stddev p50 p75 p90 p95 p99 p99_99 outofrange hdrsize cnt",
    );
    assert_keys(&all["topics"]["t"], "topic age metadata_age batchsize batchcnt partitions");
    assert_keys(
        &all["topics"]["t"]["partitions"]["0"],
        "partition broker leader desired unknown msgq_cnt msgq_bytes xmit_msgq_cnt xmit_msgq_bytes
         fetchq_cnt fetchq_size fetch_state query_offset next_offset app_offset stored_offset
         stored_leader_epoch commited_offset committed_offset committed_leader_epoch eof_offset
         lo_offset hi_offset ls_offset consumer_lag consumer_lag_stored leader_epoch txmsgs txbytes
         rxmsgs rxbytes msgs rx_ver_drops msgs_inflight next_ack_seq next_err_seq acked_msgid",
    );
}

#[test]
fn a_broker_is_counted_and_timed_until_it_goes_down() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    cluster.set_round_trip_time(1, Duration::from_millis(5));
    let (consumer, name) = (consumer(&cluster), format!("{}/1", cluster.bootstrap()));
    consumer.fetch_watermarks("t", 0, PATIENCE).unwrap();
    let is_timed = |all: &Statistics| {
        let broker = all.brokers.get(&name).filter(|it| it.req["ListOffsets"] == 2);
        broker.is_some_and(|it| it.rtt.as_ref().unwrap().cnt > 0)
    };
    let all: Statistics = serde_json::from_value(report_where(&consumer, is_timed)).unwrap();
    assert!(all.name.starts_with("counted#consumer-") && all.age > 0 && all.time > 0, "{all:?}");
    assert_eq!((&*all.client_id, &*all.client_type, all.msg_max), ("counted", "consumer", 0));
    let (broker, rtt) = (&all.brokers[&name], all.brokers[&name].rtt.as_ref().unwrap());
    assert_eq!((broker.nodeid, &*broker.state, &broker.nodename), (1, "UP", &cluster.bootstrap()));
    assert!(broker.tx >= 2 && all.tx >= broker.tx as i64 && all.rx_bytes > 0, "{all:?}");
    assert!(rtt.min <= rtt.avg && (5000..=rtt.max).contains(&rtt.avg), "{rtt:?}");

    cluster.stop_broker(1);
    report_where(&consumer, |all| {
        all.brokers.values().all(|it| it.state != "UP" && it.txidle == -1)
    });
}
