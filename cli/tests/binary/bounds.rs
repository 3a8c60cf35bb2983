//! `--until`, `--merge-by-timestamp` and `--shard`.

use gracchus_mock::Record;

use crate::embedded::{Broker, PROTOCOLS, TOPIC};
use crate::kafka::{numbers, sorted};

#[test]
fn until_stops_before_the_end_an_offset_or_a_time() {
    let broker = Broker::start(3);
    for i in 0..6 {
        let record = Record::new(i.to_string()).timestamp(1_700_000_000_000 + i);
        broker.append(TOPIC, i as i32 % 2, [record]);
    }
    for (flags, expected) in [
        ("--until end", vec![0, 1, 2, 3, 4, 5]),
        ("--until 0:1", vec![0, 1, 3, 5]),
        ("--until 1700000000003", vec![0, 1, 2]),
        ("--until 2100-01-01 --from 1700000000004", vec![4, 5]),
        ("--until end --partition 1 --count 2", vec![1, 3]),
        ("--until end --partition 2", vec![]),
    ] {
        assert_eq!(sorted(numbers(broker.read(flags).quietly())), expected, "{flags}");
    }
    broker.read("--until 3:1").assert_says(1, &["no partition 3"]);
}

#[test]
fn a_merged_read_is_in_the_order_of_time_and_goes_on_from_its_commits() {
    let broker = Broker::start(4);
    for partition in 0..3 {
        let record = |i: i64| Record::new(i.to_string()).timestamp(1_700_000_000_000 + i);
        broker.append(
            TOPIC,
            partition,
            (0..30).filter(|i| i * i % 7 % 3 == i64::from(partition)).map(record),
        );
    }
    let run = |more| broker.consume(&format!("--assign --until end --merge-by-timestamp {more}"));
    let lines = [run("--count 11").wait().quietly(), run("").wait().quietly()].concat();
    assert_eq!(numbers(lines), Vec::from_iter(0..30));
}

#[test]
fn members_end_together_though_the_logs_end_in_markers() {
    for protocol in PROTOCOLS {
        let broker = Broker::start(4);
        let flags = format!("{protocol} --until 0:2,1:2,2:2,3:2 -X auto.commit.interval.ms=50");
        let members = [broker.consume(&flags), broker.consume(&flags)];
        broker.await_members(2);
        for partition in 0..4 {
            let transaction = broker.begin_transaction();
            transaction.append(TOPIC, partition, [partition.to_string()]);
            transaction.commit();
            broker.append(TOPIC, partition, ["99"]);
        }
        let lines = members.into_iter().flat_map(|member| member.wait().quietly());
        assert_eq!(sorted(numbers(lines)), [0, 1, 2, 3], "{protocol}");
        assert_eq!(broker.commits(), [Some(2); 4], "{protocol}");
    }
}

#[test]
fn a_count_that_comes_before_the_stop_is_what_a_member_commits() {
    let broker = Broker::start(1);
    broker.produce(0..10);
    assert_eq!(numbers(broker.consume("--until end --count 3").wait().quietly()), [0, 1, 2]);
    assert_eq!(broker.commits(), [Some(3)]);
    assert_eq!(numbers(broker.consume("--until end").wait().quietly()), Vec::from_iter(3..10));
    assert!(broker.consume("--until 0:5").wait().quietly().is_empty());
    assert_eq!(broker.commits(), [Some(10)]);
}

#[test]
fn shards_share_out_the_partitions_and_a_spare_one_ends() {
    let broker = Broker::start(4);
    broker.produce(0..40);
    let read = |index| numbers(broker.read(&format!("--shard {index}/5 --until end")).quietly());
    let shares = Vec::from_iter((0..5).map(read));
    assert_eq!(
        sorted(shares.iter().map(|share| share.len() as u64).collect()),
        [0, 10, 10, 10, 10]
    );
    assert_eq!(sorted(shares.concat()), Vec::from_iter(0..40));
}
