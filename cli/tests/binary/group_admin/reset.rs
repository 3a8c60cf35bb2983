use gracchus_mock::{Api, Fault, codes};
use rustix::process::Signal;

use super::{rows, run};
use crate::embedded::{Broker, GROUP, TOPIC};
use crate::process::{Running, eventually};

const FINISH: &str = "gracchus reset export orders --to 0:40,1:30 --execute";

fn broker() -> Broker {
    let broker = Broker::start(2);
    broker.produce(0..200);
    broker.set_committed(GROUP, TOPIC, 0, 50);
    broker.set_committed(GROUP, TOPIC, 1, 40);
    broker
}

#[test]
fn without_a_topic_it_covers_each_topic_in_which_the_group_has_committed() {
    let broker = broker();
    broker.create_topic("refunds", 2);
    broker.create_topic("unread", 1);
    broker.append("refunds", 0, ["a", "b"]);
    broker.set_committed(GROUP, "refunds", 0, 1);
    let shifted = run(&broker, "reset export --shift 5");
    shifted.assert_says(
        0,
        &["refunds-0: the offset is outside", "refunds-1: there is no", "--execute"],
    );
    assert_eq!(shifted.stdout, rows(["orders 0 50 55", "orders 1 40 45", "refunds 0 1 2"]));
    let moved = run(&broker, "reset export --to earliest --execute").quietly();
    assert_eq!(
        moved,
        rows(["orders 0 50 0", "orders 1 40 0", "refunds 0 1 0", "refunds 1 null 0"])
    );

    run(&broker, "reset absent --to earliest").assert_says(1, &["no committed offsets"]);
    run(&broker, "reset export unread --shift 1").assert_says(1, &["in \"unread\" to shift"]);
    run(&broker, "reset export --to 0:5").assert_says(2, &["needs a TOPIC"]);
    run(&broker, "reset export --to latest --shift 1").assert_says(2, &["cannot be used with"]);
    run(&broker, "reset export orders").assert_says(2, &["--shift"]);
}

#[test]
fn a_shift_whose_answer_is_lost_is_applied_once() {
    let broker = broker();
    broker.inject(Fault::on(Api::OffsetCommit).times(1).lose_reply());
    let shifted = run(&broker, "reset export --shift -10 --execute");
    assert_eq!((shifted.code, shifted.stderr.contains("--shift")), (Some(0), false));
    assert_eq!(broker.commits(), [Some(40), Some(30)]);
}

#[test]
fn a_shift_that_fails_in_part_tells_how_to_finish_it() {
    let broker = broker();
    let refusal = Fault::on(Api::OffsetCommit).partition(TOPIC, 1).times(1);
    broker.inject(refusal.error(codes::TOPIC_AUTHORIZATION_FAILED));
    let shifted = run(&broker, "reset export --shift -10 --execute");
    shifted.assert_says(1, &["do not repeat --shift", FINISH]);
    assert_eq!(shifted.stdout, rows(["orders 0 50 40"]));
    run(&broker, FINISH.trim_start_matches("gracchus")).quietly();
    assert_eq!(broker.commits(), [Some(40), Some(30)]);
}

#[test]
fn an_interrupted_shift_tells_how_to_finish_it() {
    let broker = broker();
    let fault = broker.inject(Fault::on(Api::OffsetCommit).hang());
    let running = Running::start(broker.gracchus("reset export --shift -10 --execute"));
    eventually("the commit", || (fault.hits() > 0).then_some(()));
    running.signal(Signal::INT);
    running.wait().assert_says(1, &["interrupted", FINISH]);
}
