//! Nodes end and return under an idempotent producer and a group's member.

use std::collections::BTreeSet;
use std::thread;

use rdkafka::producer::{BaseProducer, Producer};

use super::cluster::{PATIENCE, config, contents, new_topic, order, wait_for};
use super::flow::{Flow, PARTITIONS};
use super::member::Member;
use super::rebalances::{wait_until_committed, wait_until_read};

const STRIDE: usize = PARTITIONS as usize;

pub fn run(program: &str) {
    let topic = new_topic(PARTITIONS);
    let flow = Flow::to(&topic);
    let mut member = Member::start(program, "stream", "eager", &topic);
    let wait_for_progress = || {
        let known = member.records().len();
        wait_for("records of every partition", || {
            let records = member.records();
            let partitions: BTreeSet<_> = records[known..].iter().map(|n| n % STRIDE).collect();
            partitions.len() == STRIDE && records.len() > known + 500
        });
    };
    let sent = flow.during(|| {
        wait_for_progress();
        for orders in [&["kill 1", "restart 1"][..], &["restart 2"], &["kill 1 2 3; restart 1 2 3"]]
        {
            for step in orders {
                step.split("; ").for_each(order);
                wait_for_progress();
                println!("records flow after: {step}");
            }
            wait_until_in_sync(&topic);
        }
    });

    let reports = flow.finish();
    let mut numbers: Vec<_> = reports.iter().map(|report| report.number).collect();
    println!("reports in each partition's order: {}", rise_in_each_partition(&numbers));
    numbers.sort_unstable();
    println!("one report for each record: {}", numbers.into_iter().eq(0..sent));
    let failures = reports.iter().filter_map(|report| report.offset.as_ref().err());
    println!("failures: {:?}", failures.map(ToString::to_string).collect::<BTreeSet<_>>());
    let here = thread::current().id();
    println!("reports on the sending thread: {}", reports.iter().any(|one| one.thread == here));

    let is_whole = |(partition, values): (usize, &Vec<String>)| {
        (partition..sent).step_by(STRIDE).map(|number| number.to_string()).eq(values.clone())
    };
    let log = contents(&topic, PARTITIONS, &[]);
    println!("the log has each record once, in order: {}", log.iter().enumerate().all(is_whole));

    wait_until_read(&[&member], sent);
    let mut seen = BTreeSet::new();
    let firsts: Vec<_> = member.records().into_iter().filter(|&n| seen.insert(n)).collect();
    println!("every record was read, in order: {}", rise_in_each_partition(&firsts));
    wait_until_committed(&topic, sent);
    println!("every record was committed");
    member.leave();
}

fn rise_in_each_partition(numbers: &[usize]) -> bool {
    (0..STRIDE).all(|partition| numbers.iter().filter(|&n| n % STRIDE == partition).is_sorted())
}

fn wait_until_in_sync(topic: &str) {
    let producer: BaseProducer = config(&[]).create().unwrap();
    wait_for("every replica to catch up", || {
        producer.client().fetch_metadata(Some(topic), PATIENCE).is_ok_and(|metadata| {
            let partitions = metadata.topics()[0].partitions();
            partitions.iter().filter(|partition| partition.isr().len() == 3).count() == STRIDE
        })
    });
}
