use serde_json::json;

use crate::kafka::{java, produce, run, topic, unique_name};

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn prints_a_row_for_each_partition() {
    let topic = topic(2);
    let at = |partition, timestamp: i64| json!({"partition": partition, "timestamp": timestamp});
    let noon = 1_714_564_800_000;
    produce(&topic, json!([at(0, noon - 2), at(0, noon - 1), at(0, noon), at(1, noon - 1)]));
    java("delete_records", json!({"topic": topic, "partition": 0, "before": 1}));

    for (flags, [first, second]) in [
        ("", [3, 1]),
        ("--at earliest", [1, 0]),
        ("--at 2024-05-01T12:00", [2, 1]),
        ("--at 1h", [3, 1]),
    ] {
        let expected = [format!("{topic}\t0\t{first}"), format!("{topic}\t1\t{second}")];
        assert_eq!(run(&format!("offsets {topic} {flags}")).quietly(), expected, "{flags}");
    }
    assert_eq!(
        run(&format!("offsets {topic} --json")).quietly()[0],
        format!(r#"{{"topic":"{topic}","partition":0,"offset":3}}"#)
    );
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn an_unknown_topic_is_named() {
    let topic = unique_name();
    run(&format!("offsets {topic}")).assert_says(1, &[&topic]);
}
