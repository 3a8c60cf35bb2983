//! Formats, and the flags that do or do not go with `--share`.

use gracchus_mock::ShareState;
use serde_json::Value;

use super::{SHARE, queue, records_that_are, run_advice};
use crate::embedded::{Broker, GROUP, KIP_848, TOPIC};
use crate::kafka::{numbers, sorted};
use crate::process::{Running, gracchus};

#[test]
fn json_has_the_delivery_count_and_can_be_produced() {
    let broker = queue(1, 1);
    let lines = broker.consume(&format!("{SHARE} --count 1 --json")).wait().quietly();
    let record: Value = serde_json::from_str(&lines[0]).unwrap();
    assert_eq!((&record["offset"], &record["delivery_count"]), (&0.into(), &1.into()));

    Running::with_input(broker.gracchus("produce orders --json"), lines[0].clone())
        .wait()
        .quietly();
    assert_eq!(broker.end_offset(TOPIC, 0), 2);
    assert!(!broker.read("--count 1 --json").quietly()[0].contains("delivery_count"));
}

#[test]
fn a_record_for_which_the_format_prints_nothing_is_accepted() {
    let broker = queue(1, 5);
    assert!(broker.consume(&format!("{SHARE} --count 5 -f %k")).wait().quietly().is_empty());
    assert_eq!(broker.share_start_offset(GROUP, TOPIC, 0), Some(5));
}

#[test]
fn an_idle_timeout_ends_every_kind_of_read_after_the_last_record() {
    let broker = queue(2, 100);
    let reads = ["--share --group export", "--group others", ""];
    let start = |flags| Running::start(broker.reader(&format!("{flags} --idle-timeout 2s")));
    for read in reads.map(start) {
        assert_eq!(sorted(numbers(read.wait().quietly())), Vec::from_iter(0..100));
    }
    assert_eq!(broker.committed("others", TOPIC, 1), Some(50));
}

#[test]
fn what_does_not_go_with_it_is_refused_before_connecting() {
    for (flags, advice) in [
        ("--until end", "--idle-timeout"),
        ("-X scan.bounded.mode=latest-offset", "--count"),
        ("--from 2h", "`gracchus reset g jobs --share --to POSITION --execute`"),
        ("--from 0:5", "gracchus reset"),
        ("-X scan.startup.mode=earliest-offset", "--from earliest"),
        ("--tail 3", "drop --share and --group"),
        ("--partition 0", "drop --share and --group"),
        ("--merge-by-timestamp", "drop --share and --group"),
        ("--shard 0/2", "as many members"),
        ("--checkpoint file", "Drop --checkpoint"),
        ("--assign", "Drop --assign"),
        ("-X enable.auto.commit=false", "To only look"),
    ] {
        let command = gracchus("127.0.0.1:1", &format!("consume jobs --share --group g {flags}"));
        Running::start(command).wait().assert_says(2, &["does not go with --share", advice]);
    }
    for (flags, advice) in [
        ("--share", "needs --group"),
        ("-f %d", "needs --share"),
        ("--reject-unreadable", "--share"),
    ] {
        let command = gracchus("127.0.0.1:1", &format!("consume jobs {flags}"));
        Running::start(command).wait().assert_says(2, &[advice]);
    }
}

#[test]
fn an_isolation_level_must_be_the_groups() {
    let broker = queue(1, 1);
    let flags =
        format!("{SHARE} --count 1 -X isolation.level=read_committed -b {}", broker.bootstrap());
    let refused = broker.consume(&flags).wait();
    refused.assert_says(2, &["it is a config of the group"]);
    run_advice(&refused.stderr);
    let ended = broker.consume(&flags).wait();
    ended.assert_says(0, &[]);
    assert_eq!(numbers(ended.stdout), [0]);
}

#[test]
fn settings_change_neither_the_start_nor_how_much_is_acquired() {
    let broker = queue(1, 5);
    let settings = "-X auto.offset.reset=latest -X share.acquire.mode=batch_optimized";
    let ended = broker.consume(&format!("{SHARE} --count 1 {settings}")).wait();
    ended.assert_says(0, &["which --from and"]);
    assert_eq!(records_that_are(&broker, ShareState::Available, 0), [1, 2, 3, 4]);
}

#[test]
fn a_group_of_the_other_kind_points_to_the_right_flag() {
    let broker = queue(1, 2);
    broker.consume(&format!("{SHARE} --count 1")).wait().quietly();
    for flags in ["", KIP_848, "--assign"] {
        let ended = broker.consume(&format!("{flags} --count 1")).wait();
        ended.assert_says(1, &["is a share group; add --share"]);
    }

    let broker = Broker::start(1);
    broker.set_committed(GROUP, TOPIC, 0, 0);
    broker.consume("--share --from earliest").wait().assert_says(1, &["drop --share"]);
    let configs = Running::start(broker.gracchus("configs group export --overridden")).wait();
    assert!(configs.quietly().is_empty());
}

#[test]
fn a_cluster_without_share_groups_says_how_to_turn_them_on() {
    let broker = Broker::start(1);
    broker.set_share_version(0);
    for flags in ["--share", "--share --from earliest"] {
        let ended = broker.consume(flags).wait();
        ended.assert_says(1, &["share.version=1"]);
        assert!(!ended.stderr.contains("note:"), "{}", ended.stderr);
    }
}
