//! The share consumer as Kafka judges it. Most of these tests hold the embedded broker to the same.

mod acquiring;
mod beside_java;
mod closing;
mod dead_letters;
mod gaps;
mod joining;
mod leader_moves;
mod locks;
mod older_brokers;
mod settling;
mod topic_changes;

use std::ops::Range;

use gracchus::share::{ShareConsumer, ShareRecord, Verdict};
use gracchus::{Error, ErrorKind};
use test_support::kafka::{Backend, Topic, patiently};
use test_support::share::{delivery, next_jobs};

/// A partition, an offset and a delivery count.
type Delivery = (i32, i64, u32);

fn placed(job: &ShareRecord) -> Delivery {
    (job.partition(), job.offset(), job.delivery_count())
}

/// These offsets of every partition, in order.
fn deliveries(topic: &Topic, offsets: Range<i64>, count: u32) -> Vec<Delivery> {
    let of_partition = |index| offsets.clone().map(move |offset| (index, offset, count));
    (0..topic.partition_count).flat_map(of_partition).collect()
}

/// Accepts so many records, and gives them in order once the brokers have confirmed that.
async fn accept_next(member: &mut ShareConsumer, count: usize) -> Vec<Delivery> {
    let jobs = next_jobs(member, count).await;
    let mut accepted = Vec::from_iter(jobs.iter().map(placed));
    jobs.into_iter().for_each(ShareRecord::accept);
    patiently("a flush", member.flush()).await.unwrap();
    accepted.sort_unstable();
    accepted
}

async fn settle(job: ShareRecord, verdict: Verdict) -> Result<(), Error> {
    patiently("a confirmation", job.settle(verdict)).await
}

/// The member asks for records all the while, and must get none.
async fn while_idle<T>(member: &mut ShareConsumer, work: impl Future<Output = T>) -> T {
    tokio::select! {
        biased;
        next = member.recv() => panic!("got {:?}", next.map(|job| job.as_ref().map(delivery))),
        done = work => done,
    }
}

/// The member passes over whatever is left, which must hold no record, and closes.
async fn finish(kafka: &Backend, topic: &Topic, mut member: ShareConsumer) {
    let handle = member.handle();
    while_idle(&mut member, kafka.wait_for_no_share_lag(handle.group(), topic)).await;
    patiently("closing", member.close()).await.unwrap();
}

#[track_caller]
fn assert_lock_lost(error: &Error) {
    assert_eq!(error.kind(), ErrorKind::LockLost, "{error}");
    assert!(!error.may_be_written() && !error.is_fatal(), "{error:?}");
}
