//! Describing share groups, their offsets and lag, and where a new one starts.

mod everyday;
mod faults;
mod judged;

use gracchus::admin::Admin;
use gracchus::share::ShareConsumer;
use gracchus::{Client, Error, ErrorKind};
use test_support::kafka::{assert_mentions, eventually, patiently};

/// The start offset and the lag of each partition, in order.
async fn progress(admin: &Admin, group: &str) -> Vec<(Option<i64>, Option<i64>)> {
    let offsets = admin.share_group_offsets(group).await.unwrap().all().unwrap();
    offsets.values().map(|it| (it.start_offset(), it.lag())).collect()
}

/// A member, once it has been assigned something.
async fn member(client: &Client, group: &str, topic: &str) -> ShareConsumer {
    let member = client.share_consumer(group).rack("west").subscribe([topic]).unwrap();
    eventually("an assignment", async || !member.handle().assignment().is_empty()).await;
    member
}

/// Joins, accepts so many records and leaves. It gives their offsets.
async fn work_off(client: &Client, group: &str, topic: &str, count: usize) -> Vec<i64> {
    let (mut member, mut offsets) = (member(client, group, topic).await, Vec::new());
    for _ in 0..count {
        let record = patiently("a record", member.recv()).await.unwrap().unwrap();
        offsets.push(record.offset());
        record.accept();
    }
    member.close().await.unwrap();
    offsets
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("the call is refused");
    assert_eq!((error.kind(), error.may_be_written()), (kind, false), "{error}");
    assert_mentions(&error, words);
}
