//! Our members and Java's in one group.

use gracchus::share::Verdict;
use serde_json::{Value, json};
use test_support::kafka::oracle::unique_name;
use test_support::kafka::*;
use test_support::share::*;
use tokio::sync::{Barrier, watch};

use super::{Delivery, deliveries, finish, placed, settle};

real_only!(every_record_is_accepted_once_between_them, what_one_releases_the_other_gets);

async fn every_record_is_accepted_once_between_them(kafka: RealKafka) {
    const DEPTH: i64 = 200;
    let (topic, group) = tokio::join!(kafka.jobs(3, DEPTH), kafka.share_group(&[]));
    let expected = deliveries(&topic, 0..DEPTH, 1);
    let accepted = watch::Sender::new(Vec::new());
    let is_complete = |all: &Vec<Delivery>| all.len() >= expected.len();
    // Nobody settles its first records until all three hold some, so none can take everything.
    let all_hold_records = Barrier::new(3);

    let ours = async || {
        let (mut member, mut progress) = (group.member(&topic), accepted.subscribe());
        let mut job = next_job(&mut member).await;
        all_hold_records.wait().await;
        loop {
            accepted.send_modify(|all| all.push(placed(&job)));
            job.accept();
            job = tokio::select! {
                job = next_job(&mut member) => job,
                _ = progress.wait_for(is_complete) => break,
            };
        }
        member.flush().await.unwrap();
        member
    };
    let javas = async {
        let java = JavaMember::open(&kafka, &group, &topic).await;
        let mut held = java.next_records().await;
        all_hold_records.wait().await;
        while !held.is_empty() || !is_complete(&accepted.borrow()) {
            java.accept().await;
            accepted.send_modify(|all| all.extend(held));
            held = java.poll().await;
        }
        java.close().await;
    };
    let (one, other, ()) = tokio::join!(ours(), ours(), javas);

    accepted.send_modify(|all| all.sort_unstable());
    assert_eq!(*accepted.borrow(), expected);
    tokio::join!(finish(&kafka, &topic, one), finish(&kafka, &topic, other));
}

async fn what_one_releases_the_other_gets(kafka: RealKafka) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 1), kafka.share_group(&[]));
    let mut ours = group.member(&topic);
    let first = next_job(&mut ours).await;
    assert_eq!(delivery(&first), (0, 1));
    let java = JavaMember::open(&kafka, &group, &topic).await;
    settle(first, Verdict::Release).await.unwrap();

    assert_eq!(java.next_records().await, [(0, 0, 2)]);
    // Java releases it by closing. If it stayed, a fetch in its background could acquire it again.
    java.close().await;
    let third = next_job(&mut ours).await;
    assert_eq!((delivery(&third), third.value()), ((0, 3), Some(&b"0"[..])));
    settle(third, Verdict::Accept).await.unwrap();
    finish(&kafka, &topic, ours).await;
}

struct JavaMember<'a> {
    kafka: &'a RealKafka,
    name: String,
}

impl<'a> JavaMember<'a> {
    async fn open(kafka: &'a RealKafka, group: &ShareGroup, topic: &Topic) -> Self {
        let java = Self { kafka, name: unique_name("member") };
        let configs = json!({
            "group.id": group.name,
            "share.acquire.mode": "record_limit",
            "max.poll.records": 10,
            "fetch.max.wait.ms": 50,
        });
        java.ask("share_open", json!({"topics": [topic.name], "configs": configs})).await;
        java
    }

    async fn poll(&self) -> Vec<Delivery> {
        let records = self.ask("share_poll", json!({"timeout_ms": 100})).await;
        let delivery = |record: &Value| {
            let number = |field: &str| record[field].as_i64().unwrap();
            (number("partition") as i32, number("offset"), number("delivery_count") as u32)
        };
        records.as_array().unwrap().iter().map(delivery).collect()
    }

    async fn next_records(&self) -> Vec<Delivery> {
        let mut records = Vec::new();
        eventually("Java's records", async || {
            records = self.poll().await;
            !records.is_empty()
        })
        .await;
        records
    }

    async fn accept(&self) {
        self.ask("share_acknowledge", json!({"type": "ACCEPT"})).await;
    }

    async fn close(self) {
        self.ask("share_close", json!({})).await;
    }

    async fn ask(&self, operation: &str, mut fields: Value) -> Value {
        fields["name"] = self.name.as_str().into();
        self.kafka.ask_java(operation, fields).await
    }
}
