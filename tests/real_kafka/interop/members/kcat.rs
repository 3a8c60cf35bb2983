//! librdkafka as a member, through `kcat -G`.

use tokio::process::Command;

use super::{Event, FETCH_WAIT_MILLIS, HEARTBEAT_MILLIS, Journal, Setup, Stop, process};
use crate::interop::events::Stamped;

pub async fn run(setup: &Setup, journal: &Journal, stop: Stop) {
    let mut command = Command::new("sh");
    // One pipe keeps records and rebalances in order.
    command.args(["-c", r#"exec kcat "$@" 2>&1"#, "kcat", "-b", setup.kafka.bootstrap()]);
    command.args(["-G", &setup.group, "-u", "-d", "cgrp", "-f", r"record %p %o\n"]);
    for setting in [
        format!("partition.assignment.strategy={}", setup.protocol.librdkafka_assignor()),
        format!("heartbeat.interval.ms={HEARTBEAT_MILLIS}"),
        format!("fetch.wait.max.ms={FETCH_WAIT_MILLIS}"),
        "auto.offset.reset=earliest".into(),
    ] {
        command.args(["-X", &setting]);
    }
    command.arg(&setup.topic.name);

    let mut output = Output::default();
    let status = process::follow(command, stop, |line| journal.extend(output.read(line))).await;
    assert!(status.is_none_or(|status| status.success()), "kcat: {status:?}");
}

/// kcat's own lines have no time, and that of reading them could be later than another member's
/// reaction. So they take the time of librdkafka's last log line.
#[derive(Default)]
struct Output {
    time: i64,
    /// kcat writes a line in pieces, and a log line may cut in.
    unfinished: String,
}

impl Output {
    fn read(&mut self, line: &str) -> Option<Stamped> {
        if let Some((before, after)) = line.split_once('|') {
            // A log line starts like `%7|1700000000.123|`.
            self.unfinished += &before[..before.len() - "%7".len()];
            let millis = after.split('|').next().unwrap().replace('.', "");
            self.time = self.time.max(millis.parse().unwrap());
            return None;
        }
        let line = std::mem::take(&mut self.unfinished) + line;
        Some((self.time, parse(&line)?))
    }
}

fn parse(line: &str) -> Option<Event> {
    if let Some(record) = line.strip_prefix("record ") {
        let (partition, offset) = record.split_once(' ').unwrap();
        let (partition, offset) = (partition.parse().unwrap(), offset.parse().unwrap());
        return Some(Event::Consumed { partition, offsets: offset..offset + 1, count: 1 });
    }
    let Some((_, rebalance)) = line.split_once(" rebalanced") else {
        if !line.starts_with("% Reached end of topic") {
            eprintln!("kcat: {line}");
        }
        return None;
    };
    let indices = rebalance.split('[').skip(1).map(|rest| rest.split(']').next().unwrap());
    let partitions = indices.map(|index| index.parse().unwrap()).collect();
    Some(if rebalance.contains("revoke") {
        Event::Revoked(partitions)
    } else {
        Event::Assigned(partitions)
    })
}
