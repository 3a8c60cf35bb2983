//! On real Kafka, with records that Java wrote.

use rustix::process::Signal;

use super::{SHARE, run_advice};
use crate::kafka::{self, numbers, sorted};

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn two_members_that_start_together_print_each_record_once() {
    let (topic, group) = (kafka::topic_with_sequence(3, 400, 10), kafka::unique_name());
    let consume = |count| {
        kafka::start(&format!(
            "consume {topic} --group {group} {SHARE} --from earliest --count {count} -f %s:%d\\n"
        ))
    };
    let together = [consume(100), consume(100)].map(|member| member.wait());
    let mut printed = Vec::new();
    for ended in together.into_iter().chain([consume(200).wait()]) {
        ended.assert_says(0, &[]);
        printed.extend(ended.stdout.iter().map(|line| line.strip_suffix(":1").unwrap().to_owned()));
    }
    assert_eq!(sorted(numbers(printed)), Vec::from_iter(0..400));

    for flags in ["", "-X group.protocol=consumer"] {
        let ended = kafka::run(&format!("consume {topic} --group {group} {flags}"));
        ended.assert_says(1, &["is a share group; add --share"]);
    }
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn after_a_first_try_that_saw_nothing_both_remedies_work() {
    let topic = kafka::topic_with_sequence(1, 3, 10);
    let try_twice = |uses_reset| {
        let (group, bootstrap) = (kafka::unique_name(), kafka::bootstrap());
        let consume = format!("consume {topic} --group {group} {SHARE} -b {bootstrap}");
        let first = kafka::run(&format!("{consume} --idle-timeout 500ms"));
        first.assert_says(0, &["starts at the latest record"]);
        assert!(first.stdout.is_empty());
        if uses_reset {
            run_advice(&first.stderr);
        }
        let from = if uses_reset { "" } else { "--from earliest" };
        let mut second = kafka::start(&format!("{consume} {from}"));
        assert_eq!(numbers(second.stdout.by_ref().take(3)), [0, 1, 2]);
        second.signal(Signal::TERM);
        assert!(second.wait().quietly().is_empty());
    };
    std::thread::scope(|scope| {
        scope.spawn(|| try_twice(true));
        try_twice(false);
    });
}
