//! `gracchus consume --share`

mod endings;
mod flags;
mod real;
mod starts;

use gracchus_mock::ShareState;

use crate::embedded::{Broker, GROUP, TOPIC};

/// A short wait, because closing waits for the last fetch.
const SHARE: &str = "--share -X fetch.max.wait.ms=50";

/// A broker with records, whose group starts at the first of them.
fn queue(partitions: u64, records: u64) -> Broker {
    let broker = Broker::start(partitions);
    broker.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
    broker.produce(0..records);
    broker
}

/// The numbers of the records that are in this state, and have been delivered so often.
fn records_that_are(broker: &Broker, state: ShareState, deliveries: u32) -> Vec<u64> {
    let partitions = broker.partition_count(TOPIC).unwrap();
    let mut numbers = Vec::new();
    for partition in 0..partitions {
        let records = broker.share_records(GROUP, TOPIC, partition).into_iter();
        let matching = records.filter(|it| (it.state, it.delivery_count) == (state, deliveries));
        numbers.extend(matching.map(|it| it.offset as u64 * partitions as u64 + partition as u64));
    }
    crate::kafka::sorted(numbers)
}

/// Runs the command that a message has between backticks.
fn run_advice(message: &str) {
    let command = message.split('`').nth(1).unwrap().strip_prefix("gracchus ").unwrap();
    // The command must name its cluster itself.
    let ended =
        crate::process::Running::start(crate::process::gracchus("127.0.0.1:1", command)).wait();
    ended.assert_says(0, &[]);
}
