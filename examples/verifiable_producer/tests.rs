use std::future::pending;
use std::time::Duration;

use clap::Parser;
use gracchus_mock::Cluster;
use serde_json::Value;

use crate::{Options, run};

const DEADLINE: Duration = Duration::from_secs(60);

/// What Kafka 4.4's tool prints for the flags of the first test.
const JAVA_EVENTS: &str = r#"{"timestamp":1798185539780,"name":"startup_complete"}
{"timestamp":1798185540630,"name":"producer_send_success","key":"0","value":"7.0","offset":0,"topic":"vp","partition":0}
{"timestamp":1798185540641,"name":"producer_send_success","key":"1","value":"7.1","offset":1,"topic":"vp","partition":0}
{"timestamp":1798185540641,"name":"producer_send_success","key":"0","value":"7.2","offset":2,"topic":"vp","partition":0}
{"timestamp":1798185540699,"name":"shutdown_complete"}
{"timestamp":1798185540703,"name":"tool_data","sent":3,"acked":3,"target_throughput":-1,"avg_throughput":3.239740820734341}"#;

async fn cluster() -> Cluster {
    let cluster = Cluster::start(1).await.unwrap();
    cluster.create_topic("vp", 1);
    cluster
}

async fn events(cluster: &Cluster, flags: &str, shutdown: impl Future<Output = ()>) -> Vec<Value> {
    let line = format!("tool --bootstrap-server {} --topic vp {flags}", cluster.bootstrap());
    let (options, mut output) = (Options::parse_from(line.split(' ')), Vec::new());
    tokio::time::timeout(DEADLINE, run(&options, shutdown, &mut output)).await.unwrap().unwrap();
    without_times(str::from_utf8(&output).unwrap())
}

fn without_times(lines: &str) -> Vec<Value> {
    let parse = |line| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        for name in ["timestamp", "avg_throughput"] {
            if let Some(field) = event.get_mut(name) {
                *field = field.is_number().into();
            }
        }
        event
    };
    lines.lines().map(parse).collect()
}

#[tokio::test]
async fn prints_what_kafkas_tool_prints() {
    let flags = "--max-messages 3 --value-prefix 7 --repeating-keys 2 --message-create-time 5";
    assert_eq!(events(&cluster().await, flags, pending()).await, without_times(JAVA_EVENTS));
}

#[tokio::test]
async fn a_refused_message_is_an_event() {
    let cluster = cluster().await;
    cluster.set_topic_config("vp", "max.message.bytes", "1");
    let events = events(&cluster, "--max-messages 1 --acks -1", pending()).await;
    assert_eq!(events[1]["name"], "producer_send_error");
    assert_eq!(events[1]["value"], "0");
    assert_eq!([&events[3]["sent"], &events[3]["acked"]], [1, 0]);
}

#[tokio::test]
async fn a_shutdown_reports_every_message_that_was_sent() {
    for flags in ["--throughput 100", "--throughput -1"] {
        let cluster = cluster().await;
        let shutdown = async {
            while cluster.end_offset("vp", 0) < 5 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let events = events(&cluster, flags, shutdown).await;
        let (totals, written) = (events.last().unwrap(), cluster.end_offset("vp", 0));
        assert_eq!([&totals["sent"], &totals["acked"]], [written; 2]);
    }
}
