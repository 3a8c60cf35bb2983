//! Members come and go.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cluster::{committed, new_topic, wait_for};
use super::flow::{Flow, PARTITIONS};
use super::member::Member;

/// A second member joins and leaves while nothing flows, so no record may come twice.
pub fn handover(protocol: &str, first_program: &str, second_program: &str) {
    let topic = new_topic(PARTITIONS);
    let flow = Flow::to(&topic);
    let mut first = Member::start(first_program, "poll", protocol, &topic);
    flow.send(0..400);
    wait_until_read(&[&first], 400);
    first.commit();
    wait_until_committed(&topic, 400);
    flow.send(400..800);
    wait_until_read(&[&first], 800);

    let mut second = Member::start(second_program, "poll", protocol, &topic);
    wait_for("an even split", || (first.holding(), second.holding()) == (2, 2));
    flow.send(800..1200);
    wait_until_read(&[&first, &second], 1200);

    second.leave();
    wait_for("the first to take over", || first.holding() == 4);
    flow.send(1200..1600);
    wait_until_read(&[&first, &second], 1600);
    first.leave();

    for (name, member) in [("first", &first), ("second", &second)] {
        member.said("event").iter().for_each(|event| println!("{name}: {event}"));
        println!("{name}: {} records, errors {:?}", member.records().len(), member.said("error"));
    }
    println!("committed: {:?}", committed(&topic, &topic, PARTITIONS));
}

/// Members of both crates take each other's place while records flow.
pub fn churn(protocol: &str, own_program: &str, twin_program: &str) {
    let topic = new_topic(PARTITIONS);
    let flow = Flow::to(&topic);
    let mut members: Vec<Member> = Vec::new();
    let sent = flow.during(|| {
        for program in [own_program, own_program, twin_program, own_program, own_program] {
            let newcomer = Member::start(program, "stream", protocol, &topic);
            wait_for("a newcomer's first record", || !newcomer.records().is_empty());
            std::thread::sleep(Duration::from_millis(500));
            if let [.., oldest, _] = &mut members[..] {
                oldest.leave();
            }
            members.push(newcomer);
        }
    });
    flow.finish();
    wait_until_read(&members.iter().collect::<Vec<_>>(), sent);
    println!("every record was read");
    wait_until_committed(&topic, sent);
    println!("every record was committed");
    members.iter_mut().rev().take(2).for_each(Member::leave);
    let events: Vec<_> = members.iter().flat_map(|member| member.said("event")).collect();
    let is_elsewhere = |event: &&String| event.contains(", on ") && !event.ends_with(" on main");
    println!("callbacks on other threads: {}", events.iter().filter(is_elsewhere).count());
    println!("partitions held at the end: {}", members.iter().map(Member::holding).sum::<usize>());
}

/// Waits until these members have between them read each number below `count`, and no other.
pub fn wait_until_read(members: &[&Member], count: usize) {
    wait_for("every record", || {
        let read: BTreeSet<_> = members.iter().flat_map(|member| member.records()).collect();
        read.into_iter().eq(0..count)
    });
}

pub fn wait_until_committed(topic: &str, count: usize) {
    wait_for("the last commits", || {
        let offsets = committed(topic, topic, PARTITIONS);
        offsets.iter().filter_map(|offset| offset.to_raw()).sum::<i64>() == count as i64
    });
}
