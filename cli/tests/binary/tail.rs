//! `consume --tail` counts records, not offsets.

use gracchus_mock::Record;

use crate::embedded::{Broker, TOPIC};
use crate::kafka::{self, numbers, sorted};
use crate::process::Running;

#[test]
fn gaps_markers_and_aborted_records_do_not_count() {
    let broker = Broker::start(1);
    let keyed = |(key, value)| Record::new(value).key(key);
    broker.append(
        TOPIC,
        0,
        [("a", "1"), ("b", "2"), ("c", "x"), ("c", "x"), ("c", "3")].map(keyed),
    );
    broker.compact(TOPIC, 0);
    let (committed, aborted) = (broker.begin_transaction(), broker.begin_transaction());
    committed.append(TOPIC, 0, ["4"]);
    committed.commit();
    aborted.append(TOPIC, 0, ["5"]);
    aborted.abort();
    let read = |isolation| {
        broker.read(&format!("--tail 3 --until end -X isolation.level={isolation}")).quietly()
    };
    assert_eq!(read("read_committed"), ["2", "3", "4"]);
    assert_eq!(read("read_uncommitted"), ["3", "4", "5"]);
}

#[test]
fn it_goes_with_the_flags_that_choose_partitions_and_the_end() {
    let broker = Broker::start(2);
    broker.produce(0..10);
    for (flags, expected) in [
        ("--tail 2 --until end", vec![6, 7, 8, 9]),
        ("--tail 2 --until end -X scan.startup.mode=earliest-offset", vec![6, 7, 8, 9]),
        ("--tail 0 --until end", vec![]),
        ("--tail 18446744073709551615 --until end", Vec::from_iter(0..10)),
        ("--tail 2 --partition 0 --until 0:3", vec![2, 4]),
        ("--tail 3 --partition 1 --count 2", vec![5, 7]),
    ] {
        assert_eq!(sorted(numbers(broker.read(flags).quietly())), expected, "{flags}");
    }
}

#[test]
fn it_follows_the_log_and_a_group_goes_on_from_there() {
    let broker = Broker::start(1);
    broker.append(TOPIC, 0, ["a", "b"]);
    let mut running = Running::start(broker.command("--assign --tail 1 --count 2"));
    assert_eq!(running.stdout.next().unwrap(), "b");
    broker.append(TOPIC, 0, ["c", "d"]);
    assert_eq!(running.wait().quietly(), ["c"]);
    assert_eq!(broker.commits(), [Some(3)]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn the_last_records_of_each_partition_of_kafka() {
    let topic = kafka::topic_with_sequence(3, 100, 1);
    let lines = kafka::run(&format!("consume {topic} --tail 2 --until end")).quietly();
    assert_eq!(sorted(numbers(lines)), Vec::from_iter(94..100));
}
