//! What a member of a group on one topic reports, in the terms of Kafka's `VerifiableConsumer`.

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Assigned(Vec<i32>),
    Revoked(Vec<i32>),
    Consumed {
        partition: i32,
        offsets: Range<i64>,
        count: i64,
    },
    /// Only commits that the coordinator confirmed.
    Committed {
        partition: i32,
        offset: i64,
    },
    Killed,
}

/// An event and its time, in milliseconds on the clock that all members share.
pub type Stamped = (i64, Event);

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

/// Reads one line of a `VerifiableConsumer`'s output.
pub fn parse(line: &str) -> Vec<Stamped> {
    let json: Value = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    let number = |object: &Value, field: &str| {
        object[field].as_i64().unwrap_or_else(|| panic!("no {field} in {line}"))
    };
    let rows = |field: &str| {
        json[field].as_array().unwrap_or_else(|| panic!("no {field} in {line}")).iter()
    };
    let partition = |row: &Value| number(row, "partition") as i32;
    let consumed = |row: &Value| Event::Consumed {
        partition: partition(row),
        offsets: number(row, "minOffset")..number(row, "maxOffset") + 1,
        count: number(row, "count"),
    };
    let committed =
        |row: &Value| Event::Committed { partition: partition(row), offset: number(row, "offset") };

    let events = match json["name"].as_str().unwrap_or_default() {
        "partitions_assigned" => vec![Event::Assigned(rows("partitions").map(partition).collect())],
        "partitions_revoked" => vec![Event::Revoked(rows("partitions").map(partition).collect())],
        "records_consumed" => rows("partitions").map(consumed).collect(),
        "offsets_committed" if json["success"] == true => rows("offsets").map(committed).collect(),
        "offsets_committed" | "record_data" => Vec::new(),
        "startup_complete" | "shutdown_requested" | "shutdown_complete" => Vec::new(),
        _ => panic!("unknown event {line}"),
    };
    events.into_iter().map(|event| (number(&json, "timestamp"), event)).collect()
}

#[test]
fn the_lines_of_kafkas_tool_are_understood() {
    let lines = [
        r#"{"timestamp":1,"name":"startup_complete"}"#,
        r#"{"timestamp":2,"name":"partitions_assigned","partitions":[{"topic":"t","partition":7}]}"#,
        r#"{"timestamp":3,"name":"records_consumed","count":3,
            "partitions":[{"topic":"t","partition":7,"count":3,"minOffset":0,"maxOffset":2}]}"#,
        r#"{"timestamp":4,"name":"offsets_committed",
            "offsets":[{"topic":"t","partition":7,"offset":2}],"error":"no","success":false}"#,
        r#"{"timestamp":5,"name":"offsets_committed",
            "offsets":[{"topic":"t","partition":7,"offset":3}],"success":true}"#,
        r#"{"timestamp":6,"name":"partitions_revoked","partitions":[{"topic":"t","partition":7}]}"#,
    ];
    let expected = [
        (2, Event::Assigned(vec![7])),
        (3, Event::Consumed { partition: 7, offsets: 0..3, count: 3 }),
        (5, Event::Committed { partition: 7, offset: 3 }),
        (6, Event::Revoked(vec![7])),
    ];
    assert_eq!(lines.into_iter().flat_map(parse).collect::<Vec<_>>(), expected);
}
